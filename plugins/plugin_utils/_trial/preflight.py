"""Checks one device's part of a site, and with consent proves its wiring."""

from __future__ import annotations

import io
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from ...module_utils._errors import EdgelabError, InputError, RigError
from ...module_utils._power.supply import Supply
from .._device.ssh import Link
from .._paths import cache_key, cache_root
from .._settings.bench import Bench
from .._settings.design import Design
from .._text import count_of
from .._updaters.lines import after
from . import checks
from .boot import BootWatch
from .console import open_console
from .device import Expectations, TrialDevice

_BOOT_SECONDS = 300
# A plug's meter takes some seconds to follow a change.
_METER_SECONDS = 8
_LEAST_RISE = 0.3
_LOAD = 'for _ in $(seq "$(nproc)"); do timeout {0} sh -c "while :; do :; done" & done; wait'


@dataclass
class Preflight:
    bench: Bench
    design: Design
    link: Link
    #: In check mode nothing is downloaded, loaded or switched.
    check_mode: bool
    passed: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @property
    def log(self) -> Path:
        """All that the device's tools said in its latest preflight, which has no results folder."""
        name = f"{quote(self.bench.host, safe='')[:100]}-{cache_key([], self.bench.site, self.bench.host)[:8]}.log"
        return cache_root() / "preflight" / name

    def run(self, tell: Callable[[str], None]) -> None:
        """Goes on past a failure wherever the next check does not depend on it."""
        supply = None
        tell("checking its plug and its login")
        with ExitStack() as stack:
            goes_without_plug = not self.design.needs_plug and self.bench.power is None
            if not goes_without_plug:
                with self._checking("plug"):
                    supply = self._plug(stack)
            if self.bench.console:
                with self._checking("console"):
                    open_console(self.bench.console).close()
                    self.passed.append("console")
            self.log.parent.mkdir(parents=True, exist_ok=True)
            log = stack.enter_context(self.log.open("w", encoding="utf-8", buffering=1))
            device = TrialDevice(self.link, "", Expectations(has_update=self.design.during == "update"), log)
            with self._checking("device"):
                checks.require_login(self.link, supply.read().is_on if supply else None)
                distro, identity = checks.identify(device, self.bench)
                self.passed += ["SSH", "sudo", f"{identity.os_name} as {distro}"]
                for caution in checks.require_no_obstacle(device, supply):
                    tell(f"warning: {caution}")
                # Without its outlet, the device may be another run's.
                if (supply or goes_without_plug) and device.expected.has_update and not self.check_mode:
                    tell("fetching the update")
                    self._update(device)
            if self.check_mode:
                self.passed.append("update and wiring not checked (check mode)")
            elif not self.bench.allows_power_cut:
                self.passed.append("wiring not checked (no testbed_allow_power_cut)")
            elif supply and not self.failures:
                with self._checking("wiring"):
                    tell("checking its wiring")
                    self._follow_load(supply)
                    self._cycle(device, supply, tell)

    @contextmanager
    def _checking(self, part: str) -> Iterator[None]:
        try:
            yield
        except EdgelabError as error:
            self.failures.append(f"[{part}] {error}")

    def _plug(self, stack: ExitStack) -> Supply:
        supply = stack.enter_context(Supply(self.bench.require_plug()))
        reading = supply.read()
        self.passed.append("power commands" if supply.options.commands else f"{reading.model} {reading.outlet.alias!r}")
        checks.claim_outlet(supply, self.bench)
        return supply

    def _update(self, device: TrialDevice) -> None:
        """Fetches the update, which alone shows that it is there, that it fits, and that it can be rewound."""
        if device.has_frozen():
            self.passed.append("update not checked (an unfinished run has frozen one)")
            return
        device.mark_disposable()
        try:
            pending = after("pending", checks.stage(device, self.bench))
        finally:
            device.discard_frozen()
        self.passed += [f"{count_of(len(pending), 'package')} pending", "free space"]

    def _follow_load(self, supply: Supply) -> None:
        """Comes first, so that a wrong outlet is found without switching off whatever it does feed."""
        if (meter := supply.read().meter) is None or meter.watts is None:
            return
        idle = _watts(supply)
        with self.link.start(_LOAD.format(_METER_SECONDS + 1), io.BytesIO()):
            loaded = _watts(supply)
        if loaded - idle < max(_LEAST_RISE, idle / 20):
            raise InputError(
                f"The meter did not follow a load on the device ({idle:.1f} W, then {loaded:.1f} W), so nothing was "
                "switched. Check that this outlet feeds it alone, and that it is otherwise idle."
            )
        self.passed.append(f"meter {idle:.1f} to {loaded:.1f} W")

    def _cycle(self, device: TrialDevice, supply: Supply, tell: Callable[[str], None]) -> None:
        boot_id, timeout = checks.require_login(self.link, True), self.design.boot_timeout or _BOOT_SECONDS
        watch = BootWatch(self.link, supply, supply.options.off_seconds, 1, timeout, 5, tell)
        tell(f"switching it off for {supply.options.off_seconds:g} s, and waiting for it to come back")
        device.shell("sync")
        with supply.outage() as outage:
            outage.ready()
            watch.keep_power_off(outage.confirm(outage.cut()))
        boot = watch.watch(boot_id, after_cut=True)
        if boot.boot_id is None:
            raise RigError(
                f"The device did not come back within {timeout:.0f} s of a power cycle ({self.link.complaint}). "
                "Check that it starts by itself when power returns, and keeps its address."
            )
        self.passed.append(f"back {boot.seconds:.0f} s after a power cycle")


def _watts(supply: Supply) -> float:
    """The median of the later readings."""
    readings = []
    for _ in range(8):
        time.sleep(_METER_SECONDS / 8)
        meter = supply.read().meter
        readings += [meter.watts] if meter and meter.watts is not None else []
    if not readings:
        raise RigError("The plug's meter stopped answering. Check the plug's network.")
    return statistics.median(readings[-3:])
