#!/bin/sh
# Usage: pi_debian.sh MODE OUT
# Writes OUT/pi.img: Debian 13 for a Raspberry Pi, with mmdebstrap in that MODE. It has no login, and was never booted.
# pi_habits.sh makes it boot as Raspberry Pi OS does.
# shellcheck disable=SC2016 # the hooks' own variables
set -eu
mode=$1
cp "$(dirname "$0")/pi_habits.sh" "$2/habits"
cd "$2"
PATH=$PATH:/usr/sbin

# These stay as the last point release has them, so that their security updates are pending.
cat >behind.pref <<'END'
Package: src:openssl:any src:pcre2:any src:xz-utils:any src:expat:any
Pin: release n=trixie
Pin-Priority: 990
END

cat >configure <<'END'
set -eu
echo rpi >/etc/hostname
printf '127.0.0.1 localhost\n127.0.1.1 rpi\n' >/etc/hosts
: >/etc/resolv.conf
printf '%s\n' 'LABEL=RASPIROOT / ext4 rw 0 1' 'LABEL=RASPIFIRM /boot/firmware vfat rw 0 2' >/etc/fstab
printf 'allow-hotplug eth0\niface eth0 inet dhcp\n' >/etc/network/interfaces.d/eth0
echo 'Acquire::Languages "none";' >/etc/apt/apt.conf.d/02small
# Pi OS names its root by PARTUUID. With this kernel, which has virtio, only the device's name gets the board pi3.
echo 'ROOTPART=/dev/mmcblk0p2' >>/etc/default/raspi-firmware
printf '%s\n' MODULES=list FSTYPE=ext4 RESUME=none COMPRESSLEVEL=1 >/etc/initramfs-tools/conf.d/small
printf '%s\n' bcm2835 sdhci_iproc mmc_block ext4 virtio_pci virtio_blk >>/etc/initramfs-tools/modules
sh /tmp/habits
DEB_MAINT_PARAMS=configure update-initramfs -c -k "$(linux-version list)"
DEB_MAINT_PARAMS=configure /etc/kernel/postinst.d/z50-raspi-firmware
rm /tmp/configure /tmp/habits /etc/apt/preferences.d/behind.pref /etc/ssh/ssh_host_*
END

INITRD=No TMPDIR=/var/tmp mmdebstrap --mode="$mode" --architectures=arm64 --variant=minbase --format=tar \
    --components=main,non-free-firmware \
    --include="init udev dbus procps ifupdown dhcpcd-base netbase openssh-server" \
    --include="linux-image-arm64 raspi-firmware initramfs-tools zstd e2fsprogs fdisk" \
    --setup-hook='mkdir -p "$1/etc/apt/preferences.d"' \
    --setup-hook='upload behind.pref /etc/apt/preferences.d/behind.pref' \
    --customize-hook='copy-in configure habits /tmp' \
    --customize-hook='chroot "$1" sh /tmp/configure' \
    trixie - >root.tar

# The root of a user namespace is a stranger to the user's folders, so the tree goes in and the disk out through pipes.
set --
[ "$mode" = root ] || set -- mmdebstrap --unshare-helper
"$@" sh -euc '
    work=$(mktemp -d -p /var/tmp)
    trap "rm -rf $work" EXIT
    cd "$work"
    mkdir -m 755 root
    tar -x --numeric-owner --xattrs --xattrs-include="*" --exclude="./dev/?*" -C root
    # This marks a first boot for systemd. mmdebstrap would have emptied the file.
    echo uninitialized >root/etc/machine-id
    truncate -s 1800M pi.img
    mformat -i pi.img@@4M -F -v RASPIFIRM -T $((252 * 2048)) -h 64 -s 32 ::
    mcopy -s -m -i pi.img@@4M root/boot/firmware/* ::
    rm -r root/boot/firmware/*
    mke2fs -q -F -t ext4 -L RASPIROOT -d root -E offset=$((256 << 20)),nodiscard,lazy_itable_init=0 pi.img 1544M >&2
    fallocate --dig-holes pi.img
    tar -cS pi.img
' <root.tar | tar -x --no-same-owner pi.img
printf '4MiB,252MiB,c\n256MiB,1544MiB\n' | sfdisk -q --no-reread --no-tell-kernel pi.img
rm root.tar configure habits behind.pref
