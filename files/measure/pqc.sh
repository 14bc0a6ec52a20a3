#!/bin/sh
# Post-quantum and classical cryptography: liboqs, the wider matrix, and TLS.

OQS=$WORK/liboqs
LOAD='--cpu 4 --vm 2 --vm-bytes 75%'

# Prints the processor that cc makes code for, under a name that liboqs knows.
compiler_target() {
    target=$(cc -dumpmachine)
    case $target in
    arm-* | armv*) echo arm32v7 ;;
    i?86-*) echo i686 ;;
    *) echo "${target%%-*}" ;;
    esac
}

# Takes the archive, then CMake's options.
liboqs_build() {
    need cc make cmake
    tar -xzf "$WORK/sent/$1" || die_with_status tar
    shift
    # The crate has the source one folder down.
    source=$(dirname "$(find . -maxdepth 3 -name .CMake)")
    # CMake would ask the kernel, which is 64-bit under 32-bit Pi OS. It takes a processor only with a system's name.
    set -- -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$(compiler_target)" -DCMAKE_CROSSCOMPILING=OFF "$@"
    { cmake -S "$source" -B build "$@" && cmake --build build -j "$(nproc)" -t speed_kem speed_sig; } >&2 ||
        die_with_status "Building liboqs"
    mkdir "$OQS" && mv build/tests/speed_kem build/tests/speed_sig build/lib/liboqs.a build/include "$OQS"
}

under_load() {
    need stress-ng
    # stress-ng's own timeout ends the load if this script is killed before it can clean up.
    # shellcheck disable=SC2086 # a list of options
    stress-ng $LOAD --timeout "$1" >&2 &
    load=$! helpers="$helpers $!"
    sleep "$2"
    shift 2
    "$@"
    # A load that has ended stays a zombie until it is waited for.
    grep -qs '^State:.[^Z]' "/proc/$load/status" || die "stress-ng ended before the measurement did"
    kill "$load" && wait "$load"
    helpers=${helpers% "$load"}
    fact load "stress-ng $LOAD"
}

# Takes the tool, the algorithm, the seconds for the load to build up, and the least seconds and iterations for each
# operation. The tool counts no iterations, so a short run finds the duration that gives them.
liboqs_speed() {
    calibrated=$OQS/seconds-$2
    [ "$5" != 0 ] || echo "$4" >"$calibrated"
    [ -s "$calibrated" ] || under_load 60 "$3" calibrate "$@"
    under_load $(($(cat "$calibrated") * 3 + 60)) "$3" run_measured "$OQS/$1" -d "$(cat "$calibrated")" "$2"
    fact version "$(sed -n 's/^#define OQS_VERSION_TEXT "\(.*\)"/\1/p' "$OQS/include/oqs/oqsconfig.h")"
}

calibrate() {
    "$OQS/$1" -d 1 "$2" | awk -F '|' -v seconds="$4" -v wanted="$5" '
        $2 + 0 > 0 && 1.2 * wanted / $2 > seconds { seconds = int(1.2 * wanted / $2) + 1 }
        END { print (seconds > 120 ? 120 : seconds) }' >"$calibrated"
}

matrix_build() {
    need cc
    case $1 in
    liboqs) set -- "$1" -I"$OQS/include" "$OQS/liboqs.a" -pthread ;;
    openssl) set -- "$1" -lcrypto ;;
    esac
    library=$1
    shift
    cc -O2 -o "$WORK/matrix-$library" "$WORK/sent/matrix.c" "$WORK/sent/matrix-$library.c" "$@" >&2 ||
        die_with_status "Building against $library"
}

matrix() {
    # Classic McEliece makes its keys on the stack.
    # shellcheck disable=SC3045 # dash, bash and ash all have it
    ulimit -s 65536 2>/dev/null
    library=$1
    shift
    run_measured "$WORK/matrix-$library" "$@"
}

suit_build() {
    need cc
    cc -O2 -o "$WORK/suit" "$WORK/sent/suit.c" -I"$OQS/include" "$OQS/liboqs.a" -lcrypto -pthread >&2 ||
        die_with_status "Building the verifier"
}

suit() { cd "$WORK/sent" && run_measured "$WORK/suit" "$@"; }

# Takes the group, the certificate's algorithm and the seconds. Client and server are both on the device.
tls_handshakes() {
    need openssl
    version=$(openssl version | cut -d ' ' -f 2)
    fact version "$version"
    case $1 in
    *MLKEM*) openssl list -kem-algorithms | grep -q "$1" || die "OpenSSL $version has no $1; it came with 3.5" ;;
    esac
    case $2 in P-256) key='ec -pkeyopt ec_paramgen_curve:P-256' ;; *) key=$2 ;; esac
    # s_time has no option for the group.
    printf 'openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\nGroups=%s\n' "$1" >client.cnf
    # shellcheck disable=SC2086 # an algorithm with its options
    openssl req -config /dev/null -x509 -nodes -subj /CN=localhost -newkey $key -keyout key.pem -out cert.pem >&2 ||
        die_with_status "Making an $2 certificate"
    export OPENSSL_CONF=client.cnf
    openssl s_server -accept 127.0.0.1:0 -www -tls1_3 -num_tickets 0 -groups "$1" -cert cert.pem -key key.pem \
        </dev/null >server.log 2>&1 &
    helpers="$helpers $!"
    for _ in $(seq 300); do
        address=$(sed -n 's/^ACCEPT //p' server.log | grep .) && break
        sleep 0.1
    done
    openssl s_client -connect "$address" -brief </dev/null 2>&1 | tee /dev/stderr |
        grep -Eq "(group|Temp Key): $1(,|\$)" || die "the handshake did not use $1"
    run_measured openssl s_time -connect "$address" -new -tls1_3 -time "$3"
}
