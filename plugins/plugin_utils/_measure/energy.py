"""Reads a plug's meter while a benchmark runs."""

from __future__ import annotations

import math
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._errors import EdgelabError, RigError
from ...module_utils._power.options import PowerOptions
from ...module_utils._power.supply import Supply
from .._records.kinds import PlugFields

# A plug's meter changes no faster.
_POLL_SECONDS = 1.0
# One reading covers at most this long, however late it arrives.
_SPAN_SECONDS = 5.0
_MIN_COVERAGE = 0.8


class Poll(NamedTuple):
    time: float
    #: None if it failed.
    watts: float | None


@dataclass
class PowerDraw:
    """The power drawn during one call. Times are on the monotonic clock."""

    started: float
    ended: float = math.inf
    polls: list[Poll] = field(default_factory=list)
    fault: str | None = None
    plug: PlugFields = field(default_factory=PlugFields)

    @property
    def coverage(self) -> float:
        """The share of the polled time that has readings. A reading covers the time since the previous poll."""
        covered, previous = 0.0, self.started
        for poll in self.polls:
            until = min(poll.time, self.ended)
            if poll.watts is not None:
                covered += min(until - previous, _SPAN_SECONDS)
            previous = until
        return round(covered / (previous - self.started), 3) if covered else 0.0

    @property
    def watts(self) -> float | None:
        if self.coverage < _MIN_COVERAGE:
            return None
        return statistics.fmean(poll.watts for poll in self.polls if poll.watts is not None)

    @property
    def reason(self) -> str | None:
        """Why the figure is missing, or rests on part of the time."""
        if self.watts == 0:
            return "the meter read 0 W"
        if not self.polls or self.coverage == 1:
            return self.fault
        cause = self.fault or "The plug was slow to answer. Check its Wi-Fi."
        return f"The meter was read for {math.floor(self.coverage * 100)}% of a sample's time. {cause}"


@contextmanager
def metering(power: PowerOptions | None) -> Iterator[PowerDraw]:
    """Polls the plug's meter while the block runs. With no plug or no meter there are neither polls nor a fault."""
    draw, done = PowerDraw(time.monotonic()), threading.Event()
    reader = threading.Thread(target=_poll_meter, args=(power, draw, done), daemon=True)
    reader.start()
    try:
        yield draw
    finally:
        draw.ended = time.monotonic()
        done.set()
        reader.join()


def _poll_meter(power: PowerOptions | None, draw: PowerDraw, done: threading.Event) -> None:
    if power is None:
        return
    try:
        with Supply(power) as supply:
            # The first poll waits, since at the start the meter still shows the idle device.
            while supply.has_meter and not (done.wait(_POLL_SECONDS) and draw.polls):
                watts = _read(supply, draw)
                draw.polls.append(Poll(time.monotonic(), watts))
    except EdgelabError as error:
        draw.fault = str(error)


def _read(supply: Supply, draw: PowerDraw) -> float | None:
    try:
        reading = supply.read()
    except RigError as error:
        draw.fault = str(error)
        return None
    draw.plug = {"model": reading.model, "firmware": reading.firmware}
    draw.fault = reading.meter_fault or draw.fault
    return reading.meter.watts if reading.meter else None
