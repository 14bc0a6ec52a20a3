#!/bin/sh
# What every measurement shares. The controller sends the files of this folder, then a call to main.
# A line that starts with @ states a fact. The rest of standard output is the tool's own.

export LC_ALL=C
# shellcheck source=/dev/null # what the controller found on NixOS
[ ! -e "$WORK/environment" ] || . "$WORK/environment"
PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin:/run/current-system/sw/bin

fact() { printf '\n@%s\n' "$*"; }
have() { command -v "$1" >/dev/null 2>&1; }
now() { date +%s.%N; }

die() {
    fact error "$@"
    exit 1
}

need() {
    for command; do have "$command" || die "$command is not installed"; done
}

# Runs the command whose output or duration is the figure, so that the record holds the arguments that really ran.
run_measured() {
    fact arguments "${1##*/}$(shift && printf ' %s' "$@")"
    started=$(now)
    "$@" </dev/null || die_with_status "${1##*/}"
    fact seconds "$started" "$(now)"
}

die_with_status() {
    fact failed "$1" "$?"
    exit 1
}

report_missing_tools() {
    for wanted; do
        case $wanted in
        gcc) have cc && have c++ && have make ;;
        glibc_headers) echo '#include <stdio.h>' | cc -E - ;;
        openssl_headers) echo '#include <openssl/evp.h>' | cc -E - ;;
        kernel_source) kernel_archive ;;
        php) php -m | grep -q SimpleXML ;;
        python) have python3 ;;
        botan2_headers) echo '#include <botan-2/botan/build.h>' | cc -E - ;;
        container_engine) have docker || have podman ;;
        qemu)
            wanted=qemu_$(uname -m)
            case $wanted in *x86_64 | *aarch64) have "qemu-system-$(uname -m)" ;; esac
            ;;
        stress_ng) have stress-ng ;;
        *) have "$wanted" ;;
        esac >/dev/null 2>&1 || fact missing "$wanted"
    done
}

# NixOS needs nothing installed: a path in its store will do.
from_nixpkgs() {
    for attribute; do
        for path in $(nix-build '<nixpkgs>' --no-out-link -A "$attribute"); do
            case $path in
            *.tar.xz) echo "KERNEL_SOURCE=$path" ;;
            *) echo "export PATH=\$PATH:$path/bin CPATH=\${CPATH:+\$CPATH:}$path/include" \
                "LIBRARY_PATH=\${LIBRARY_PATH:+\$LIBRARY_PATH:}$path/lib" ;;
            esac
        done
    done >>"$WORK/environment"
}

clean_up() {
    # shellcheck disable=SC2086 # a list of numbers
    kill $helpers 2>/dev/null
    wait
    $undo >/dev/null 2>&1
    sed 's/^/@sensors /' "$WORK/sensors"
    cd / && rm -rf "$WORK/scratch"
}

main() {
    rm -rf "$WORK/scratch"
    mkdir "$WORK/scratch" && cd "$WORK/scratch" || exit
    # The compiler's temporary files must not fill a /tmp that is memory.
    export TMPDIR="$WORK/scratch"
    sensors >"$WORK/sensors"
    # Before the traps: a subshell that has not yet dropped them would swallow the signal that ends it.
    while sleep 2; do sensors; done >>"$WORK/sensors" &
    helpers=$! undo=:
    trap clean_up EXIT
    trap 'exit 1' HUP INT TERM
    "$@" && sensors >>"$WORK/sensors"
}
