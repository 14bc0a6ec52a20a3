#!/bin/sh
# Files that an update generates, which no package's checksums cover.

# Usage: certificate_bundles
# Prints "PATH GENERATOR" for each bundle that this system makes.
certificate_bundles() {
    ! grep -qs '^[^#!]' "$ROOT/etc/ca-certificates.conf" || [ ! -e "$ROOT/usr/sbin/update-ca-certificates" ] ||
        say /etc/ssl/certs/ca-certificates.crt update-ca-certificates
    [ ! -d "$ROOT/var/lib/ca-certificates/pem" ] || say /var/lib/ca-certificates/ca-bundle.pem update-ca-certificates
    for folder in /etc/pki/ca-trust/extracted/pem /etc/ca-certificates/extracted; do
        [ ! -d "$ROOT$folder" ] || say "$folder/tls-ca-bundle.pem" update-ca-trust
    done
}

# Usage: is_whole_bundle FILE
# True for a text file with at least one certificate, and an end to each.
is_whole_bundle() {
    [ -s "$1" ] && [ -z "$(garbled "$1")" ] &&
        awk '/^-----B/ { opened++ } /^-----END .*-----/ { closed++ } END { exit !(closed && opened == closed) }' "$1"
}

is_whole_library_cache() {
    ldconfig -p >"$WORK/libraries" 2>/dev/null && grep -q 'libc\.so' "$WORK/libraries" &&
        ! grep -a '^[[:blank:]]' "$WORK/libraries" | grep -qav '^[[:blank:]][[:graph:]][[:print:]]* (.*) => /[[:print:]]*$'
}

# Reads paths, and prints those that have Python's header and no code after it. Python trusts such a file, and fails.
# Its own compiled files may be among them, so it is told to look for those where there are none.
unloadable_by_python() {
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
examine_compiled_python() {
    have python3 || return 0
    set --
    [ -z "$FROZEN" ] || [ ! -d "$STATE/new" ] || set -- -cnewer "$STATE/new"
    find /usr/lib/python3* /usr/lib64/python3* /usr/local/lib/python3* -path '*/__pycache__/*.pyc' -type f "$@" 2>/dev/null >"$WORK/compiled"
    [ -s "$WORK/compiled" ] || return 0
    unloadable_by_python <"$WORK/compiled" >"$WORK/unloadable" 2>"$WORK/complaint"
    sed -n 's|^/|finding generated_damaged /|p' "$WORK/unloadable"
    grep -qx checked "$WORK/unloadable" || report_error python3
}

examine_generated() {
    certificate_bundles | while read -r bundle _; do
        is_whole_bundle "$ROOT$bundle" || finding generated_damaged "$bundle"
    done
    for file in "$ROOT"/usr/lib/modules/*/modules.*.bin "$ROOT/usr/lib/locale/locale-archive" "$ROOT"/usr/lib/udev/hwdb.bin \
        "$ROOT"/etc/udev/hwdb.bin; do
        # Some versions of depmod leave this one empty.
        case $file in */modules.builtin.alias.bin) continue ;; esac
        if [ -f "$file" ] && [ "$(head -c 4 "$file" | tr -d '\000' | wc -c)" = 0 ]; then
            finding generated_damaged "${file#"$ROOT"}"
        fi
    done
    is_live || return 0
    if [ -e /etc/ld.so.conf ] && have ldconfig && ! is_whole_library_cache; then finding generated_damaged /etc/ld.so.cache; fi
    examine_compiled_python
}

repair_generate_again() {
    is_live || refuse "generated files can be made again only from inside the system" || return
    found generated_damaged | while IFS= read -r file; do
        copy_aside "$file" || exit
        case $file in
        /etc/ld.so.cache) ldconfig ;;
        # Python compiles the module again when it next needs it.
        *.pyc) rm -f "$file" ;;
        /usr/lib/modules/*) release=${file#/usr/lib/modules/} && depmod "${release%/*}" ;;
        */locale-archive) locale-gen ;;
        /usr/*/hwdb.bin) systemd-hwdb update --usr ;;
        */hwdb.bin) systemd-hwdb update ;;
        *) "$(certificate_bundles | sed -n "s|^$file ||p")" ;;
        esac </dev/null
    done
}
