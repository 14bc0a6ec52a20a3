#!/bin/sh
# The record that is taken before a transaction: by harden's hooks, by a rollout, and with a trial's baseline.
# It is the folder $RECORD, which has:
#   packages   "install NAME VERSION" or "remove NAME -" for each package. Its time is the start of the transaction.
#   settings   The configuration files that held something
#   files/     Copies of those that their owner had changed
#   metadata   The lines of the updater's metadata_sums, for those packages
#   alive      Touched for as long as the package manager runs. A trial's record has none.
#   ended      There if the package manager was seen to end

__locate_record() {
    RECORD=$ROOT/var/lib/edgelab-harden/transaction
    [ -e "$RECORD/alive" ] || RECORD=$STATE/scratch/transaction
    # What a trial has left says nothing of a later outage.
    [ -e "$RECORD/alive" ] || [ -n "$BASELINE" ] || RECORD=$WORK/no-record
}

__has_open_record() { [ -e "$RECORD/alive" ]; }

__recorded_packages() { ! __has_open_record || cat "$RECORD/packages"; }

# Usage: __record_transaction FOLDER
# Reads the lines for the file "packages", and adds to the record in the folder.
__record_transaction() {
    mkdir -p "$1/files" && chmod 700 "$1" && tee -a "$1/packages" >"$WORK/recorded" || return
    __have settings_of || return 0
    awk '$1 == "install" { print $2 }' "$WORK/recorded" >"$WORK/names"
    settings_of "$WORK/names" | while read -r digest path; do
        [ ! -f "$path" ] || [ -L "$path" ] || [ ! -s "$path" ] || __say "$digest  $path"
    done >"$WORK/settings"
    cut -d ' ' -f 3- "$WORK/settings" >>"$1/settings"
    { grep -E '^[0-9a-f]{32} ' "$WORK/settings" | md5sum -c; grep -E '^[0-9a-f]{64} ' "$WORK/settings" | sha256sum -c; } 2>/dev/null |
        sed -n 's/: OK$//p' >"$WORK/unchanged"
    cut -d ' ' -f 3- "$WORK/settings" | __unseen_lines "$WORK/unchanged" | xargs -r -d '\n' cp -a --parents -t "$1/files"
    ! __have record_metadata || record_metadata "$WORK/names" "$1"
}

# Usage: __mark_life_of PID FOLDER
# Marks in the record when that process was last alive, which dates an interruption that leaves no other trace.
__mark_life_of() {
    : >"$2/alive"
    # shellcheck disable=SC2016 # the inner shell's arguments
    (setsid sh -c 'until timeout 2 tail -s 0.05 --pid="$0" -f /dev/null; do [ $? = 124 ] && : >"$1/alive" || exit; done
        : >"$1/ended"' "$1" "$2" </dev/null >/dev/null 2>&1 3>&- 4>&- 5>&- 9>&- &)
}

# For harden's hooks, which set $HOOK_PID and $HOOK_ACTION. The updater's packages_in_hook turns what the package manager
# tells them, on descriptor 6, into the record's lines.
verb_hook() {
    record=$STATE/transaction
    # pacman calls one hook for what it installs, and then one for what it removes.
    if [ "${HOOK_ACTION:?}" != remove ] || [ "$(cat "$record/pid" 2>/dev/null)" != "${HOOK_PID:?}" ]; then rm -rf "$record"; fi
    packages_in_hook "$HOOK_ACTION" <&6 >"$WORK/hooked" && __record_transaction "$record" <"$WORK/hooked" || return
    [ -e "$record/pid" ] || { __say "$HOOK_PID" >"$record/pid" && __mark_life_of "$HOOK_PID" "$record"; }
}

# Reads the paths of the transaction's package files, which the repair must have without a network.
__keep_package_files() {
    while IFS= read -r file; do
        copy=$STATE/new/${file##*/}
        ln -f "$file" "$copy" 2>/dev/null || cp "$file" "$copy" || rm -f "$copy"
    done
}

# Prints the lines for the record of the staged update.
__staged_packages() { __from_baseline pending | awk '{ print ($3 == "-" ? "remove" : "install"), $1, $3 }'; }

# For a trial. Prints the lines about the package manager's own files that belong in the baseline.
verb_record() {
    record=$STATE/scratch/transaction
    rm -rf "$record"
    [ -z "$(__from_baseline pending)" ] || __staged_packages | __record_transaction "$record" >&2
    verb_metadata
}

verb_metadata() { ! __have metadata_sums || metadata_sums; }

# Usage: __read_times FILE
# Sets $modified and $born, in milliseconds. A missing file was modified when its folder was, and $born is 0 if unknown.
__read_times() {
    existing=$1
    until [ -e "$existing" ] || [ -L "$existing" ]; do existing=${existing%/*} && existing=${existing:-/}; done
    times=$(stat -c '%.3Y %.3W' "$existing")
    modified=${times% *} born=${times#* }
    # The stat of uutils gives the birth no fraction, and BusyBox's gives none at all.
    case $modified in *.*) modified=${modified%.*}${modified#*.} ;; esac
    case $born in *.*) born=${born%.*}${born#*.} ;; esac
    case $existing:$born in "$1":[1-9]*) ;; *) born=0 ;; esac
}

# Prints the last moment at which the recorded transaction may have been running, or 0.
__interruption_time() (
    __has_open_record || { __say 0 && exit; }
    if [ -e "$RECORD/ended" ]; then __read_times "$RECORD/ended" && __say "$modified"; else __read_times "$RECORD/alive" && __say $((modified + 3000)); fi
)

# Usage: __is_wiped_setting PATH
# True for a configuration file that held something before the transaction, and lost it while that ran.
__is_wiped_setting() {
    [ -f "$RECORD/settings" ] && [ ! -L "$ROOT$1" ] || return 1
    if [ -e "$ROOT$1" ]; then
        __is_blank "$ROOT$1" || return 1
    else
        # A package that gives up a configuration file moves it to one of these names.
        for suffix in dpkg-remove dpkg-backup dpkg-bak pacsave rpmsave; do [ ! -e "$ROOT$1.$suffix" ] || return 1; done
    fi
    grep -qsxF "$1" "$RECORD/settings" && ! __is_blank "$RECORD/files$1" || return 1
    [ -n "$BASELINE" ] || { __read_times "$ROOT$1" && [ "$modified" -le "$(__interruption_time)" ]; }
}

# A settings file need not be in any package's checksums.
__examine_saved_settings() {
    [ -d "$RECORD/files" ] || return 0
    find "$RECORD/files" -type f -printf '/%P\n' >"$WORK/saved"
    while IFS= read -r path; do
        if [ -e "$ROOT$path" ] && __is_wiped_setting "$path"; then __say config "$path"; fi
    done <"$WORK/saved" >"$WORK/wiped"
    [ ! -s "$WORK/wiped" ] || __judge_files <"$WORK/wiped"
}

# Usage: __changed_metadata [ARGUMENT...]
# Prints the package manager's files that have none of the checksums that a baseline or the record has for their version.
# The arguments are for metadata_sums.
# shellcheck disable=SC2120 # only apt has any
__changed_metadata() {
    {
        __from_baseline metadata
        [ ! -s "$RECORD/metadata" ] || cut -d ' ' -f 2- "$RECORD/metadata"
    } >"$WORK/known-metadata"
    [ -s "$WORK/known-metadata" ] || return 0
    metadata_sums "$@" >"$WORK/metadata-sums"
    __unlike_known_metadata "$WORK/known-metadata" <"$WORK/metadata-sums"
}

# Usage: __unlike_known_metadata KNOWN_FILE
# Reads "metadata VERSION SUM FOLDER/PACKAGE.MEMBER", and the file has such lines without their first word. Prints each
# known name that is gone or has another sum, if its package is still at that version.
__unlike_known_metadata() {
    awk '
        function package(name) { sub(/[.\/][^.\/]*$/, "", name); return name }
        FILENAME == ARGV[1] { known[$1 " " $3]; sums[$0]; next }
        { installed[$2 " " package($4)] }
        ($2 " " $3 " " $4) in sums { delete known[$2 " " $4] }
        END { for (file in known) if (package(file) in installed) print substr(file, index(file, " ") + 1) }
    ' "$1" -
}

# Reads an examination. For the self-repair, makes a note of each finding about a file that the transaction did not write.
__within_transaction() {
    # FAT keeps times to two seconds.
    began=$(($(stat -c %Y "$STATE/transaction/packages" 2>/dev/null || __say 0) - 2))
    while read -r word code detail; do
        case $word:$code in
        finding:mount_missing | finding:service_down) word=note ;;
        finding:modules_missing) __was_changed_since "$began" /usr/lib/modules || word=note ;;
        finding:generated_damaged | finding:boot_file | finding:host_key | finding:settings_damaged | finding:keyring_damaged)
            __was_changed_since "$began" "${detail%% *}" || word=note
            ;;
        esac
        __say "$word${code:+ $code}${detail:+ $detail}"
    done
}

# Usage: __was_changed_since SECONDS PATH
__was_changed_since() { __read_times "$2" && [ "$(stat -c %Z "$existing")" -ge "$1" ]; }
