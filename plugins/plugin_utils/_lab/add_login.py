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
from .root_filesystem import RootFilesystem

_USER = "edgelab"
_WANTS = "/etc/systemd/system/multi-user.target.wants"
_SSHD_SETTINGS = "/etc/ssh/sshd_config.d/00-edgelab-lab.conf"
_HOST_KEY = "/etc/ssh/ssh_host_ed25519_key"
_SERVERS = ("/etc/ssh/sshd_config", "/usr/sbin/sshd", "/usr/sbin/dropbear")
#: Only OpenSSH 9.8 and newer have one of these.
_SESSION_PROGRAMS = [f"/usr/{folder}/sshd-session" for folder in ("lib/openssh", "lib/ssh", "libexec/openssh")]


@dataclass
class AddedLogin:
    """The login that the lab has added to its copy of an image."""

    user: str
    #: A description of each change to the image, for the records.
    added: list[str]
    sudo_password: str | None = None


def make_key(file: Path) -> Path:
    """Generates an SSH key. The public key is the same path with .pub."""
    run_program("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", file, check=True)
    return file


def add_login(fat: Fat, root: RootFilesystem, key: str) -> AddedLogin:
    """Authorizes the key. An image that is past its first boot gets the key directly in its root filesystem."""
    if not any(map(root.has, _SERVERS)):
        raise InputError("The image has no SSH server, which the trials work through. Add openssh-server to the image.")
    user_data = _pending_user_data(fat, root)
    if fat.has("dietpi.txt") and root.read("/boot/dietpi/.install_stage").strip() == "-1":
        fat.write("dietpi.txt", (fat.read("dietpi.txt") or b"") + f"\nAUTO_SETUP_SSH_PUBKEY={key}\n".encode())
        login = AddedLogin("root", ["a key for root, in dietpi.txt"])
    elif user_data is not None:
        login = _add_with_cloud_init(fat, root, key, user_data)
    elif _awaits_first_user(fat, root):
        login = _add_with_userconf(fat, root, key)
    else:
        _authorize(root, "/root", (0, 0), key)
        login = AddedLogin("root", ["a key in /root/.ssh/authorized_keys"])
    login.added += _enable_sshd(fat, root, login.user)
    return login


def _pending_user_data(fat: Fat, root: RootFilesystem) -> dict[str, Any] | None:
    """Returns the user-data on the FAT partition, if cloud-init has yet to apply it."""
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


def _add_with_cloud_init(fat: Fat, root: RootFilesystem, key: str, settings: dict[str, Any]) -> AddedLogin:
    login = AddedLogin(_USER, [f"the user {_USER}, with a key and sudo, in cloud-init's user-data"])
    if not {"user", "users"} & set(settings) and _awaits_first_user(fat, root):
        _name_first_user(fat, root)
        login.added.append("a password for the first user, in userconf.txt")
    ours = {"name": _USER, "shell": "/bin/sh", "sudo": "ALL=(ALL) NOPASSWD:ALL", "ssh_authorized_keys": [key]}
    settings["users"] = [*settings.get("users", ["default"]), ours]
    fat.write("user-data", f"#cloud-config\n{yaml.safe_dump(settings, sort_keys=False)}".encode())
    return login


def _awaits_first_user(fat: Fat, root: RootFilesystem) -> bool:
    """Whether Raspberry Pi OS will ask for a first user on the screen, which blocks its boot."""
    is_answered = fat.has("userconf.txt") or fat.has("userconf") or fat.has("firstrun.sh")
    return root.has(f"{_WANTS}/userconfig.service") and not is_answered and _first_user(root) is not None


def _first_user(root: RootFilesystem) -> list[str] | None:
    entries = (line.split(":") for line in root.read("/etc/passwd").splitlines())
    return next((entry for entry in entries if len(entry) == 7 and entry[2] == "1000"), None)


def _name_first_user(fat: Fat, root: RootFilesystem) -> tuple[list[str], str]:
    """Gives the first user a password, and keeps the name. Returns the /etc/passwd entry and the password."""
    require({"openssl": "openssl"})
    entry, password = _first_user(root) or [], secrets.token_hex(12)
    hashed = run_program("openssl", "passwd", "-6", "-stdin", stdin=password, check=True).stdout
    fat.write("userconf.txt", f"{entry[0]}:{hashed}".encode())
    return entry, password


def _add_with_userconf(fat: Fat, root: RootFilesystem, key: str) -> AddedLogin:
    (name, _, _, group, _, home, _), password = _name_first_user(fat, root)
    _authorize(root, home, (1000, int(group)), key)
    return AddedLogin(
        name, [f"a password for {name}, in userconf.txt", f"a key in {home}/.ssh/authorized_keys"], password
    )


def _authorize(root: RootFilesystem, home: str, owner: tuple[int, int], key: str) -> None:
    file = f"{home}/.ssh/authorized_keys"
    root.write(file, f"{root.read(file).rstrip()}\n{key}\n".lstrip(), 0o600, owner)


def _enable_sshd(fat: Fat, root: RootFilesystem, user: str) -> list[str]:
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
    # All logins come from one address, and sshd would block it for the attempts that are abandoned during a boot.
    if any(map(root.has, _SESSION_PROGRAMS)):
        settings.append("PerSourcePenalties no")
    if settings:
        root.write(_SSHD_SETTINGS, "".join(f"{line}\n" for line in settings))
        added.append(f"{' and '.join(settings)}, in {_SSHD_SETTINGS}")
    return added
