"""Takes a running guest's snapshot. QEMU saves no memory beside a USB network card, so that card is unplugged."""

from __future__ import annotations

import asyncio
import shlex
from pathlib import Path

from ...module_utils._errors import RigError
from .login import GuestLogin
from .machine import Machine

_SECONDS = 90
_RELEASED = "edgelab: the network card is released"
#: QEMU retries a cancelled transfer until its channel is used again, and aborts if the card has gone by then. So the
#: order is repeated on each of the eight channels.
_RELEASE = f"""sleep 1
for _ in 1 2 3 4 5 6 7 8; do echo -1 >/sys/bus/usb/devices/1-1/bConfigurationValue; done
sleep 1 && sync && echo '{_RELEASED}' >/dev/console"""
#: The login itself needs the card.
_RELEASE_AFTER_LOGOUT = f"setsid sh -c {shlex.quote(_RELEASE)} </dev/null >/dev/null 2>&1 &"
_READ_FROM_CARD = "dd if=/etc/passwd of=/dev/null iflag=direct"
_SERVICE_STATES = shlex.join(["sh", "-c", "cd /etc/systemd/system/multi-user.target.wants && systemctl is-active *; :"])


async def take_snapshot(machine: Machine, login: GuestLogin, snapshot: Path) -> str | None:
    """Moves the guest, which must have synced its disk, to a new snapshot, and starts the guest from there.

    A guest that does not get over the change of its network card is saved without its memory, and boots. The reason is
    then returned.
    """
    if not machine.hardware.board.usb_network_card:
        await machine.save_snapshot(snapshot)
        await machine.restore(snapshot)
        return None
    before = (await login.wait(machine, _SERVICE_STATES)).splitlines()
    # A crash of QEMU costs only the saved memory here.
    crashed, machine.crashed = machine.crashed, asyncio.Event()
    try:
        await _save_without_card(machine, login, snapshot)
        await _resume_with_new_card(machine, login, snapshot, before)
    except (RigError, TimeoutError) as error:
        reason = str(error).partition("\n")[0] or f"The guest or its services did not get over that in {_SECONDS} s."
    else:
        return None
    finally:
        machine.crashed = crashed
    if not (snapshot / "disk").exists():
        await machine.save_disk(snapshot)
    (snapshot / "ram").unlink(missing_ok=True)
    await machine.restore(snapshot)
    return reason


async def _resume_with_new_card(machine: Machine, login: GuestLogin, snapshot: Path, before: list[str]) -> None:
    await machine.restore(snapshot)
    async with asyncio.timeout(_SECONDS):
        while not _still_run(before, (await login.wait(machine, _SERVICE_STATES)).splitlines()):
            await asyncio.sleep(1)
    await login.wait(machine, _READ_FROM_CARD)


async def _save_without_card(machine: Machine, login: GuestLogin, snapshot: Path) -> None:
    if not await login.run_as_root(machine, _RELEASE_AFTER_LOGOUT):
        raise RigError("The login does not give root without a password.")
    async with asyncio.timeout(_SECONDS):
        while _RELEASED not in machine.console.tail.rpartition("[lab]")[2]:
            await asyncio.sleep(0.1)
    await machine.unplug_network_card()
    await machine.save_snapshot(snapshot)


def _still_run(before: list[str], now: list[str]) -> bool:
    return all(state == "active" for was, state in zip(before, now, strict=False) if was == "active")
