#!/bin/sh
# Works out what an interrupted run of apt or dpkg was asked to do, and how far it came.

# Leaves "ACTION NAME VERSION MARK" in $WORK/asked, and "STAGE PACKAGE ACTION NAME VERSION" in $WORK/transaction.
examine_transaction() {
    dpkg --print-architecture >"$WORK/native"
    read -r native <"$WORK/native"
    tr -d '\000' >"$WORK/history" 2>/dev/null <"$ROOT/var/log/apt/history.log"
    { __recorded_packages; [ ! -s "$WORK/history" ] || unended_run <"$WORK/history"; } >"$WORK/orders"
    { [ ! -s "$WORK/orders" ] || sed -E "s/:($native|all) / /" "$WORK/orders"; } >"$WORK/asked"
    # In a trial nobody else gives orders.
    [ -n "$BASELINE" ] || [ ! -s "$WORK/asked" ] || drop_overruled_orders
    transaction_stages "$WORK/asked" "$native" <"$WORK/wants" >"$WORK/stages"
    while read -r stage package action name version installed; do
        # A later run has overtaken it.
        if [ "$stage:$action" = pending:install ] && ! is_step_of_trial "$package $installed $version" &&
            dpkg --compare-versions "$installed" gt "$version"; then
            grep -qxF "install $name $version downgrade" "$WORK/asked" || continue
        fi
        say "$stage $package $action $name $version"
    done <"$WORK/stages" >"$WORK/transaction"
    while read -r stage package action name version; do
        case $stage:$action in
        pending:install) finding transaction_unfinished "$name=$version" ;;
        pending:*) finding transaction_unfinished "$action $name" ;;
        half-installed:*) finding package_half_installed "$package" ;;
        unconfigured:* | triggered:*) finding package_unconfigured "$package" ;;
        esac
    done <"$WORK/transaction"
    list_interrupted_files
}

# Usage: is_step_of_trial "PACKAGE OLD NEW"
is_step_of_trial() { case ${MEMORY_NAME:+$BASELINE} in *"pending $1$__NEWLINE"*) ;; *) return 1 ;; esac }

# Reads apt's history.log. If its last run has no end, prints "install NAME VERSION MARK", "remove NAME -" or
# "purge NAME -" for each of its packages. The mark is auto or manual for a new package, "kept" for an upgrade, or "downgrade".
unended_run() {
    awk '
        /^Start-Date/ || /^End-Date/ { asked = "" }
        /^(Install|Upgrade|Downgrade|Remove|Purge): .*\)$/ {
            action = tolower(substr($1, 1, length($1) - 1))
            for (n = split(substr($0, length($1) + 2), item, /\), /); n; n--) {
                mark = action == "upgrade" ? "kept" : action == "downgrade" ? action : sub(/, automatic/, "", item[n]) ? "auto" : "manual"
                sub(/\)$/, "", item[n])
                words = split(item[n], word, /[ (,]+/)
                asked = asked (action ~ /^(remove|purge)$/ ? action " " word[1] " -" : "install " word[1] " " word[words] " " mark) "\n"
            }
        }
        END { printf "%s", asked }
    '
}

# Takes out of $WORK/asked the packages for which the owner has given another order since, with dpkg or with a pin.
drop_overruled_orders() {
    began=$(sed -n 's/^Start-Date: \([^ ]*\) */\1 /p' "$WORK/history" | tail -n 1)
    ! __has_open_record || began=$(date -r "$RECORD/packages" '+%F %T')
    {
        dpkg_log | sed -E "s/:($native|all) / /" | overruled_by_dpkg "$WORK/asked" "$began"
        # shellcheck disable=SC2046 # one word for each package
        banned_versions $(awk '$1 == "install" { print $2 }' "$WORK/asked") | while read -r name version; do
            ! cut -d ' ' -f 1-3 "$WORK/asked" | grep -qxF "install $name $version" || say "$name"
        done
    } >"$WORK/overruled"
    while read -r action name rest; do
        grep -qxF "$name" "$WORK/overruled" || say "$action $name $rest"
    done <"$WORK/asked" >"$WORK/still-asked"
    mv "$WORK/still-asked" "$WORK/asked"
}

dpkg_log() { cat "$ROOT"/var/log/dpkg.log.1 "$ROOT"/var/log/dpkg.log 2>/dev/null | tr -d '\000'; }

# Usage: overruled_by_dpkg ASKED_FILE "DATE TIME"
# Reads dpkg.log. Prints each package of the file whose last action since that time is another than the one asked for.
# Once the transaction has shown in the log, all that follows is later, even if the clock fell behind in the outage.
overruled_by_dpkg() {
    awk -v began="$2" '
        FILENAME == ARGV[1] { known[$2]; asked[$2 " " $3]; next }
        $3 !~ /^(install|upgrade|remove|purge)$/ || $3 == "upgrade" && $5 == $6 { next }
        { time = $1 " " $2; is_asked = ($4 " " ($3 ~ /^(remove|purge)$/ ? "-" : $6)) in asked }
        is_asked && time >= began { has_begun = 1 }
        $4 in known { overruled[$4] = !is_asked && (has_begun || time > began) }
        END { for (name in overruled) if (overruled[name]) print name }
    ' "$1" -
}

# Usage: banned_versions PACKAGE...
# Prints "NAME VERSION" for each version that a negative pin forbids.
banned_versions() {
    [ $# != 0 ] && grep -qs -e '^Pin-Priority: *-' "$ROOT"/etc/apt/preferences "$ROOT"/etc/apt/preferences.d/* || return 0
    apt-cache ${ROOT:+-o "Dir=$ROOT"} -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= policy "$@" 2>/dev/null | negative_priorities
}

# Reads the output of apt-cache policy.
negative_priorities() {
    awk '
        /^[^ ].*:$/ { name = substr($0, 1, length - 1) }
        /^ (\*\*\*|   ) [^ ]+ -[0-9]+$/ { print name, $(NF - 1) }
    '
}

# Usage: transaction_stages ASKED_FILE NATIVE_ARCHITECTURE
# Reads "WANT FLAG STATE PACKAGE VERSION" for dpkg's packages. Prints "STAGE PACKAGE ACTION NAME VERSION INSTALLED" for those
# that are unfinished or were asked for. A package can be both "pending" and at another stage.
# apt tells dpkg what it wants before it removes anything, so another wish is the owner's later one.
transaction_stages() {
    awk -v native="$2" '
        FILENAME == ARGV[1] {
            if ($1 == "install") { target[$2] = $3; is_upgrade[$2] = $4 ~ /^(kept|downgrade)$/ } else if (leaves[$2] != "purge") leaves[$2] = $1
            next
        }
        { name = $4; sub(":(" native "|all)$", "", name); is_whole = $2 == "ok"; is_unfinished = $3 !~ /^(installed|not-installed|config-files)$/ }
        $1 ~ /^(deinstall|purge)$/ && is_whole && (name in leaves && !(name in target) || $3 ~ /^half-/) {
            action = $1 == "purge" || name in leaves && leaves[name] == "purge" ? "purge" : "remove"
            if ($3 != "not-installed" && ($3 != "config-files" || action == "purge")) print "pending", $4, action, name, "-"
            next
        }
        is_unfinished || !is_whole {
            stage = !is_whole || $3 == "half-installed" ? "half-installed" : $3 ~ /^triggers/ ? "triggered" : "unconfigured"
        }
        name in target && $3 !~ /^(not-installed|config-files)$/ {
            if ($5 != target[name] && $1 == "install") print "pending", $4, "install", name, target[name], $5
            if ($5 == target[name] && stage !~ /^(half-installed|unconfigured)$/) print "done", $4, "install", name, $5
            delete target[name]
        }
        stage { print stage, $4, "install", name, "-"; stage = "" }
        END { for (name in target) if (!is_upgrade[name]) print "pending", name, "install", name, target[name] }
    ' "$1" -
}

# Usage: info_stem PACKAGE
# Sets $stem to the path of its files in dpkg's folder info, less their suffix.
info_stem() {
    stem=$ROOT/var/lib/dpkg/info/$1
    [ -e "$stem.list" ] || [ -e "$stem.md5sums" ] || stem=$ROOT/var/lib/dpkg/info/${1%:*}
}

# dpkg writes a package's file list after its files.
# Also sets $roles to "ROLE STEM" for each package, between line ends.
list_interrupted_files() {
    roles=$__NEWLINE
    set --
    while read -r stage package action _; do
        case $stage:$action in
        triggered:*) continue ;;
        pending:install | half-installed:*) role=outgoing ;;
        pending:*) role=leaving ;;
        *) role=installed ;;
        esac
        info_stem "$package"
        roles="$roles$role ${stem#"$ROOT"}$__NEWLINE"
        [ ! -f "$stem.list" ] || set -- "$@" "$stem.list"
    done <"$WORK/transaction"
    : >"$WORK/interrupted"
    [ "$roles" != "$__NEWLINE" ] || return 0
    { [ $# = 0 ] || stat -c '%.3Y %n' "$@"; } >"$WORK/list-times"
    printf '%s' "$roles" >"$WORK/roles"
    files_with_roles "$WORK/list-times" "$ROOT" <"$WORK/roles" >"$WORK/interrupted"
}

# Usage: files_with_roles TIMES_FILE ROOT
# Reads "ROLE STEM", and the file has "SECONDS ROOT/STEM.list". Prints the lines for $WORK/interrupted.
files_with_roles() {
    awk -v root="$2" '
        FILENAME == ARGV[1] { list = substr($0, length($1) + 2); sub(/\./, "", $1); written[list] = $1; next }
        NF {
            print $1, 0, 0, $2
            list = root $2 ".list"
            if (list in written) while ((getline path <list) > 0) if (path ~ /^\//) print $1, 0, written[list], path
            close(list)
        }
    ' "$1" -
}

# Usage: has_role ROLE FILE_IN_INFO
# An empty role stands for any.
has_role() { role_file=${2#"$ROOT"} && case $roles in *"$1 ${role_file%.*}$__NEWLINE"*) ;; *) return 1 ;; esac }

# apt writes its marks only at its end.
intend_marks() {
    grep -qv '^done ' "$WORK/transaction" || return 0
    automatic=$(awk '$4 == "auto" { print $2 }' "$WORK/asked")
    for name in $automatic; do __record_intent setup_unfinished "mark $name" || return; done
}

repair_finish_transaction() {
    intend_marks || return
    for action in remove purge; do
        # shellcheck disable=SC2046 # one word for each package
        set -- $(__details_of_findings transaction_unfinished | sed -n "s/^$action //p")
        # A package that another replaces may have to wait for that one.
        [ $# = 0 ] || dpkg "--$action" "$@"
    done
    # shellcheck disable=SC2046 # one word for each package
    set -- $(__details_of_findings transaction_unfinished | grep '=')
    [ $# != 0 ] || return 0
    [ -z "$FROZEN" ] || apt update
    __copy_outgoing_aside || return
    # With --mark-auto an upgraded package keeps its mark. A new one is manual until finish_setup knows better.
    awk '$1 == "pending" && $2 == $4 && $3 == "install" { print $4 }' "$WORK/transaction" | while read -r name; do
        grep -q "^install $name .* auto\$" "$WORK/asked" || __record_intent setup_unfinished "unmark $name" || exit
    done || return
    # The transaction has named every package that it wanted, and every downgrade.
    apt_without_removals --fix-broken --mark-auto --no-install-recommends --allow-downgrades install "$@"
}

# Reads version 3 of apt's hook protocol: settings, a blank line, and "NAME OLD ARCH MULTI < NEW ARCH MULTI ACTION".
packages_in_hook() {
    sed '1,/^$/d' | while read -r name _ old_architecture _ comparison version architecture _ action; do
        mark=
        [ "$comparison" != '>' ] || mark=' downgrade'
        case $action in
        '**REMOVE**') say remove "$name:$old_architecture" - ;;
        /*) say install "$name:$architecture" "$version$mark" && say "$action" >>"$WORK/package-files" ;;
        esac
    done
    [ ! -f "$WORK/package-files" ] || __keep_package_files <"$WORK/package-files"
}

# Usage: settings_of NAMES_FILE
# Prints "DIGEST PATH" for the packages' configuration files, and "- PATH" for what their scripts name in /etc.
settings_of() {
    # shellcheck disable=SC2016,SC2046 # dpkg-query's own variable, and one word for each package
    [ ! -s "$1" ] || query -W -f '${Conffiles}\n' $(cut -d : -f 1 "$1") 2>/dev/null | sed -En 's/^ (.*) ([0-9a-f]{32})$/\2 \1/p' >"$WORK/conffiles"
    [ -s "$1" ] && cat "$WORK/conffiles" || return 0
    say - "$EXTENDED_STATES"
    {
        while read -r package; do info_stem "$package" && cat "$stem".p*inst "$stem".p*rm; done <"$1"
        for deb in "$STATE"/new/*.deb; do dpkg-deb --ctrl-tarfile "$deb"; done
    } 2>/dev/null | grep -aoE '/etc/[[:alnum:]_./+-]+' | sort -u | while read -r path; do
        [ ! -f "$path" ] || grep -qF " $path" "$WORK/conffiles" || say "- $path"
    done
}

# Usage: record_metadata NAMES_FILE RECORD
record_metadata() {
    mkdir -p "$2/info" || return
    # dpkg takes the files that a package replaces off the other's list.
    for deb in "$STATE"/new/*.deb; do [ ! -f "$deb" ] || dpkg-deb -f "$deb" Replaces; done |
        tr , '\n' | awk 'NF { sub(/:.*/, "", $1); print $1 }' >>"$2/replaced"
    [ -z "$HONEST_DISK" ] || unpack_staged_members
    [ -z "$BASELINE" ] || return 0
    while read -r package; do
        info_stem "$package"
        for member in $MEMBERS; do [ ! -f "$stem.$member" ] || say "$stem.$member"; done
    done <"$1" | xargs -r cp -p -t "$2/info"
    metadata_sums "$2/info" >"$2/metadata"
}
