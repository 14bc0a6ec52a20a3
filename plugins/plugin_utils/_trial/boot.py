"""Confirms a cut, and watches the device come back."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...module_utils._errors import RigError
from ...module_utils._power.supply import Supply
from .._device.ssh import Link
from .._updaters.lines import Finding
from .console import Transcript

#: A power supply keeps its device alive for a moment after the relay opens.
HOLD_UP_SECONDS = 1.0
_SECONDS_FOR_A_LONGER_PROBE = 40


class WrongPlugError(RigError):
    def __init__(self, evidence: str) -> None:
        super().__init__(
            f"The device {evidence}, so that outlet does not feed it; whatever it does feed has power again. "
            "Correct testbed_power or the wiring, and look for a second supply such as PoE or a battery."
        )


class Boot(NamedTuple):
    attempts: int
    #: From power on, or from the order to reboot, until the first login. None when there was none.
    seconds: float | None
    boot_id: str | None
    #: What the console showed of the attempts that failed.
    symptoms: Sequence[Finding] = ()


@dataclass
class BootWatch:
    link: Link
    #: None for a fault that needs no plug, on a device that has none.
    supply: Supply | None
    off_seconds: float
    attempts: int
    timeout: float
    #: How long one probe waits for SSH to answer. Short probes time a boot more finely.
    probe_seconds: int
    tell: Callable[[str], None]
    console: Transcript | None = None

    @property
    def plug(self) -> Supply:
        if self.supply is None:
            raise RigError("The device has no plug. Name the one that feeds it in testbed_power.")
        return self.supply

    @property
    def console_length(self) -> int:
        return self.console.length if self.console else 0

    def switch_on(self) -> None:
        if self.supply:
            self.supply.switch(True)

    def keep_power_off(self, cut_at: float) -> None:
        """Keeps the power off for its time, and makes sure that the device agrees with the plug that it is."""
        time.sleep(max(0, cut_at + HOLD_UP_SECONDS - time.monotonic()))
        if self.link.answers(self.probe_seconds):
            raise WrongPlugError("still answered while its plug was off")
        time.sleep(max(0, cut_at + self.off_seconds - time.monotonic()))

    def watch(
        self,
        old_boot_id: str | None,
        *,
        after_cut: bool,
        on_cycle: Callable[[], None] = lambda: None,
        console_from: int | None = None,
    ) -> Boot:
        """Waits for a login under a new boot id, with a power cycle before each further attempt.

        For a device that has fallen silent, `console_from` is the console's length when it last answered.
        """
        symptoms: list[Finding] = []
        started = time.monotonic()
        for attempt in range(1, self.attempts + 1):
            if attempt > 1:
                self.tell(f"no answer after {time.monotonic() - started:.0f} s; power cycle for boot attempt {attempt}")
                on_cycle()
                with self.plug.outage() as outage:
                    self.keep_power_off(outage.confirm(outage.cut()))
            started = time.monotonic()
            start = self.console_length if attempt > 1 or console_from is None else console_from
            is_fresh = after_cut or attempt > 1
            boot_id = self.wait(old_boot_id, is_fresh=is_fresh, is_hopeless=self._console_check(start))
            if boot_id := boot_id or self._probe_once_more(old_boot_id, is_fresh):
                return Boot(attempt, time.monotonic() - started, boot_id, symptoms)
            symptoms += [self.console.diagnose(start)] if self.console else []
        return Boot(self.attempts, None, None, symptoms)

    def _console_check(self, start: int) -> Callable[[], bool]:
        """Returns a function that shows a failed boot once, and says whether waiting for it is of no use.

        A watchdog may yet save a device that hangs, so only a guest that has halted is given up.
        """
        is_shown = False

        def is_hopeless() -> bool:
            nonlocal is_shown
            if self.console and not is_shown and (cause := self.console.dead_end(start)):
                is_shown = True
                self.tell(f"{cause}; waiting up to {self.timeout:.0f} s for the device to restart by itself")
            return bool(self.console and self.console.has_halted(start))

        return is_hopeless

    def _probe_once_more(self, old_boot_id: str | None, is_fresh: bool) -> str | None:
        """Probes SSH once more.

        Silence counts against a device only between two answers of its plug, which shares its network.
        """
        self._require_plug()
        boot_id = replace(self, timeout=0).wait(old_boot_id, is_fresh=is_fresh)
        if boot_id is None:
            self._require_plug()
        return boot_id

    def _require_plug(self) -> None:
        if self.supply is None:
            return
        started = time.monotonic()
        if not self.supply.is_on():
            raise RigError("The plug is off although it was switched on. Look for a schedule or timer in its app.")
        if time.monotonic() - started > self.supply.options.timeout:
            raise RigError("The plug was as silent as the device for a while, so the network is at fault. Check it.")

    def wait(
        self,
        old_boot_id: str | None = None,
        *,
        is_fresh: bool = False,
        is_reimaged: bool = False,
        is_hopeless: Callable[[], bool] = lambda: False,
    ) -> str | None:
        """Waits for a login under a new boot id. A new host key is trusted only after an imaging."""
        started = time.monotonic()
        deadline = started + self.timeout
        while True:
            probed_at = time.monotonic()
            # Probes grow longer, and the last takes its time, so that a slow login is not taken for a dead device.
            seconds = self.probe_seconds + int(probed_at - started) // _SECONDS_FOR_A_LONGER_PROBE
            boot_id = self.link.boot_id(seconds if probed_at < deadline else None)
            if not boot_id and is_reimaged and (fingerprint := self.link.adopt_host_key()):
                self.tell(f"the restore has changed its host key; now trusting {fingerprint}")
                boot_id = self.link.boot_id()
            if boot_id and boot_id != old_boot_id:
                return boot_id
            if boot_id and is_fresh:
                raise WrongPlugError("did not restart when its plug was switched off and on")
            if probed_at >= deadline or is_hopeless():
                return None
            # From 9.8, OpenSSH shuts out an address whose logins fail more often than every five seconds.
            time.sleep(max(0, probed_at + (5 if self.link.was_refused else 0.5) - time.monotonic()))
