"""Reads a plug's meter while a benchmark runs."""

from __future__ import annotations

import statistics
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...module_utils._errors import EdgelabError
from ...module_utils._power.options import PowerOptions
from ...module_utils._power.supply import Supply

# A plug's meter changes no faster.
_POLL_SECONDS = 1.0


@dataclass
class Draw:
    readings: list[float] = field(default_factory=list)
    fault: str | None = None
    plug: dict[str, str] = field(default_factory=dict)

    @property
    def watts(self) -> float | None:
        return statistics.fmean(self.readings) if self.readings and not self.fault else None


@contextmanager
def metering(power: PowerOptions | None) -> Iterator[Draw]:
    """With no plug or no meter there are neither readings nor a fault."""
    draw, done = Draw(), threading.Event()
    reader = threading.Thread(target=_read, args=(power, draw, done), daemon=True)
    reader.start()
    try:
        yield draw
    finally:
        done.set()
        reader.join()


def _read(power: PowerOptions | None, draw: Draw, done: threading.Event) -> None:
    if power is None:
        return
    try:
        with Supply(power) as supply:
            # The first reading waits, since at the start the meter still shows the idle device.
            while not (done.wait(_POLL_SECONDS) and draw.readings):
                reading = supply.read()
                if reading.meter is None or reading.meter.watts is None:
                    return
                draw.readings.append(reading.meter.watts)
                draw.plug = {"model": reading.model, "firmware": reading.firmware}
    except EdgelabError as error:
        draw.fault = str(error)
