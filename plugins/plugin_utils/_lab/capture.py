"""Downloads an image's pending update from the image's own package sources, anew in each run."""

from __future__ import annotations

import asyncio
import ipaddress
import json
import os
import re
import shlex
import shutil
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit

from ...module_utils._errors import InputError, RigError
from ...module_utils._programs import run_program
from . import proxy, update_server
from .root_filesystem import RootFilesystem

_APT_SETTINGS = "/etc/apt/apt.conf.d/zz-edgelab-lab"
_ADDRESS = r"(?<![\w+])https?://[^\s\"']+"
_SOURCE_LINE = re.compile(r"(?mi)^[ \t]*(?:deb(?:-src)?\s|URIs:|https?://)[^#\n]*")
#: A cached file that no run has asked for in this time is deleted.
_UNUSED_SECONDS = 30 * 24 * 3600
#: Prints the address of each package that the update replaces, if a source still has that version.
_OLD_PACKAGES = r"""
old=$(apt-get -s full-upgrade | sed -n 's/^Inst \([^ ]*\) \[\([^]]*\)\].*/\1=\2/p')
echo "replaced $(echo "$old" | grep -c .)"
[ -n "$old" ] || exit 0
offered=$(apt-cache madison $(echo "$old" | sed 's/=.*//') | tr -d ' ' | cut -d '|' -f 1,2 | tr '|' = | grep -xF "$old")
[ -z "$offered" ] || apt-get --print-uris download $(echo "$offered" | sort -u)
"""


@dataclass(frozen=True)
class Capture:
    """The way from a guest to its sources. `store` is the proxy's cache."""

    store: Path

    def prepare(self, root: RootFilesystem) -> list[str]:
        """Points the image's apt at the proxy. Returns a description of each change to the image."""
        if not root.has("/usr/bin/apt-get"):
            raise InputError(
                "The image has no apt, and the lab captures only apt's updates. "
                "Put the update in a folder, and give that as testbed_lab.update_source instead of capture_update."
            )
        added = [f"the lab's proxy, in {_APT_SETTINGS}"]
        sources: dict[str, str] = {}
        lists = [file for file in root.files_in("/etc/apt/sources.list.d") if file.endswith((".list", ".sources"))]
        for file in ["/etc/apt/sources.list", *lists, *root.files_in("/etc/apt/mirrors")]:
            text = root.read(file)
            addresses = [it for line in _SOURCE_LINE.findall(text) for it in re.findall(_ADDRESS, line)]
            real = [f"{address.rstrip('/')}/" for address in addresses if _is_remote(address)]
            sources |= {address.replace("https://", "http://", 1): address for address in real}
            if any(address.startswith("https://") for address in real):
                root.write(file, _SOURCE_LINE.sub(lambda line: line[0].replace("https://", "http://"), text))
                added.append(f"http for https in {file}, which the proxy turns back")
        if not sources:
            raise InputError(
                "The image's apt has no source on the network to take an update from. Add one to the image."
            )
        settings = [f'Acquire::http::Proxy "http://{update_server.ADDRESS}:{proxy.PORT}";']
        settings += [
            f'Acquire::http::Proxy::{host} "DIRECT";' for host in (update_server.ADDRESS, "localhost", "127.0.0.1")
        ]
        settings += ["// The captured lists grow old.", 'Acquire::Check-Valid-Until "false";']
        root.write(_APT_SETTINGS, "".join(f"{line}\n" for line in settings))
        self.store.mkdir()
        (self.store / proxy.SOURCES).write_text(json.dumps(sources))
        return added

    def launcher(self, captured: Path) -> str:
        """Returns the script that QEMU runs to serve one connection. `captured` is the run's own folder."""
        command = [sys.executable, "-I", proxy.__file__, str(self.store), str(captured)]
        return f"exec {shlex.join(command)}\n"

    async def complete(self, run_in_guest: Callable[[str], Awaitable[str]]) -> str:
        """Stores the old packages too, once the guest has fetched the new ones.

        `run_in_guest` runs a script and returns its output. Returns a line of progress.
        """
        answer, kept = await run_in_guest(_OLD_PACKAGES), 0
        for address in re.findall(r"(?m)^'(http://[^']+)'", answer):
            kept += await asyncio.to_thread(self._download, address)
        for file in self.store.glob("?" * 64):
            with suppress(FileNotFoundError):
                if time.time() - file.stat().st_ctime > _UNUSED_SECONDS:
                    file.unlink()
        replaced = "".join(re.findall(r"(?m)^replaced (\d+)", answer))
        return f"captured the update, and {kept} of the {replaced} versions that it replaces; the guest is now offline"

    def _download(self, address: str) -> bool:
        """Returns False if the source no longer has the file.

        Any other failure is raised, since the missing file would later count against the device.
        """
        upstream = proxy.upstream_of(self.store, address)
        if upstream is None:
            return False
        try:
            proxy.fetch(upstream, proxy.file_for(self.store, address), begin=lambda _: None, write=lambda _: None)
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code == HTTPStatus.NOT_FOUND:
                return False
            raise RigError(f"{upstream} could not be fetched ({error}). Check the network, and run again.") from None
        return True


def use_controller_proxy() -> None:
    """Lets this process and its children use the proxy of the controller's apt, unless the environment names one."""
    if not shutil.which("apt-config"):
        return
    for scheme in ("http", "https"):
        setting = run_program("apt-config", "shell", "proxy", f"Acquire::{scheme}::Proxy").stdout
        if address := re.search(r"https?://[^']+", setting):
            os.environ.setdefault(f"{scheme}_proxy", address[0])


def _is_remote(address: str) -> bool:
    """Whether the address is outside the guest. Through the proxy, a local address would reach the controller."""
    try:
        host = urlsplit(address).hostname or "localhost"
    except ValueError:
        return False
    with suppress(ValueError):
        number = ipaddress.ip_address(host)
        return not (
            number.is_loopback or number.is_link_local or number.is_unspecified or host == update_server.ADDRESS
        )
    return host != "localhost" and not host.endswith(".localhost")
