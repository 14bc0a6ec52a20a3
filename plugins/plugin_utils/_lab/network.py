"""Makes the lab's copy of an image bring up the lab's network card, by the image's own settings where it can."""

from __future__ import annotations

import re

from .root_filesystem import RootFilesystem

_DRIVERS = ("cdc_ether", "cdc_subset", "rndis_host", "virtio_net")
_NAME_FILE = "/etc/systemd/network/00-edgelab-lab.link"
_ADDRESS_FILE = "/etc/udev/rules.d/99-edgelab-lab.rules"
_NETWORKD_WAIT = "/etc/systemd/system/systemd-networkd-wait-online.service"
_SETTINGS = ("/etc/network/interfaces", "/etc/dhcpcd.conf")
_SETTINGS_FOLDERS = (
    "/etc/network/interfaces.d",
    "/etc/NetworkManager/system-connections",
    "/etc/systemd/network",
    "/etc/netplan",
)
_STATIC = re.compile(r"(?m)^\s*(iface e\w+ inet static|method=manual|static ip_address|Address=|addresses:)")
#: These ask for an address on any wired card, unless they are told otherwise.
_MANAGERS = ("NetworkManager", "dhcpcd")


def connect(root: RootFilesystem, *, is_pi: bool) -> list[str]:
    """Configures the network card. Returns a description of each change to the image."""
    files = [*_SETTINGS, *(file for folder in _SETTINGS_FOLDERS for file in root.files_in(folder))]
    settings = "\n".join(map(root.read, files))
    named = re.search(r"(?m)^\s*iface (e\w+) inet dhcp", settings)
    added = []
    if named or is_pi:
        name = named[1] if named else "eth0"
        root.write(_NAME_FILE, f"[Match]\nDriver={' '.join(_DRIVERS)}\n\n[Link]\nName={name}\n")
        added.append(f"the name {name} for the lab's network card, in {_NAME_FILE}")
    is_managed = any(_is_enabled(root, name) for name in _MANAGERS)
    # A first boot enables it by systemd's presets, and it then waits two minutes for a card that it does not manage.
    if (
        _is_enabled(root, "NetworkManager")
        and not _is_enabled(root, "systemd-networkd")
        and not root.has(_NETWORKD_WAIT)
    ):
        root.link(_NETWORKD_WAIT, "/dev/null")
        added.append(f"a mask, {_NETWORKD_WAIT}, since NetworkManager has the network card")
    is_brought_up = named and re.search(rf"(?m)^\s*(auto|allow-hotplug)\b.* {named[1]}\b", settings)
    if _STATIC.search(settings) or not (is_brought_up or is_managed):
        command = "PATH=/usr/sbin:/usr/bin:/sbin:/bin; ip address add 10.0.2.15/24 dev $name; ip link set $name up"
        match = f'ACTION=="add", SUBSYSTEM=="net", DRIVERS=="{"|".join(_DRIVERS)}"'
        root.write(_ADDRESS_FILE, f"{match}, RUN+=\"/bin/sh -c '{command}'\"\n")
        added.append(f"an address, since it may not ask for one, in {_ADDRESS_FILE}")
    return added


def _is_enabled(root: RootFilesystem, service: str) -> bool:
    return root.has(f"/etc/systemd/system/multi-user.target.wants/{service}.service")
