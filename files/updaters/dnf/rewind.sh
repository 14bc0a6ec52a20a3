#!/bin/sh
# Makes an update with dnf pending again.

# Prints the files of the installed packages whose names are in the update, but for those in /boot.
files_of_pending() {
    rpm -qa --qf '@ %{NAME}\n[%{FILEFLAGS} %{FILENAMES}\n]' | files_to_keep "$STATE/old/pending" | sort -u
}

# Usage: files_to_keep PENDING_FILE
# Reads "@ NAME" for each package, then "FLAGS PATH" for each of its files. Prints the pending ones' paths outside /boot.
# Of the files that a package only claims, a kernel's are kept: the rest hold the state of running programs.
files_to_keep() {
    awk '
        FILENAME != "-" { wanted[$2]; next }
        $1 == "@" { is_wanted = $2 in wanted; next }
        $2 ~ /^\/boot(\/|$)/ { next }
        is_wanted && (int($1 / 64) % 2 == 0 || $2 ~ /^(\/usr)?\/lib\/modules\//) { print substr($0, index($0, "/")) }
    ' "$1" -
}

records() { say "$(__rpm_database) $HISTORY"; }

# Mirrors drop old versions and devices cannot build packages, so the files and the database are kept instead.
keep_old() {
    : >"$STATE/old/absent"
    cp "$WORK/pending" "$STATE/old/pending" && rpm -qal | sort -u >"$STATE/old/owned" || return
    files_of_pending >"$WORK/replaced" && keep_boot || return
    kernel_folders >"$STATE/old/kernels"
    {
        cat "$WORK/replaced"
        # A kernel's folder also holds what depmod has made, which goes with the kernel and may belong to no package.
        # shellcheck disable=SC2046 # one word for each folder
        find $(records) $(grep -Eo '^(/usr)?/lib/modules/[^/]+/' "$WORK/replaced" | uniq | sed 's|/$||') 2>/dev/null
    } | while IFS= read -r path; do
        if [ -e "$path" ] || [ -L "$path" ]; then say ".$path"; else say "$path" >>"$STATE/old/absent"; fi
    done | sort -u | archive --no-recursion --verbatim-files-from -T - -cf "$STATE/old/files.tar"
}

archive() { tar -C / --xattrs --xattrs-include='*' --selinux --numeric-owner --sparse "$@"; }

kernel_folders() { find /usr/lib/modules -mindepth 1 -maxdepth 1 2>/dev/null | sort; }

boot_mounts() { awk '$2 ~ /^\/boot(\/|$)/ && $3 != "autofs" { print $2 }' /proc/mounts | sort -u; }

# Usage: paths_under FOLDER
# A boot loader's seed must never be used twice.
paths_under() { find "$1" -mindepth 1 ! -name random-seed -printf '%P\n' | sort; }

# A kernel's scriptlets write what no package lists: boot entries, links, and on a Pi the firmware's copy of the kernel.
keep_boot() {
    mkdir "$STATE/old/boot" && { [ ! -d /boot ] || cp -a /boot/. "$STATE/old/boot"; } && boot_mounts >"$STATE/old/mounts"
}

# Writes only what differs, and each file whole, under another name first.
restore_boot() {
    paths_under "$STATE/old/boot" | while IFS= read -r path; do
        kept=$STATE/old/boot/$path now=/boot/$path
        if [ -L "$kept" ]; then
            [ "$(readlink "$now")" != "$(readlink "$kept")" ] || continue
        elif [ -d "$kept" ]; then
            mkdir -p "$now" || exit
            continue
        elif cmp -s "$kept" "$now"; then
            continue
        fi
        cp -aT --remove-destination "$kept" "$now.new" && sync -f "${now%/*}" && mv -T "$now.new" "$now" || exit
    done || return
    sync
    paths_under "$STATE/old/boot" >"$WORK/boot-kept"
    paths_under /boot | comm -23 - "$WORK/boot-kept" | sort -r | sed 's|^|/boot/|' | tr '\n' '\000' | xargs -0r rm -d
}

rewind() {
    __require_no_holders
    # Looking into them starts the mounts that are made on demand.
    paths_under /boot >/dev/null
    boot_mounts | cmp -s - "$STATE/old/mounts" ||
        die "the mounts in /boot are not those of when the update was frozen; mount them as they were, or start a new run"
    files_of_pending | comm -23 - "$STATE/old/owned" >"$WORK/added" || return
    cat "$STATE/old/absent" >>"$WORK/added"
    for folder in $(records); do [ ! -d "$folder" ] || find "$folder/" -maxdepth 1 -type f -delete || return; done
    archive --keep-directory-symlink -xpf "$STATE/old/files.tar" && restore_boot || return
    # The old files first: until they are back, tools may need the new ones. A new path can lead to an old file.
    tr '\n' '\000' <"$STATE/old/owned" | xargs -0r stat -c %d:%i >"$WORK/inodes" 2>/dev/null
    tr '\n' '\000' <"$WORK/added" | xargs -0r stat -c '%d:%i %n' 2>/dev/null |
        new_paths "$WORK/inodes" "$STATE/old/absent" | sort -r | tr '\n' '\000' | xargs -0r rm -fd
    kernel_folders | comm -23 - "$STATE/old/kernels" | xargs -r rm -rf
    ldconfig && system_dnf -q clean packages
}

# Usage: new_paths INODES_FILE ABSENT_FILE
# Reads "DEVICE:INODE PATH". Prints the paths that lead to none of the old inodes, or that were absent before the update.
new_paths() {
    awk '
        FILENAME == ARGV[1] { old[$0]; next }
        FILENAME == ARGV[2] { absent[$0]; next }
        { path = substr($0, index($0, "/")) }
        !($1 in old) || path in absent { print path }
    ' "$1" "$2" -
}
