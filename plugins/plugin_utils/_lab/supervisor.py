"""The process behind one lab device. It lives as long as its owner, and reports its start as JSON lines."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import sys
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from ...module_utils._errors import EdgelabError, InputError
from ...module_utils._programs import add_sbin_to_path
from .._paths import cache_root
from .arch import BY_NAME, host_arch
from .cache import Cache
from .capacity import require_free_space
from .capture import use_controller_proxy
from .device import LabDevice
from .host import RUN_TOOLS, require, require_run_tools
from .image import ensure_image
from .kept_baseline import KeptBaseline
from .kept_device import KeptDevice
from .login import Account, GuestLogin
from .options import LabOptions
from .own_image import ensure_own_image
from .supervisors import register


def _report(**message: object) -> None:
    with suppress(BrokenPipeError):
        print(json.dumps(message), flush=True)


def _say(text: str) -> None:
    _report(say=text)


def _cancel_when_owner_exits(owner: int) -> None:
    """Cancel the current task, once, when the process behind that pidfd ends or a signal asks us to."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()

    def end() -> None:
        loop.remove_reader(owner)
        if task and not task.cancelling():
            task.cancel()

    loop.add_reader(owner, end)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, end)


async def _supervise(name: str, options: LabOptions, account: Account, owner: int) -> None:
    _cancel_when_owner_exits(owner)
    use_controller_proxy()
    async with AsyncExitStack() as stack:
        cache = stack.enter_context(Cache(cache_root(), _say))
        if options.image:
            require(RUN_TOOLS)
            image = await ensure_own_image(options, account, cache, _say)
        else:
            arch = BY_NAME[options.arch] if options.arch else host_arch()
            require_run_tools(arch)
            image = await ensure_image(options, arch, cache, _say)
        require_free_space(image.folder / "disk")
        kept = stack.enter_context(KeptDevice(name, options, _say)) if options.keep else None
        if kept:
            image = await kept.open(image)
        # A kept device's disk must be one rename away from its place.
        home = kept.folder if kept else None
        os.chdir(stack.enter_context(tempfile.TemporaryDirectory(prefix="edgelab-lab-", dir=home)))
        device = LabDevice(name, options, image, image.folder, Path.cwd())
        # A folder of packages, an earlier run or a kept device may change with no sign in the image's sources.
        if image.capture and not (options.update_source or options.start_from or kept):
            device.kept_baseline = KeptBaseline(cache, image, image.capture.store)
        site = await device.start_servers(stack)
        if not (image.folder / "ram").exists():
            advice = "" if kept else f"; to try a faster snapshot again, delete {image.folder}"
            _say(f"booting the guest, whose memory was not saved{advice}")
        await device.restore()
        if kept:
            stack.push_async_callback(device.suspend, kept.adopt)
        _report(ready=site | GuestLogin(image.folder, image.account).variables())
        # The plug goes too, which tells a trial that the rig has failed.
        await device.machine.crashed.wait()


def main() -> None:
    name, options, account, owner, registry = json.load(sys.stdin)
    # Leaves the family of Ansible's worker, which is gone after one task.
    if os.fork():
        os._exit(0)
    register(registry)
    add_sbin_to_path()
    try:
        asyncio.new_event_loop().run_until_complete(_supervise(name, LabOptions(**options), Account(**account), owner))
    except asyncio.CancelledError:
        _report(error="The lab device was stopped while it started.")
    except EdgelabError as error:
        _report(error=str(error), is_refusal=isinstance(error, InputError))
    except OSError as error:
        _report(error=f"The lab device could not start: {error!r}. Check the free space and memory, and run again.")
    # A thread may still be in a download, which must not keep this process alive.
    os._exit(0)
