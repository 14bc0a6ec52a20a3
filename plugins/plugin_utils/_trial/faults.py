"""What interrupts a trial. A fault is armed, injected at its moment, confirmed, and undone when its block ends."""

from __future__ import annotations

import math
import random
import shlex
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import ClassVar

from ...module_utils._errors import RigError
from .._device.shell import UnreachableError
from .._device.ssh import NoRootError, Stream
from .._paths import FILES
from .._records.kinds import CutFields
from .._settings.design import Design
from .cut import NoCutError, RunningUpdate
from .recovery import Recovery
from .state import ExperimentState
from .verdict import outcome

_ANSWER_SECONDS = 600


class Fault(ABC):
    #: Whether the device's processes end with it.
    stops_device: ClassVar[bool]

    def __init__(self, design: Design, state: ExperimentState, trial: int, recovery: Recovery) -> None:
        self._design, self._state, self._trial = design, state, trial
        self._recovery, self._watch = recovery, recovery.watch

    @abstractmethod
    def armed(self) -> AbstractContextManager[None]:
        """However the block ends, the fault is undone."""

    def prepare_switch(self) -> None:
        """Called shortly before the moment."""
        return

    @abstractmethod
    def inject(self) -> float:
        """Returns the moment at which it took effect."""

    @abstractmethod
    def confirm(self, update: RunningUpdate, moment: float) -> None:
        """Lets it last for its time, and raises an error if it did not happen."""

    @abstractmethod
    def follow(self, boot_id: str, moment: float, cut: CutFields) -> None:
        """Sees the device through its recovery."""


class PowerCut(Fault):
    stops_device = True

    @contextmanager
    def armed(self) -> Iterator[None]:
        with self._watch.plug.outage() as self._outage:
            yield

    def prepare_switch(self) -> None:
        self._outage.ready()

    def inject(self) -> float:
        return self._outage.confirm(self._outage.cut())

    def confirm(self, update: RunningUpdate, moment: float) -> None:
        self._watch.keep_power_off(moment)

    def follow(self, boot_id: str, moment: float, cut: CutFields) -> None:
        self._recovery.after_cut(boot_id, moment)


class PowerCutTwice(PowerCut):
    """Cuts again during the boot. On a hardened device, two trials of three cut during the self-repair instead."""

    def follow(self, boot_id: str, moment: float, cut: CutFields) -> None:
        state, began = self._state, time.monotonic()
        share = random.Random(f"{self._design.seed} {self._trial}").random()
        aims_at_repair = state.common["conditions"].get("hardened") and self._trial % 3
        self._recovery.tell("waiting to cut again")
        with self.armed():
            if not aims_at_repair:
                time.sleep((0.05 + 0.65 * share) * state.boot_seconds)
                seen = self._watch.link.boot_id(1)
                during = "start" if seen else "boot"
            else:
                seen = self._watch.wait(boot_id, is_fresh=True)
                during = self._wait_in_repair(share * state.timeline.duration) if seen else ""
            if during:
                again = self.inject()
                self._watch.keep_power_off(again)
                cut["second"] = {"during": during, "seconds": round(again - began, 1)}
        super().follow(seen if seen and during else boot_id, moment, cut)
        # What the first cut did by itself counts against the device.
        if not during and outcome(self._recovery.evidence) == "clean":
            raise NoCutError("The device did not answer in time for the second cut.")

    def _wait_in_repair(self, seconds: float) -> str:
        """Returns what the device is doing by then; nothing if it cannot be asked."""
        try:
            with self._recovery.device.follow_self_repair() as stream:
                deadline = time.monotonic() + _ANSWER_SECONDS
                while line := stream.next_line(deadline):
                    if line.text == "healing":
                        deadline = line.time + seconds
                return "start" if stream.has_ended else "self_repair"
        except (NoRootError, UnreachableError):
            return ""


class ScriptedFault(Fault):
    """A script of files/faults waits on the device for its order, and undoes its work when its input ends."""

    stops_device = False
    _SCRIPT: ClassVar[str]
    #: Its answer once it has struck.
    _DONE: ClassVar[str]

    @contextmanager
    def armed(self) -> Iterator[None]:
        script = (FILES / "faults" / self._SCRIPT).read_text(encoding="utf-8")
        self._stream: Stream = self._watch.link.start(
            shlex.join(["sh", "-c", script, "fault", *self._arguments()]), None
        )
        with self._stream:
            try:
                yield
            finally:
                self._stream.hang_up()
                with suppress(UnreachableError):
                    self._await_answer("")

    def inject(self) -> float:
        self._stream.send(b"now\n")
        return self._await_answer(self._DONE)

    def follow(self, boot_id: str, moment: float, cut: CutFields) -> None:
        self._recovery.after_interruption(boot_id, moment)

    def _arguments(self) -> list[str]:
        return []

    def _await_answer(self, wanted: str) -> float:
        """Waits for a line, or with none for the script's end."""
        deadline, said = time.monotonic() + _ANSWER_SECONDS, "it gave no reason"
        while line := self._stream.next_line(deadline):
            if wanted and line.text.startswith(wanted):
                self._said = line.text.removeprefix(wanted).strip()
                return line.time
            if line.text == "over":
                raise NoCutError("The update ended before the planned moment.")
            said = line.text or said
        if wanted or not self._stream.has_ended:
            raise RigError(f"The fault {self._design.fault} could not be made or undone: {said}")
        return time.monotonic()


class Kill(ScriptedFault):
    """Kills the updater and all that it started."""

    _SCRIPT, _DONE = "kill.sh", "killed"

    def confirm(self, update: RunningUpdate, moment: float) -> None:
        update.drain(math.inf)
        if update.has_succeeded:
            raise NoCutError("The update ended before it was killed.")


class DiskFull(ScriptedFault):
    """Fills the root until the update has ended. If that touches boot files, even trials fill their partition."""

    _SCRIPT, _DONE = "disk_full.sh", "filled"

    def confirm(self, update: RunningUpdate, moment: float) -> None:
        update.drain(math.inf)

    def follow(self, boot_id: str, moment: float, cut: CutFields) -> None:
        cut["filled"] = self._said
        super().follow(boot_id, moment, cut)

    def _arguments(self) -> list[str]:
        at_boot = self._state.common["conditions"].get("touches_boot") and self._trial % 2 == 0
        folders = ["/boot/firmware", "/boot"] if at_boot else []
        return [f"{self._recovery.update_seconds + _ANSWER_SECONDS:.0f}", *folders, "/var/lib"]


FAULTS: dict[str, type[Fault]] = {"power": PowerCut, "power_twice": PowerCutTwice, "kill": Kill, "disk_full": DiskFull}
