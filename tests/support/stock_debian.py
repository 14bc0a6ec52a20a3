"""A stock Debian 12 with a genuine security update pending, as a site's device behind a command switch.

with closing(StockDevice(folder, stock_debian())) as device:
    device.boot()
    hosts = {"stock": device.vars}
"""

import asyncio
import datetime
import secrets
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from ansible_collections.edgelab.testbed.plugins.plugin_utils import _paths
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import cache, host, root_filesystem
from support.lab import Site, wait_until

RECIPE = Path(__file__).with_name("stock_debian.sh")
SWITCH = Path(__file__).with_name("stock_switch.sh")
PROXY = Path(__file__).with_name("stock_proxy.py")
PROXY_ADDRESS = "10.0.2.100:3142"
BOOT_SECONDS = 600
# Emulated, each process with random addresses is translated anew, and each look at the clock goes to a slow timer.
KERNEL_OPTIONS = "console=ttyS0,115200 norandmaps no_timer_check mitigations=off cryptomgr.notests"
# An admin's choices for a small headless machine. MODULES=dep is the installer's "targeted" initramfs.
FIRST_BOOT = f"""
set -e
export DEBIAN_FRONTEND=noninteractive
echo 'Acquire::http::Proxy "http://{PROXY_ADDRESS}";' >/etc/apt/apt.conf.d/02proxy
echo 'Acquire::Languages "none"; APT::Install-Recommends "false";' >/etc/apt/apt.conf.d/02small
printf '%s\\n' MODULES=dep COMPRESSLEVEL=1 >/etc/initramfs-tools/conf.d/small
update-initramfs -u
mkdir -p /etc/default/grub.d
printf '%s\\n' GRUB_TIMEOUT=1 GRUB_TERMINAL=serial 'GRUB_SERIAL_COMMAND="serial --speed=115200"' \\
    'GRUB_CMDLINE_LINUX="{KERNEL_OPTIONS}"' >/etc/default/grub.d/serial.cfg
echo 'grub-pc grub-pc/install_devices multiselect /dev/vda' | debconf-set-selections
apt-get update --error-on=any
apt-get -y install grub-pc
grub-install /dev/vda
update-grub
rm /var/cache/apt/archives/*.deb
"""


class StockDevice(Site):
    """A copy of the image in a folder of its own, which also gets console.log and proxy.log. It starts switched off."""

    def __init__(self, folder, image, qemu_arguments=()):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        files = [image / name for name in ("disk", "key", "sources.list")]
        subprocess.run(["cp", "--sparse=always", *files, folder], check=True)
        (folder / "known_hosts").write_text(f"stock {(image / 'host_key.pub').read_text()}")
        ssh_port, console_port = _free_ports()
        arguments = [*_machine(folder, ssh_port, console_port), *qemu_arguments]
        (folder / "qemu.arguments").write_text("".join(f"{argument}\n" for argument in arguments))
        switch = shlex.join([str(SWITCH), str(folder)])
        self.vars = {
            "ansible_host": "127.0.0.1",
            "ansible_port": ssh_port,
            "ansible_user": "admin",
            "ansible_ssh_private_key_file": str(folder / "key"),
            "ansible_ssh_common_args": f"-oHostKeyAlias=stock -oUserKnownHostsFile={folder}/known_hosts",
            "ansible_become_password": (image / "password").read_text(),
            "testbed_console": f"127.0.0.1:{console_port}",
            "testbed_power": {f"{order}_command": f"{switch} {order}" for order in ("on", "off", "state")},
        }

    def switch(self, order):
        return subprocess.check_output([SWITCH, self.folder, order], text=True, timeout=60).strip()

    def boot(self):
        self.switch("on")
        wait_until(lambda: self.ssh("true").returncode == 0, BOOT_SECONDS)

    def close(self):
        """Unplugs it first, since the guard of an interrupted run would switch it on again."""
        (self.folder / "unplugged").touch()
        self.switch("off")


def stock_debian():
    """The image's folder, in the lab's cache. It is built once a day, since the archive moves on."""

    async def build(out):
        (out / "password").write_text(secrets.token_hex(12))
        built = await host.run("sh", RECIPE, await host.build_mode(), out, timeout=1800)
        assert built.returncode == 0, built.stdout[-4000:]
        _install_boot_loader(out)

    key = _paths.cache_key([RECIPE], FIRST_BOOT, datetime.date.today())
    with cache.Cache(_paths.cache_root(), print) as shelves:
        return asyncio.run(shelves.entry("test-stock-debian", key, build))


def image_to_ship(folder):
    """A copy with no proxy in its settings. It keeps its kernel, whose update takes long under emulation."""
    image = folder / "stock.img"
    subprocess.run(["cp", "--sparse=always", stock_debian() / "disk", image], check=True)
    system = root_filesystem.find_root(image)
    system.write("/etc/apt/apt.conf.d/02proxy", "")
    system.write(
        "/etc/apt/preferences.d/kernel", "Package: linux-image-*\nPin: release l=Debian-Security\nPin-Priority: -1\n"
    )
    return image


def _install_boot_loader(image):
    """Boots the kernel directly, this once, so that GRUB is installed from within."""
    direct = ["-kernel", image / "vmlinuz", "-initrd", image / "initrd.img"]
    direct += ["-append", f"root=LABEL=root ro quiet {KERNEL_OPTIONS}"]
    with tempfile.TemporaryDirectory(dir=image) as folder, closing(StockDevice(Path(folder), image, direct)) as device:
        device.boot()
        installed = device.sudo(FIRST_BOOT)
        assert installed.returncode == 0, installed.stdout[-2000:] + installed.stderr[-2000:]
        device.sudo("poweroff")
        wait_until(lambda: device.switch("state") == "off", BOOT_SECONDS)
        (device.folder / "disk").replace(image / "disk")


def _machine(folder, ssh_port, console_port):
    """QEMU's arguments. The guest's only way out is the proxy."""
    proxy = shlex.join([sys.executable, "-I", str(PROXY), f"{folder}/sources.list", f"{folder}/proxy.log"])
    forwards = f"hostfwd=tcp:127.0.0.1:{ssh_port}-:22,guestfwd=tcp:{PROXY_ADDRESS}-cmd:{proxy}"
    console = f"host=127.0.0.1,port={console_port},server=on,wait=off,logfile={folder}/console.log,logappend=on"
    return [
        *("-machine", "pc", "-accel", "tcg", "-cpu", "qemu64,-cx16", "-m", "1024"),
        *("-nodefaults", "-no-user-config", "-display", "none", "-device", "VGA"),
        *("-chardev", f"socket,id=console,{console}", "-serial", "chardev:console"),
        # A kill keeps whatever QEMU has written, so a flush on the controller would only cost time.
        *("-drive", f"file={folder}/disk,format=raw,if=virtio,cache=unsafe"),
        *("-netdev", f"user,id=net,restrict=on,ipv6=off,{forwards}"),
        *("-device", "virtio-net-pci,netdev=net,addr=3,romfile=", "-device", "virtio-rng-pci"),
    ]


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]
