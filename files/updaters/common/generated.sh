#!/bin/sh
# Files that an update generates, which no package's checksums cover.

# Usage: __certificate_bundles
# Prints "PATH GENERATOR" for each bundle that this system makes.
__certificate_bundles() {
    [ ! -e "$ROOT/usr/sbin/update-ca-certificates" ] || ! grep -qs '^[^#!]' "$ROOT/etc/ca-certificates.conf" ||
        __say /etc/ssl/certs/ca-certificates.crt update-ca-certificates
    [ ! -d "$ROOT/var/lib/ca-certificates/pem" ] || __say /var/lib/ca-certificates/ca-bundle.pem update-ca-certificates
    for folder in /etc/pki/ca-trust/extracted/pem /etc/ca-certificates/extracted; do
        [ ! -d "$ROOT$folder" ] || __say "$folder/tls-ca-bundle.pem" update-ca-trust
    done
}

# Usage: __is_whole_bundle FILE
# True for a text file with at least one certificate, and an end to each.
__is_whole_bundle() {
    [ -s "$1" ] && ! __has_garbage "$1" &&
        awk '/^-----B/ { opened++ } /^-----END .*-----/ { closed++ } END { exit !(closed && opened == closed) }' "$1"
}

__is_whole_library_cache() {
    ldconfig -p >"$WORK/libraries" 2>/dev/null && grep -q 'libc\.so' "$WORK/libraries" &&
        ! grep -qav -e '^$' -e '^[^[:blank:]]' -e '^[[:blank:]][[:graph:]][[:print:]]* (.*) => /[[:print:]]*$' "$WORK/libraries"
}

# Reads paths, and prints those that have Python's header and no code after it. Python trusts such a file, and fails.
# Its own compiled files may be among them, so it is told to look for those where there are none.
__unloadable_by_python() {
    python3 -I -S -B -X pycache_prefix=/dev/null/none -c '
import importlib.util, marshal, sys, types
for line in sys.stdin.buffer:
    with open(line[:-1], "rb") as file:
        data = file.read()
    try:
        is_sound = data[:4] != importlib.util.MAGIC_NUMBER or isinstance(marshal.loads(data[16:]), types.CodeType)
    except Exception:
        is_sound = False
    if not is_sound:
        sys.stdout.buffer.write(line)
sys.stdout.buffer.write(b"checked\n")'
}

# After a frozen update, only what was written since can have changed.
__examine_compiled_python() {
    __have python3 || return 0
    set --
    [ -z "$FROZEN" ] || [ ! -d "$STATE/new" ] || set -- -cnewer "$STATE/new"
    find /usr/lib/python3* /usr/lib64/python3* /usr/local/lib/python3* -path '*/__pycache__/*.pyc' -type f "$@" 2>/dev/null >"$WORK/compiled"
    [ -s "$WORK/compiled" ] || return 0
    __unloadable_by_python <"$WORK/compiled" >"$WORK/unloadable" 2>"$WORK/complaint"
    sed -n 's|^/|finding generated_damaged /|p' "$WORK/unloadable"
    grep -qx checked "$WORK/unloadable" || __report_error python3
}

# Prints the binary indexes that lack the four bytes of a magic number.
__blank_indexes() {
    set --
    for file in "$ROOT"/usr/lib/modules/*/modules.*.bin "$ROOT/usr/lib/locale/locale-archive" "$ROOT"/usr/lib/udev/hwdb.bin \
        "$ROOT"/etc/udev/hwdb.bin; do
        # Some versions of depmod leave this one empty.
        case $file in */modules.builtin.alias.bin) continue ;; esac
        [ ! -f "$file" ] || set -- "$@" "$file"
    done
    [ $# != 0 ] || return 0
    # The shell drops NULs, so the full length clears them all at once.
    { magic=$(head -q -c 4 "$@"); } 2>/dev/null
    [ "${#magic}" = $((4 * $#)) ] || for file; do ! __prints_only_nuls head -c 4 "$file" || __say "$file"; done
}

__examine_generated() {
    __certificate_bundles >"$WORK/bundles"
    while read -r bundle _; do __is_whole_bundle "$ROOT$bundle" || __finding generated_damaged "$bundle"; done <"$WORK/bundles"
    __report_each generated_damaged __blank_indexes
    __is_live || return 0
    if [ -e /etc/ld.so.conf ] && __have ldconfig && ! __is_whole_library_cache; then __finding generated_damaged /etc/ld.so.cache; fi
    __examine_compiled_python
}

repair_generate_again() {
    __is_live || __refuse "generated files can be made again only from inside the system" || return
    __details_of_findings generated_damaged | while IFS= read -r file; do
        __copy_aside "$file" || exit
        case $file in
        /etc/ld.so.cache) ldconfig ;;
        # Python compiles the module again when it next needs it.
        *.pyc) rm -f "$file" ;;
        /usr/lib/modules/*) release=${file#/usr/lib/modules/} && depmod "${release%/*}" ;;
        */locale-archive) locale-gen ;;
        /usr/*/hwdb.bin) systemd-hwdb update --usr ;;
        */hwdb.bin) systemd-hwdb update ;;
        *) "$(__certificate_bundles | sed -n "s|^$file ||p")" ;;
        esac </dev/null
    done
}
