#!/bin/sh
# Prints "card FOLDER" for the FAT partition with cmdline.txt, "generated" if a hook writes that file anew, and
# "unfit SENTENCE" for each reason not to put the rescue ahead of init.
set +e

unfit() { echo "unfit $*"; }

for card in /boot/firmware /boot ""; do
    if [ "$(findmnt -n -o FSTYPE "$card" 2>/dev/null | tail -n 1)" = vfat ] && [ -s "$card/cmdline.txt" ]; then break; fi
done
if [ -z "$card" ]; then
    unfit "No FAT partition with cmdline.txt is mounted at /boot/firmware or /boot. We do not edit GRUB's command line."
    exit 0
fi
echo "card $card"
! grep -qs ">$card/cmdline.txt" /etc/kernel/postinst.d/z50-raspi-firmware || echo generated

findmnt -n -o OPTIONS "$card" | grep -qw rw || unfit "$card is read-only. Mount it for writing."
for file in boot.scr extlinux EFI autoboot.txt; do
    [ ! -e "$card/$file" ] || unfit "$card/$file is part of another way to boot."
done
grep -Es '^\s*(os_prefix|cmdline)\s*=' "$card/config.txt" | tr -d '\r' | grep -vx os_prefix=edgelab/ |
    sed 's/.*/unfit config.txt has the line &, so cmdline.txt may not be the one that boots./'
head -n 1 "$card/cmdline.txt" | grep -Eq '(^| )root=' || unfit "The first line of $card/cmdline.txt names no root."
head -n 1 "$card/cmdline.txt" | tr -s ' \t\r' '\n' | grep -Ex -e 'init=.*' -e -- | grep -v /edgelab-harden/init |
    sed 's/.*/unfit cmdline.txt has &, which the rescue would clash with./'
for folder in /usr/bin /usr/lib /usr/local/lib; do
    [ ! -d "$folder" ] || [ "$(findmnt -n -o TARGET -T "$folder")" = / ] || unfit "$folder is not on the root filesystem."
done
! findmnt -n --fstab -o OPTIONS / | grep -Eq '(^|,)ro(,|$)' || unfit "The device's root is read-only at boot, so no repair could follow a rescue."
exit 0
