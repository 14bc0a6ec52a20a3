#!/bin/sh
# An A/B device: the real RAUC installs a signed bundle in one of two slots, which hold the edge agent.
set -eu
here=/lab/guests/rauc

apt-get -qq update
apt-get -qq install --no-install-recommends rauc rauc-service squashfs-tools openssl python3-cbor2 python3-cryptography >/dev/null
apt-get clean
rm -rf /var/lib/apt/lists/*
install -m 755 "$here/boot-slot" /usr/local/sbin

mkdir -p /etc/rauc /var/lib/rauc /srv/slots /srv/updates /opt/agent /etc/systemd/system/edge-app.service.d /tmp/bundle
openssl req -quiet -x509 -newkey rsa:2048 -nodes -days 36500 -not_before 20000101000000Z -subj /CN=lab \
    -keyout /tmp/key.pem -out /etc/rauc/keyring.pem
cat >/etc/rauc/system.conf <<'CONF'
[system]
compatible=edgelab-lab
bootloader=custom
data-directory=/var/lib/rauc

[handlers]
bootloader-custom-backend=/usr/local/sbin/boot-slot

[keyring]
path=/etc/rauc/keyring.pem

[slot.agent.0]
device=/srv/slots/A
type=raw
bootname=A

[slot.agent.1]
device=/srv/slots/B
type=raw
bootname=B
CONF

# Usage: image VERSION FILE
image() {
    mkdir -p /tmp/agent
    printf '#!/bin/sh\necho "ready %s"\n' "$1" >/tmp/agent/agent
    chmod 755 /tmp/agent/agent
    python3 -c 'import random, sys; sys.stdout.buffer.write(random.Random(sys.argv[1]).randbytes(16 << 20))' "$1" >/tmp/agent/model
    mksquashfs /tmp/agent "$2" -quiet -no-progress -no-compression -noappend -all-time 0 -mkfs-time 0
    rm -r /tmp/agent
}

image 1 /srv/slots/A
printf '%s\n' '[slot.agent.0]' bundle.version=1 status=ok "sha256=$(sha256sum </srv/slots/A | cut -d ' ' -f 1)" \
    "size=$(stat -c %s /srv/slots/A)" >/var/lib/rauc/central.raucs
# Like partitions, the slots have all their blocks from the start.
head -c 1M /dev/urandom >>/srv/slots/A
head -c 17M /dev/urandom >/srv/slots/B

# The format verity cannot be made here, where there is no /proc.
image 2 /tmp/bundle/agent.img
printf '%s\n' '[update]' compatible=edgelab-lab version=2 '[bundle]' format=plain '[image.agent]' filename=agent.img \
    >/tmp/bundle/manifest.raucm
rauc bundle --cert=/etc/rauc/keyring.pem --key=/tmp/key.pem /tmp/bundle /srv/updates/update.raucb >/dev/null
rm -r /tmp/bundle /tmp/key.pem

# The kernel's command line is written after this recipe, and before the initramfs.
cat >/etc/initramfs/post-update.d/first-slot <<'HOOK'
#!/bin/sh
sed -i '/rauc\.slot=/!s/^/rauc.slot=A /' /boot/firmware/cmdline.txt
HOOK
chmod 755 /etc/initramfs/post-update.d/first-slot

cat >/etc/systemd/system/agent-slot.service <<'UNIT'
[Unit]
Description=Booted slot

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/boot-slot mount
ExecStop=umount /opt/agent
UNIT
cat >/etc/systemd/system/edge-app.service.d/agent.conf <<'UNIT'
[Unit]
Requires=agent-slot.service
After=agent-slot.service

[Service]
ExecStartPre=/bin/sh -c '/opt/agent/agent | grep -q ^ready'
UNIT
