"""A device's power supply: read it, switch it, or cut it with a promise to restore it."""

from __future__ import annotations

import os
import time
from typing import Self

from . import relay
from .backend import Reading
from .factory import open_backend
from .options import PowerOptions
from .outage import Outage


class Supply:
    """Entering connects to a plug and makes an authenticated read. Not for use by two threads at once."""

    def __init__(self, options: PowerOptions) -> None:
        self.options = options

    def __enter__(self) -> Self:
        self._controller = os.getppid()
        self._backend = open_backend(self.options)
        return self

    def __exit__(self, *exception: object) -> None:
        self._backend.close()

    @property
    def pinned(self) -> PowerOptions:
        return self._backend.pinned

    @property
    def has_meter(self) -> bool:
        return self._backend.has_meter

    def cautions(self) -> list[str]:
        """Returns warnings about settings that would spoil a run. Each names the cause and the fix."""
        return self._backend.cautions()

    def read(self) -> Reading:
        return self._backend.read()

    def is_on(self) -> bool:
        return self._backend.is_on()

    def switch(self, on: bool) -> Reading:
        relay.switch(self._backend, on)
        return self.read()

    def outage(self) -> Outage:
        return Outage(self._backend, self._controller)

    def cycle(self) -> bool:
        """Switches off for `off_seconds`, then on. Returns whether the plug's countdown was armed meanwhile."""
        with self.outage() as outage:
            outage.ready()
            ends = outage.confirm(outage.cut()) + self.options.off_seconds
            time.sleep(max(0, ends - time.monotonic()))
            return outage.countdown
