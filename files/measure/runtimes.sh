#!/bin/sh
# One workload as a process, in a container, and in images that QEMU boots.

workload_build() {
    need cc python3
    cc -O2 -o "$WORK/workload" "$WORK/sent/workload.c" -lm >&2 || die_with_status "Building the workload"
}

client() {
    need python3
    fact version "$version"
    run_measured python3 -I "$WORK/sent/runtimes_client.py" "$@"
}

# Each of these takes the client's test and its size first.
in_process() {
    version=$(cc --version | head -n 1)
    client "$1" "$2" native "$WORK/workload" '{port}'
}

# The image holds the workload and its libraries, so no registry is needed.
in_container() {
    for engine in docker podman ''; do
        [ -n "$engine" ] || die "neither docker nor podman works for this login. Run provision, and add the login to the group docker"
        ! "$engine" info >/dev/null 2>&1 || break
    done
    version=$("$engine" --version)
    image=localhost/edgelab-workload:$$
    # shellcheck disable=SC2034 # common.sh reads it
    undo="$engine rmi -f $image"
    # shellcheck disable=SC2046 # paths
    tar -ch -C "$WORK" workload -C / $(ldd "$WORK/workload" | grep -o '/[^ ]*' | cut -c 2- | sort -u) |
        "$engine" import - "$image" >&2 || die_with_status "Making the container's image"
    client "$1" "$2" container "$engine" run --rm -i --network=host --name '{name}' "$image" /workload '{port}'
}

# Takes a name, then the files that were sent for it. Two images may have files of the same name.
keep_image() {
    folder=$WORK/image-$1
    shift
    mkdir "$folder" && cd "$WORK/sent" && mv -- "$@" "$folder"
}

# KVM can open without error and never run a guest, so it has to run firmware that resets the board.
kvm_works() {
    if [ "$board" = virt ]; then
        printf '\040\001\200\122\000\200\260\162\002\000\000\324' >"$WORK/reset.rom"
    else
        grep -qwE 'vmx|svm' /proc/cpuinfo || return
        { head -c 65520 /dev/zero && printf '\260\376\346\144\364%11s' ''; } >"$WORK/reset.rom"
    fi
    timeout 10 "$qemu" -machine "$board" -accel kvm -cpu max -nodefaults -display none -no-reboot -bios "$WORK/reset.rom" >/dev/null 2>&1
}

# Takes the test, its size, the image's name and QEMU's options.
# QEMU's own "restrict" would also drop the replies to UDP, so a namespace keeps the guest in.
in_qemu() {
    qemu=qemu-system-$(uname -m)
    need "$qemu" unshare setpriv python3
    fact version "$("$qemu" --version | head -n 1)"
    case $qemu in *aarch64) board=virt ;; *) board=q35 ;; esac
    accelerator=kvm
    if ! kvm_works; then
        accelerator=tcg
        fact emulated yes
    fi
    test=$1 size=$2
    cd "$WORK/image-$3" || exit
    shift 3
    run_measured unshare --map-root-user --net python3 -I ../sent/runtimes_client.py "$test" "$size" qemu \
        setpriv --pdeathsig KILL "$qemu" -machine "$board" -accel "$accelerator" -cpu max -m 128 -snapshot \
        -nodefaults -display none -no-reboot -serial stdio -device virtio-net-pci,netdev=net,romfile= \
        -netdev 'user,id=net,hostfwd=tcp:127.0.0.1:{port}-:7000,hostfwd=udp:127.0.0.1:{port}-:7000' "$@"
}

# Takes the test, its size, a host and a port.
at_endpoint() {
    version=$(python3 --version)
    client "$1" "$2" endpoint "$3" "$4"
}
