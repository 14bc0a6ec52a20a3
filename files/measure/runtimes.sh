#!/bin/sh
# One workload as a process, in a container, and in guests that QEMU boots.

BUILD=$WORK/build

# Takes targets of runtimes/Makefile.
build() {
    need cc make
    mkdir -p "$BUILD" && cd "$BUILD" || exit
    # A relative path, since make cannot take a space in one.
    make -s -f ../sent/runtimes/Makefile LWIP=lwip "$@" >&2 || die_with_status "Building $*"
}

# The guests are of the device's own architecture.
require_64_bits() {
    need cc
    case $(compiler_target) in
    x86_64 | aarch64) ;;
    *) die "the built-in guests need a compiler for x86-64 or arm64, and this one is for $(compiler_target)" ;;
    esac
}

unpack_lwip() {
    require_64_bits
    mkdir -p "$BUILD/lwip" || exit
    tar -xf "$WORK/sent/$1" -C "$BUILD/lwip" --strip-components=1 >&2 || die_with_status "Unpacking lwIP"
}

libraries_of() { ldd "$@" | grep -o '[[:space:]]/[^ ]*' | cut -c 2- | sort -u; }

# Takes a program. Makes PROGRAM.initrd, which has only that program, its libraries and the network card's driver.
pack_linux_vm() {
    require_64_bits
    need cpio
    root=$WORK/scratch/root
    build init "$1"
    # shellcheck disable=SC2046 # paths
    mkdir "$root" && cp "$WORK"/sent/linux-vm-*/vmlinuz-* kernel && cp "$WORK"/sent/linux-vm-*/*.ko init "$root" &&
        cp "$1" "$root/program" && cp --parents $(libraries_of init "$1") "$root" &&
        (cd "$root" && find . | cpio --quiet -o -H newc) >"$1.initrd" && return
    die_with_status "Packing the Linux VM"
}

# Takes the test, its size, the kind of runtime and its command. $isolation is a command to run the client under.
client() {
    need python3
    fact version "$version"
    # shellcheck disable=SC2086 # a list of words
    run_measured ${isolation:-} python3 -E -s "$WORK/sent/runtimes/client.py" "$@"
}

# Each of these takes the client's test and its size first.
in_process() {
    version=$(cc --version | head -n 1)
    client "$1" "$2" native "$BUILD/workload" '{port}'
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
    tar -ch -C "$BUILD" workload -C / $(libraries_of "$BUILD/workload" | cut -c 2-) |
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

# Takes the test, its size, the image's folder and QEMU's options.
in_qemu() {
    qemu=qemu-system-$(uname -m)
    need "$qemu" unshare setpriv
    version="${guest:+$guest; }$("$qemu" --version | head -n 1)"
    case $qemu in *aarch64) board=virt ;; *) board=q35 ;; esac
    accelerator=kvm
    if ! kvm_works; then
        accelerator=tcg
        fact emulated yes
        [ ! -e /dev/kvm ] || [ -w /dev/kvm ] || fact warning "This login may not use KVM, so guests are emulated. Add the login to the group kvm."
    fi
    test=$1 size=$2
    cd "$WORK/$3" || exit
    shift 3
    # QEMU's own "restrict" would also drop the replies to UDP, so a namespace keeps the guest in.
    isolation='unshare --map-root-user --net'
    client "$test" "$size" qemu setpriv --pdeathsig KILL "$qemu" -machine "$board" -accel "$accelerator" -cpu max -m 128 -snapshot \
        -nodefaults -display none -no-reboot -serial stdio -device virtio-net-pci,netdev=net,romfile= \
        -netdev 'user,id=net,hostfwd=tcp:127.0.0.1:{port}-:7000,hostfwd=udp:127.0.0.1:{port}-:7000' "$@"
}

# Both built-in guests get the same machine. On Arm that is the one which the unikernel knows.
in_built_in_guest() {
    test=$1 size=$2
    shift 2
    [ "$(uname -m)" != aarch64 ] || set -- -machine highmem=off,gic-version=2 "$@"
    in_qemu "$test" "$size" build "$@"
}

# These two take the test, its size and the program.
in_unikernel() {
    guest="the library OS of edgelab.testbed"
    in_built_in_guest "$1" "$2" -kernel "$3.unikernel"
}

in_linux_vm() {
    guest=$(basename "$WORK"/sent/linux-vm-*/vmlinuz-*)
    case $(uname -m) in aarch64) console=ttyAMA0 ;; *) console=ttyS0 ;; esac
    in_built_in_guest "$1" "$2" -kernel kernel -initrd "$3.initrd" \
        -append "console=$console quiet panic=-1 mitigations=off nokaslr cryptomgr.notests no_timer_check"
}

# Takes the test, its size, a host and a port.
at_endpoint() {
    version=$(python3 --version)
    client "$1" "$2" endpoint "$3" "$4"
}
