#!/bin/sh
# Prints "has FACT", "plugins FOLDER" for dnf 4, and "file SHA256  PATH" for each file that was made.

[ ! -d /run/systemd/system ] || echo has systemd
[ ! -e /dev/watchdog ] || echo has watchdog
if systemctl -q is-active watchdog.service 2>/dev/null || grep -qs 'systemd.watchdog_sec=' /proc/cmdline; then
    echo has own watchdog
fi
for folder in /etc /run /usr/local/lib /usr/lib; do
    for file in "$folder/systemd/system.conf" "$folder"/systemd/system.conf.d/*.conf; do
        case $file in *edgelab-harden.conf) continue ;; esac
        ! grep -Eqs '^[[:blank:]]*RuntimeWatchdogSec[[:blank:]]*=' "$file" || echo has own watchdog
    done
done
[ ! -L "$WANTS/$UNIT" ] || echo has unit
if [ -n "$(list_made)" ] || { [ -d "$STORE" ] && ! is_store_shared; }; then echo has files; fi
[ ! -e "$PROGRAMS/boot" ] || echo has boot
[ ! -e "$PROGRAMS/init" ] || echo has rescue
[ ! -s "$PROGRAMS/busybox" ] || echo has busybox
[ ! -d "$STORE/aside" ] || echo has aside
[ ! -d /run/edgelab-heal ] || [ -e /run/edgelab-heal/done ] || echo has repair
! grep -qsxF "$NIX_LINE" "$NIX_CONF" || echo has nix
for dnf in /usr/lib/python3*/*-packages/dnf; do [ ! -d "$dnf" ] || echo "plugins $dnf-plugins"; done
[ ! -e /usr/bin/dnf5 ] || echo has dnf5
! grep -Eiqs '^enabled *= *(1|true|yes|on|host-only)' /etc/dnf/libdnf5-plugins/actions.conf \
    /usr/share/dnf5/libdnf.plugins.conf.d/actions.conf || echo has actions plugin
list_made | while read -r path; do
    [ ! -f "$path" ] || echo "file $(sha256sum "$path")"
done
