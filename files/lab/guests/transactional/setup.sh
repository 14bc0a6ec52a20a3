#!/bin/sh
# A stand-in for MicroOS: the real zypper, rpm and snapper manage the edge agent in btrfs snapshots, under /appliance.
set -eu
here=/lab/guests/transactional

apt-get -qq update
apt-get -qq install --no-install-recommends zypper rpm createrepo-c snapper btrfs-progs >/dev/null
apt-get clean
rm -rf /var/lib/apt/lists/* /etc/apt/apt.conf.d/*snapper* /etc/systemd/system/*.wants/snapper*
install -m 755 "$here/transactional-update" "$here/mount-appliance" /usr/local/sbin

mkdir -p /etc/rpm /var/lib/zypp /srv/repository /appliance /etc/snapper/configs /etc/systemd/system/edge-app.service.d
printf '%s\n' '%_dbpath /usr/lib/sysimage/rpm' '%_db_backend ndb' '%__transaction_unshare %{nil}' >/etc/rpm/macros
sh /lab/guests/dnf/payload.sh /srv/repository
createrepo_c --quiet --general-compress-type=gz /srv/repository

first=/tmp/btrfs/@/.snapshots/1
for folder in .snapshots etc/zypp/repos.d run var/cache var/log var/lib/zypp; do mkdir -p "$first/snapshot/$folder"; done
ln -s ../../usr/lib/sysimage/rpm "$first/snapshot/var/lib/rpm"
printf '%s\n' '[lab]' name=lab baseurl=dir:/srv/repository gpgcheck=0 autorefresh=1 >"$first/snapshot/etc/zypp/repos.d/lab.repo"
rpm --root "$first/snapshot" -i /srv/repository/1/*.rpm
cat >"$first/info.xml" <<'XML'
<?xml version="1.0"?>
<snapshot><type>single</type><num>1</num><date>2000-01-01 00:00:00</date><description>first root filesystem</description></snapshot>
XML
chmod 750 /tmp/btrfs/@/.snapshots
truncate -s 768M /srv/appliance.img
# mkfs looks for its image among the mounts, and the build has no /proc.
mkdir /proc/self && : >/proc/self/mounts
mkfs.btrfs --quiet --nodiscard --metadata single --rootdir /tmp/btrfs \
    --subvol rw:@ --subvol rw:@/.snapshots --subvol default-ro:@/.snapshots/1/snapshot /srv/appliance.img
rm -rf /tmp/btrfs /proc/self
printf '%s\n' 'SUBVOLUME="/appliance"' 'FSTYPE="btrfs"' 'NUMBER_CLEANUP="yes"' >/etc/snapper/configs/root
echo 'SNAPPER_CONFIGS="root"' >/etc/default/snapper

cat >/etc/systemd/system/appliance.service <<'UNIT'
[Unit]
Description=Default snapshot
Before=ssh.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/mount-appliance
ExecStop=umount --recursive --detach-loop /appliance
UNIT
cat >/etc/systemd/system/edge-app.service.d/agent.conf <<'UNIT'
[Unit]
Requires=appliance.service
After=appliance.service

[Service]
ExecStartPre=/bin/sh -c '/appliance/usr/bin/edge-agent | grep -qx ready'
UNIT
