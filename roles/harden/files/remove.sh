#!/bin/sh
# Takes away all that hardening made, and keeps what its repairs set aside.

aside=/var/lib/edgelab-testbed/aside

[ ! -d /run/systemd/system ] || systemctl -q stop "$UNIT" edgelab-status.service 2>/dev/null || true
[ ! -f "$STORE/metrics" ] || xargs -r -d '\n' rm -f <"$STORE/metrics"
! grep -qsxF "$NIX_LINE" "$NIX_CONF" || sed -i "/^$NIX_LINE\$/d" "$NIX_CONF"
rm -f /usr/lib/python3*/*-packages/dnf-plugins/__pycache__/edgelab_harden.*
list_made | tac | while read -r path; do
    if [ -d "$path" ]; then rmdir "$path/__pycache__" "$path" 2>/dev/null || true; else rm -f "$path" "$path.edgelab"; fi
done
for name in aside kept; do
    [ -d "$STORE/$name" ] || continue
    mkdir -p "$aside" && mv "$STORE/$name" "$aside/harden-$name-$(date -u +%Y%m%dT%H%M%SZ)" || exit
done
if is_store_shared; then (cd "$STORE" && rm -rf made attempts transaction new boot); else rm -rf "$STORE"; fi
rm -rf /run/edgelab-heal
if [ -d /run/systemd/system ]; then
    systemctl -q reset-failed "$UNIT" edgelab-status.service 2>/dev/null || true
    systemctl daemon-reload
fi
