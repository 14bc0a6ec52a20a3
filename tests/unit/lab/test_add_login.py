"""What the lab adds to its copy of an image. These are stand-ins, with the files that each system's build leaves."""

import asyncio
import subprocess

import pytest
import yaml
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import network
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.add_login import add_login
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.firmware import boot_partition
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.root_filesystem import find_root
from support.cards import MIB, PI_OS, make_card, needs_disk_tools

pytestmark = needs_disk_tools
KEY = "ssh-ed25519 AAAA lab"
WANTS = "etc/systemd/system/multi-user.target.wants"
SSHD = {"etc/ssh/sshd_config": "", "lib/systemd/system/ssh.service": ""}
USED_PI_OS = SSHD | {f"{WANTS}/sshswitch.service": "", "usr/lib/userconf-pi/userconf": ""}
FRESH_PI_OS = USED_PI_OS | {f"{WANTS}/userconfig.service": ""}
CLOUD_INIT = {"usr/bin/cloud-init": ""}


def enter(folder, boot, root):
    disk = make_card(folder, PI_OS | boot, root)
    fat, root = boot_partition(disk), find_root(disk)
    way = add_login(fat, root, KEY)
    assert is_consistent(disk)
    return way, fat, root


def is_consistent(disk):
    return subprocess.run(["e2fsck", "-fn", f"{disk}?offset={3 * MIB}"], check=False).returncode == 0


def stat(root, path):
    command = ["debugfs", "-R", f"stat {path}", f"{root.disk}?offset={3 * MIB}"]
    return " ".join(subprocess.check_output(command, text=True).split())


def test_raspberry_pi_os_gets_a_key_for_root_and_each_change_is_listed(tmp_path):
    way, fat, root = enter(tmp_path, {}, FRESH_PI_OS)
    assert way.user == "root"
    assert root.read("/root/.ssh/authorized_keys") == f"{KEY}\n"
    assert "Mode: 0600" in stat(root, "/root/.ssh/authorized_keys")
    assert fat.has("ssh")
    changes = ["authorized_keys", "userconf.txt", "the file ssh", "host key", "PermitRootLogin"]
    assert all(change in line for change, line in zip(changes, way.added, strict=True)), way.added


@pytest.mark.parametrize(
    ("shadow", "answer"),
    [("pi:!:1::::::", b"pi:!\n"), ("pi:$y$j9T$salt$hash:1::::::", b"pi:$y$j9T$salt$hash\n"), ("pi::1:", b"pi:*\n")],
)
def test_the_wizards_answer_keeps_the_first_users_name_and_password(tmp_path, shadow, answer):
    way, fat, _ = enter(tmp_path, {}, FRESH_PI_OS | {"etc/shadow": f"root:*:1::::::\n{shadow}\n"})
    assert fat.read("userconf.txt") == answer
    assert "$" not in str(way.added)


@pytest.mark.parametrize(
    ("settings", "needs_answer"),
    [
        ("# users:", True),
        ("disable_root: true", True),
        ("users: []", True),
        ("users: [{name: ops}]", False),
        ("user: {name: ops}", False),
    ],
)
def test_raspberry_pi_os_keeps_its_user_data_which_may_answer_the_wizard(tmp_path, settings, needs_answer):
    theirs = f"#cloud-config\n{settings}\n".encode()
    way, fat, _ = enter(tmp_path, {"user-data": theirs}, FRESH_PI_OS | CLOUD_INIT)
    assert way.user == "root"
    assert fat.read("user-data") == theirs
    assert fat.has("userconf.txt") == needs_answer


def test_user_data_that_cloud_init_will_not_read_does_not_answer_the_wizard(tmp_path):
    disabled = FRESH_PI_OS | CLOUD_INIT | {"etc/cloud/cloud-init.disabled": ""}
    _, fat, _ = enter(tmp_path, {"user-data": b"#cloud-config\nusers: [{name: ops}]\n"}, disabled)
    assert fat.has("userconf.txt")


@pytest.mark.parametrize(
    ("boot", "root"),
    [
        ({}, USED_PI_OS),
        ({"userconf": b"ops:hash"}, FRESH_PI_OS),
        ({"firstrun.sh": b""}, FRESH_PI_OS),
        ({}, FRESH_PI_OS | {"etc/passwd": "root:x:0:0::/root:/bin/sh\n"}),
    ],
)
def test_a_wizard_that_is_off_or_answered_or_has_no_user_gets_no_answer(tmp_path, boot, root):
    _, fat, _ = enter(tmp_path, boot, root)
    assert not fat.has("userconf.txt")


@pytest.mark.parametrize(("users", "kept"), [("", "default"), ("users: [{name: ops}]", {"name": "ops"})])
def test_ubuntu_gets_a_user_beside_the_owners_user_data(tmp_path, users, kept):
    theirs = f"#cloud-config\nhostname: gate\n{users}\n".encode()
    way, fat, _ = enter(tmp_path, {"user-data": theirs}, SSHD | CLOUD_INIT)
    assert fat.read("user-data").startswith(b"#cloud-config\n")
    settings = yaml.safe_load(fat.read("user-data"))
    first, ours = settings["users"]
    assert (settings["hostname"], first) == ("gate", kept)
    assert (way.user, ours["name"], ours["ssh_authorized_keys"]) == ("edgelab", "edgelab", [KEY])


def test_dietpi_gets_a_line_in_its_file(tmp_path):
    way, fat, _ = enter(
        tmp_path, {"dietpi.txt": b"A=1"}, {"usr/sbin/dropbear": "", "boot/dietpi/.install_stage": "-1\n"}
    )
    assert (way.user, fat.read("dietpi.txt").decode()) == ("root", f"A=1\nAUTO_SETUP_SSH_PUBKEY={KEY}\n")


@pytest.mark.parametrize(
    ("boot", "root"),
    [
        ({}, USED_PI_OS),
        ({"user-data": b"#cloud-config\n"}, USED_PI_OS | CLOUD_INIT | {"var/lib/cloud/instance": ""}),
        ({"user-data": b"#cloud-config\n: ["}, SSHD | CLOUD_INIT),
        ({"dietpi.txt": b""}, {"usr/sbin/dropbear": "", "boot/dietpi/.install_stage": "2\n"}),
        ({"userconf.txt": b"ops:hash"}, FRESH_PI_OS),
    ],
)
def test_a_system_that_would_not_read_those_gets_a_key_for_root_beside_its_own(tmp_path, boot, root):
    way, fat, root = enter(tmp_path, boot, root | {"root/.ssh/authorized_keys": "ssh-rsa theirs"})
    assert (way.user, root.read("/root/.ssh/authorized_keys")) == ("root", f"ssh-rsa theirs\n{KEY}\n")
    assert {name: fat.read(name) for name in boot} == boot


@pytest.mark.parametrize(("newer", "lines"), [({}, 1), ({"usr/lib/openssh/sshd-session": ""}, 2)])
def test_sshd_is_enabled_and_gets_no_option_that_it_does_not_know(tmp_path, newer, lines):
    _, _, root = enter(tmp_path, {}, SSHD | newer)
    assert "PRIVATE KEY" in root.read("/etc/ssh/ssh_host_ed25519_key")
    assert 'dest: "/lib/systemd/system/ssh.service"' in stat(root, f"/{WANTS}/ssh.service")
    assert len(root.read("/etc/ssh/sshd_config.d/00-edgelab-lab.conf").splitlines()) == lines


def test_an_image_with_no_ssh_server_is_refused(tmp_path):
    with pytest.raises(InputError, match="no SSH server"):
        enter(tmp_path, {}, {})


def test_the_journal_of_a_card_in_use_does_not_undo_the_key(tmp_path):
    disk = make_card(tmp_path, PI_OS, SSHD | {"root/.ssh/authorized_keys": "old\n"})
    root, volume = find_root(disk), f"{disk}?offset={3 * MIB}"
    block = int(subprocess.check_output(["debugfs", "-R", "bmap /root/.ssh/authorized_keys 0", volume]))
    (tmp_path / "block").write_bytes(b"new\n".ljust(1024, b"\0"))
    journal = f"journal_open\njournal_write -b {block} {tmp_path}/block\njournal_close\n"
    subprocess.run(["debugfs", "-w", "-f", "-", volume], input=journal, text=True, check=True)
    assert asyncio.run(root.replay_journal()) is False
    add_login(boot_partition(disk), root, KEY)
    assert (root.read("/root/.ssh/authorized_keys"), is_consistent(disk)) == (f"new\n{KEY}\n", True)
    assert boot_partition(disk).read("kernel8.img") == PI_OS["kernel8.img"]


@pytest.mark.parametrize(
    ("files", "is_pi", "name", "gets_address"),
    [
        ({f"{WANTS}/NetworkManager.service": ""}, True, "eth0", False),
        ({f"{WANTS}/systemd-networkd.service": ""}, False, None, True),
        ({"etc/network/interfaces.d/wired": "auto lo enp1s0\niface enp1s0 inet dhcp\n"}, False, "enp1s0", False),
        ({"etc/network/interfaces": "#allow-hotplug eth0\niface eth0 inet dhcp\n"}, True, "eth0", True),
        ({"etc/network/interfaces": "iface eth0 inet static\n"}, True, "eth0", True),
        ({"etc/network/interfaces": "iface wlan0 inet dhcp\n"}, True, "eth0", True),
        ({f"{WANTS}/dhcpcd.service": "", "etc/dhcpcd.conf": "#static ip_address=1\n"}, True, "eth0", False),
        ({f"{WANTS}/dhcpcd.service": "", "etc/dhcpcd.conf": "static ip_address=1\n"}, True, "eth0", True),
    ],
)
def test_the_images_own_settings_bring_the_network_up_where_they_can(tmp_path, files, is_pi, name, gets_address):
    root = find_root(make_card(tmp_path, root=files))
    network.connect(root, is_pi=is_pi)
    assert (root.read("/etc/systemd/network/00-edgelab-lab.link").partition("Name=")[2].strip() or None) == name
    assert root.has("/etc/udev/rules.d/99-edgelab-lab.rules") == gets_address


@pytest.mark.parametrize(
    ("enabled", "is_masked"), [(["NetworkManager"], True), (["NetworkManager", "systemd-networkd"], False), ([], False)]
)
def test_networkd_is_not_waited_for_where_network_manager_has_the_card(tmp_path, enabled, is_masked):
    root = find_root(make_card(tmp_path, root={f"{WANTS}/{name}.service": "" for name in enabled}))
    network.connect(root, is_pi=True)
    assert root.has("/etc/systemd/system/systemd-networkd-wait-online.service") == is_masked
