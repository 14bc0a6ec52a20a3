"""Adds the lab's key to its copy of an image, in the way that the image's first boot expects."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._errors import InputError
from ...module_utils._programs import run_program
from .fat import Fat
from .host import require
from .root import Root

_USER = "edgelab"
_WANTS = "/etc/systemd/system/multi-user.target.wants"
_SSHD_SETTINGS = "/etc/ssh/sshd_config.d/00-edgelab-lab.conf"
_HOST_KEY = "/etc/ssh/ssh_host_ed25519_key"
_SERVERS = ("/etc/ssh/sshd_config", "/usr/sbin/sshd", "/usr/sbin/dropbear")
#: Only OpenSSH 9.8 and newer have one of these.
_SESSION_PROGRAMS = [f"/usr/{folder}/sshd-session" for folder in ("lib/openssh", "lib/ssh", "libexec/openssh")]


@dataclass
class WayIn:
    user: str
    #: In words, for the records.
    added: list[str]
    sudo_password: str | None = None


def make_key(file: Path) -> Path:
    """Its public half is beside it, with .pub."""
    run_program("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", file, check=True)
    return file


def make_way_in(fat: Fat, root: Root, key: str) -> WayIn:
    """A card that has been in use has had its first boot, so its key goes into the root filesystem."""
    if not any(map(root.has, _SERVERS)):
        raise InputError("The image has no SSH server, which the trials work through. Add openssh-server to it.")
    user_data = _pending_user_data(fat, root)
    if fat.has("dietpi.txt") and root.read("/boot/dietpi/.install_stage").strip() == "-1":
        fat.write("dietpi.txt", (fat.read("dietpi.txt") or b"") + f"\nAUTO_SETUP_SSH_PUBKEY={key}\n".encode())
        way = WayIn("root", ["a key for root, in dietpi.txt"])
    elif user_data is not None:
        way = _by_cloud_init(fat, root, key, user_data)
    elif _awaits_first_user(fat, root):
        way = _by_userconf(fat, root, key)
    else:
        _authorize(root, "/root", (0, 0), key)
        way = WayIn("root", ["a key in /root/.ssh/authorized_keys"])
    way.added += _open_sshd(fat, root, way.user)
    return way


def _pending_user_data(fat: Fat, root: Root) -> dict[str, Any] | None:
    """The settings that cloud-init has yet to apply, if it will take them from the FAT partition."""
    content = fat.read("user-data")
    if content is None or not content.startswith(b"#cloud-config") or not root.has("/usr/bin/cloud-init"):
        return None
    if root.has("/var/lib/cloud/instance") or root.has("/etc/cloud/cloud-init.disabled"):
        return None
    try:
        settings = yaml.safe_load(content) or {}
    except yaml.YAMLError:
        return None
    return settings if isinstance(settings, dict) and isinstance(settings.get("users", []), list) else None


def _by_cloud_init(fat: Fat, root: Root, key: str, settings: dict[str, Any]) -> WayIn:
    way = WayIn(_USER, [f"the user {_USER}, with a key and sudo, in cloud-init's user-data"])
    if not {"user", "users"} & set(settings) and _awaits_first_user(fat, root):
        _name_first_user(fat, root)
        way.added.append("a password for the first user, in userconf.txt")
    ours = {"name": _USER, "shell": "/bin/sh", "sudo": "ALL=(ALL) NOPASSWD:ALL", "ssh_authorized_keys": [key]}
    settings["users"] = [*settings.get("users", ["default"]), ours]
    fat.write("user-data", f"#cloud-config\n{yaml.safe_dump(settings, sort_keys=False)}".encode())
    return way


def _awaits_first_user(fat: Fat, root: Root) -> bool:
    """Raspberry Pi OS asks for one on the screen, and never finishes its boot until it is told."""
    is_answered = fat.has("userconf.txt") or fat.has("userconf") or fat.has("firstrun.sh")
    return root.has(f"{_WANTS}/userconfig.service") and not is_answered and _first_user(root) is not None


def _first_user(root: Root) -> list[str] | None:
    entries = (line.split(":") for line in root.read("/etc/passwd").splitlines())
    return next((entry for entry in entries if len(entry) == 7 and entry[2] == "1000"), None)


def _name_first_user(fat: Fat, root: Root) -> tuple[list[str], str]:
    """Keeps its name, so that nothing is renamed. Returns its entry in /etc/passwd, and its new password."""
    require({"openssl": "openssl"})
    entry, password = _first_user(root) or [], secrets.token_hex(12)
    hashed = run_program("openssl", "passwd", "-6", "-stdin", stdin=password, check=True).stdout
    fat.write("userconf.txt", f"{entry[0]}:{hashed}".encode())
    return entry, password


def _by_userconf(fat: Fat, root: Root, key: str) -> WayIn:
    (name, _, _, group, _, home, _), password = _name_first_user(fat, root)
    _authorize(root, home, (1000, int(group)), key)
    return WayIn(name, [f"a password for {name}, in userconf.txt", f"a key in {home}/.ssh/authorized_keys"], password)


def _authorize(root: Root, home: str, owner: tuple[int, int], key: str) -> None:
    file = f"{home}/.ssh/authorized_keys"
    root.write(file, f"{root.read(file).rstrip()}\n{key}\n".lstrip(), 0o600, owner)


def _open_sshd(fat: Fat, root: Root, user: str) -> list[str]:
    if not root.has("/etc/ssh/sshd_config"):
        return []
    added = []
    is_enabled = any(root.has(f"{_WANTS}/{name}.service") for name in ("ssh", "sshd", "dropbear"))
    if not (is_enabled or root.has("/etc/systemd/system/sockets.target.wants/ssh.socket")):
        if root.has(f"{_WANTS}/sshswitch.service"):
            fat.write("ssh", b"\n")
            added.append("the file ssh, which turns sshd on")
        else:
            unit = "ssh.service" if root.has("/lib/systemd/system/ssh.service") else "sshd.service"
            root.link(f"{_WANTS}/{unit}", f"/lib/systemd/system/{unit}")
            added.append(f"a link that enables {unit}")
    if not any(file.endswith("_key") for file in root.files_in("/etc/ssh")):
        root.write(_HOST_KEY, make_key(root.disk.with_name("host_key")).read_text(), 0o600)
        added.append(f"a host key, in {_HOST_KEY}")
    settings = ["PermitRootLogin prohibit-password"] if user == "root" else []
    # Every login comes from one address, which the abandoned attempts of a boot watch would get shut out.
    if any(map(root.has, _SESSION_PROGRAMS)):
        settings.append("PerSourcePenalties no")
    if settings:
        root.write(_SSHD_SETTINGS, "".join(f"{line}\n" for line in settings))
        added.append(f"{' and '.join(settings)}, in {_SSHD_SETTINGS}")
    return added
