"""Shows that a long step has not hung."""

from __future__ import annotations

import ctypes
import mmap
import threading
import time
from collections.abc import Callable
from typing import Self

#: With its look once a second, and the callback's turn after an action's, no silence reaches half a minute.
SILENCE_SECONDS = 25.0
#: When anything was last printed. Ansible's workers are forks, and so share this memory.
_last_output = ctypes.c_double.from_buffer(mmap.mmap(-1, ctypes.sizeof(ctypes.c_double)))
_last_output.value = time.monotonic()


def note_output() -> None:
    _last_output.value = time.monotonic()


def still_running(step: str, since: float) -> str:
    minutes, seconds = divmod(round(time.monotonic() - since), 60)
    # A trial's line ends with a forecast, which would be out of date.
    return f"still running after {minutes}:{seconds:02}: {step.partition(' (')[0]}"


def break_silences(speak: Callable[[], None]) -> None:
    """For as long as this process lives, speaks up when no action has, as during one of Ansible's own modules."""

    def listen() -> None:
        while True:
            time.sleep(min(1, SILENCE_SECONDS))
            if time.monotonic() - _last_output.value >= 1.1 * SILENCE_SECONDS:
                note_output()
                speak()

    threading.Thread(target=listen, daemon=True).start()


class Heartbeat:
    """Inside its `with` block, names the running step whenever its action has printed nothing for a while."""

    def __init__(self, step: str, say: Callable[[str], None]) -> None:
        self._say = say
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self.start_step(step)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_over.set()
        self._thread.join()

    def start_step(self, step: str) -> None:
        self._step = step
        self._step_began = self._last_heard = time.monotonic()

    def _beat(self) -> None:
        while not self._is_over.wait(min(1, SILENCE_SECONDS)):
            if time.monotonic() - self._last_heard >= SILENCE_SECONDS:
                self._last_heard = time.monotonic()
                self._say(still_running(self._step, self._step_began))
