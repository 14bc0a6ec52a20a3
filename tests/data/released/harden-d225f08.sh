#!/bin/sh
# Leaves the paths that the release d225f08's harden made on an apt device, and its list of them. The files have stand-in text.
store=/var/lib/edgelab-harden programs=/usr/local/lib/edgelab-harden units=/etc/systemd/system
mkdir "$store" && : >"$store/stamp"
folder() { [ -d "$1" ] || { mkdir "$1" && echo "$1" >>"$store/made"; }; }
file() { for path; do echo '// from an earlier release' >"$path" && echo "$path" >>"$store/made"; done; }

folder "$programs"
file "$programs/repair" "$programs/heal" "$units/edgelab-heal.service" "$programs/watched"
file /etc/kernel/postinst.d/zzz-edgelab-harden
folder /etc/initramfs
folder /etc/initramfs/post-update.d
file /etc/initramfs/post-update.d/zzz-edgelab-harden /etc/apt/apt.conf.d/99edgelab-harden
chmod 755 "$programs/heal" /etc/kernel/postinst.d/zzz-edgelab-harden /etc/initramfs/post-update.d/zzz-edgelab-harden
folder "$units/multi-user.target.wants"
ln -s ../edgelab-heal.service "$units/multi-user.target.wants"
echo "$units/multi-user.target.wants/edgelab-heal.service" >>"$store/made"
