#!/bin/sh
# Runs inside the image that pi_debian.sh builds, before its initramfs is made.
# Imitates the habits of Raspberry Pi OS Lite that matter to the lab. docs/reference/raspberry-pi-os.md lists them.
set -eu

# Usage: put MODE PATH <CONTENT
put() { install -D -m "$1" /dev/stdin "$2"; }

# The initramfs opens the watchdog whatever the command line says, and so does systemd.
echo bcm2835_wdt >>/etc/initramfs-tools/modules
put 755 /etc/initramfs-tools/scripts/init-premount/open-watchdog <<'END'
#!/bin/sh
[ "${1-}" = prereqs ] || [ ! -c /dev/watchdog0 ] || printf V >/dev/watchdog0
END
printf '[Manager]\nRuntimeWatchdogSec=60\n' | put 644 /usr/lib/systemd/system.conf.d/watchdog.conf

# The first boot grows the root to the end of the card, and trims the new space.
put 755 /usr/local/sbin/grow-root <<'END'
#!/bin/sh -e
disk=/dev/$(lsblk -no pkname "$(findmnt -no source /)")
echo ,+ | sfdisk -q -N 2 --no-reread --no-tell-kernel "$disk"
partx --update --nr 2 "$disk"
END
put 644 /etc/systemd/system/grow-root.service <<'END'
[Unit]
ConditionFirstBoot=yes
Wants=fstrim.service
Before=fstrim.service
[Service]
Type=oneshot
ExecStart=/usr/local/sbin/grow-root
ExecStart=/usr/lib/systemd/systemd-growfs /
ExecStart=rm /etc/systemd/system/multi-user.target.wants/grow-root.service
[Install]
WantedBy=multi-user.target
END

# The first user cannot log in, and a wizard holds the boot until userconf.txt gives that user a password.
useradd --create-home --uid 1000 --shell /usr/sbin/nologin pi
put 755 /usr/lib/userconf-pi/wizard <<'END'
#!/bin/sh -e
answer=/boot/firmware/userconf.txt
grep -qs '^pi:.' $answer || exec sleep infinity
chpasswd --encrypted <$answer
rm $answer /etc/systemd/system/multi-user.target.wants/userconfig.service
END
put 644 /etc/systemd/system/userconfig.service <<'END'
[Service]
Type=oneshot
ExecStart=/usr/lib/userconf-pi/wizard
[Install]
WantedBy=multi-user.target
END

# The first boot replaces the host keys. One quick type is enough to show that.
put 644 /etc/systemd/system/new-host-keys.service <<'END'
[Unit]
ConditionFirstBoot=yes
Before=ssh.service sshd-keygen.service
[Service]
Type=oneshot
ExecStart=sh -ec 'rm -f /etc/ssh/ssh_host_*; ssh-keygen -q -t ed25519 -N "" -f /etc/ssh/ssh_host_ed25519_key'
[Install]
WantedBy=multi-user.target
END

# sshd is off until the FAT partition has the file ssh.
systemctl disable ssh.service sshd-keygen.service
put 644 /etc/systemd/system/sshswitch.service <<'END'
[Unit]
RequiresMountsFor=/boot/firmware
After=new-host-keys.service
ConditionPathExists=/boot/firmware/ssh
[Service]
Type=oneshot
ExecStart=systemctl enable --no-reload ssh.service
ExecStart=systemctl start --no-block ssh.service
ExecStart=rm /boot/firmware/ssh
[Install]
WantedBy=multi-user.target
END

# systemd's first boot enables each unit that no preset disables. Besides sshd, these would only slow each boot.
printf 'disable %s\n' 'ssh*' 'systemd-*' 'ifupdown-wait-online.*' | put 644 /etc/systemd/system-preset/10-quick.preset
# Pi OS has a locale, a keymap and a time zone. This image has none, and systemd would ask for them on the console.
systemctl mask systemd-firstboot.service
systemctl enable grow-root.service userconfig.service new-host-keys.service sshswitch.service
