"""The backend for Kasa and Tapo plugs: one session, on one event loop, with one outlet."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from typing import Any, TypeVar

import kasa

from .._errors import InputError, RigError
from .backend import Meter, OutletName, Reading
from .cautions import check_tapo_settings
from .connect import TAPO, connect, describe, resolve
from .dialects import KasaDialect, TapoDialect
from .options import PowerOptions
from .turns import plug_lock

T = TypeVar("T")

TRIES = 3
SHORT_TIMEOUT_SECONDS = 1.0
# Arming comes just before a cut, which a plug that ignores the request must not hold up for long.
ARMING_SECONDS = 2.0
# A countdown this close to the one wanted is kept, since replacing it leaves a moment with none.
COUNTDOWN_SLACK_SECONDS = 15
# A plug or a router may forget an idle connection without a word, and finding that out costs a timeout.
STALE_SECONDS = 10.0
METER_ADVICE = "Check its network, and let it reach a time server: some meters fail while the clock is unset."
SWITCHES = (kasa.DeviceType.Plug, kasa.DeviceType.Strip, kasa.DeviceType.WallSwitch)

# The library logs faults that we retry or report ourselves, and its debug lines hold session secrets.
logging.getLogger("kasa").addHandler(logging.NullHandler())
logging.getLogger("kasa").propagate = False


class Plug:
    def __init__(self, options: PowerOptions) -> None:
        address = resolve(options.host)
        self._timeout = options.timeout
        self._lock_name = f"{address}:{options.port}"
        self._loop = asyncio.new_event_loop()
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self._loop.close)
            with plug_lock(self._lock_name, self._timeout):
                self._device, route = self._run(connect(options, address))
            cleanup.callback(lambda: self._run(self._disconnect()))
            self._outlet = _choose_outlet(self._device, options)
            self._cleanup = cleanup.pop_all()
        self._is_tapo = route.family == TAPO
        self._dialect = (
            TapoDialect(self._outlet) if self._is_tapo else KasaDialect(self._device, self._outlet, route.transport)
        )
        self.has_meter = self._dialect.meter is not None
        self._used = time.monotonic()
        self.name = f"plug {options.host}" + (f" (outlet {self._outlet.alias})" if self._device.children else "")
        self.pinned = replace(options, host=address, transport=route.transport, outlet=self._outlet.device_id)

    def close(self) -> None:
        self._cleanup.close()

    def is_on(self) -> bool:
        return self._request(self._dialect.is_on)

    def read(self) -> Reading:
        info, is_on = self._device.device_info, self.is_on()
        meter, meter_fault = self._meter()
        return Reading(
            is_on=is_on,
            model=self._device.model,
            firmware=f"{info.firmware_version} {info.firmware_build or ''}".strip(),
            transport=self.pinned.transport,
            outlet=OutletName(self._outlet.alias or "", self._outlet.device_id),
            meter=meter,
            meter_fault=meter_fault,
        )

    def cautions(self) -> list[str]:
        found = check_tapo_settings(self.name, self._device, self._outlet) if self._is_tapo else []
        with contextlib.suppress(RigError):  # Not every plug has a timer.
            timer = self._request(self._dialect.countdown, tries=2)
            if timer and timer.remaining and not timer.switches_on:
                found.append(
                    f"The {self.name} has a timer that switches it off in {timer.remaining} s, which would cut the "
                    "power unplanned. Stop the timer in its app."
                )
        _, meter_fault = self._meter()
        if meter_fault:
            found.append(meter_fault)
        return found

    def send(self, on: bool) -> None:
        self._request(lambda: self._dialect.switch(on))

    def send_off_now(self) -> None:
        # A cut cannot wait for the plug's lock.
        self._run(self._try(lambda: self._dialect.switch(False), min(self._timeout, SHORT_TIMEOUT_SECONDS)))

    def arm(self, seconds: int) -> bool:
        async def start() -> bool:
            old = await self._dialect.countdown()
            if old and old.remaining and not old.switches_on:
                return False  # The owner's own off timer is not ours to remove.
            if old and old.remaining and abs(old.remaining - seconds) <= COUNTDOWN_SLACK_SECONDS:
                return True
            await self._dialect.start_countdown(seconds, old)
            new = await self._dialect.countdown()
            return bool(new and new.switches_on and new.remaining)

        try:
            with plug_lock(self._lock_name, SHORT_TIMEOUT_SECONDS):
                return self._run(self._try(start, min(self._timeout, ARMING_SECONDS)))
        except RigError:
            return False

    def disarm(self) -> None:
        async def stop() -> None:
            rule = await self._dialect.countdown()
            if rule and rule.switches_on:
                await self._dialect.stop_countdown(rule)

        with contextlib.suppress(RigError):
            self._request(stop, tries=2)

    def _meter(self) -> tuple[Meter | None, str | None]:
        """The meter's values or its fault, which is not raised because it must not hide the relay's state."""
        energy = self._dialect.meter
        if energy is None:
            return None, None
        try:
            status = self._request(energy.get_status, tries=2)
        except RigError as error:
            return None, f"The meter of the {self.name} failed: {describe(error.__cause__ or error)}. {METER_ADVICE}"
        if status.power is None:
            return None, f"The meter of the {self.name} gave no power. {METER_ADVICE}"
        kwh = status["energy"] if status.total is None else status.total
        return Meter(status.power, status.voltage, status.current, kwh), None

    def _request(self, request: Callable[[], Awaitable[T]], tries: int = TRIES) -> T:
        with plug_lock(self._lock_name, self._timeout):
            for _ in range(tries - 1):
                with contextlib.suppress(RigError):
                    return self._run(self._try(request, self._timeout))
            return self._run(self._try(request, self._timeout))

    async def _try(self, request: Callable[[], Awaitable[T]], seconds: float) -> T:
        if time.monotonic() - self._used > STALE_SECONDS:
            await self._disconnect()
        # The loop stands still between requests. One turn of it shows whether the plug has hung up since.
        await asyncio.sleep(0)
        try:
            async with asyncio.timeout(seconds):
                return await request()
        except Exception as error:  # A reply of an unexpected shape is the plug's fault as well.
            if not isinstance(error, kasa.DeviceError):
                await self._disconnect()
            raise RigError(f"The {self.name} failed: {describe(error)}. Check its power and its network.") from error
        finally:
            self._used = time.monotonic()

    async def _disconnect(self) -> None:
        """Drop the connection. The next request connects and logs in afresh."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._device.disconnect(), SHORT_TIMEOUT_SECONDS)

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        task = self._loop.create_task(work)
        try:
            return self._loop.run_until_complete(task)
        finally:
            # After Ctrl-C a request left behind could still switch off, during the very call that switches on.
            if task.cancel():
                self._loop.run_until_complete(asyncio.wait([task]))


def _choose_outlet(device: kasa.Device, options: PowerOptions) -> kasa.Device:
    if device.device_type not in SWITCHES:
        raise InputError(f"The device {options.host} ({device.model}) is not a plug or a strip. Check the host.")
    outlets = list(device.children) or [device]
    listing = ", ".join(f"{outlet.alias!r} (id {outlet.device_id})" for outlet in outlets)
    if options.outlet is None:
        if device.children or device.device_type is kasa.DeviceType.Strip:
            raise InputError(f"The plug {options.host} is a strip. Set outlet to one of: {listing}.")
        return device
    wanted = options.outlet.casefold()
    # A Kasa strip's ids are MAC_ID in python-kasa, and bare ID in other tools.
    by_id = [
        each for each in outlets if wanted in (each.device_id.casefold(), each.device_id.casefold().split("_")[-1])
    ]
    matches = by_id or [each for each in outlets if (each.alias or "").casefold() == wanted]
    if not matches:
        raise InputError(f"The plug {options.host} has no outlet {options.outlet!r}. Use one of: {listing}.")
    if len(matches) > 1:
        raise InputError(f"The plug {options.host} has several outlets named {options.outlet!r}. Use an id: {listing}.")
    return matches[0]
