"""Keeps what a device prints on its serial console, and reads from it why a boot failed."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils._errors import InputError, RigError
from .._boot_symptoms import console_lines, describe_dead_end, find_symptom
from .._updaters.lines import Finding

_KERNEL = r"Linux version \d|Booting Linux|Starting kernel|^\[ *\d+\.\d+\] |systemd\[1\]|\[  OK  \]"
#: The lab's own notes of a guest that is not running.
_LAB_IS_OFF = ("[lab] halted", "[lab] no boot: ")


@dataclass
class Transcript:
    path: Path
    #: Why the console cannot be read at this moment.
    fault: str | None = None

    @property
    def length(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def _lines(self, start: int) -> list[str]:
        with self.path.open("rb") as file:
            file.seek(start)
            # After an orderly reboot, what the old system said on its way down is no sign of the new one.
            return console_lines(re.split(rb"reboot: Restarting system.*", file.read())[-1])

    def dead_end(self, start: int) -> str | None:
        """Says why the boot after this length can go no further by itself, if the transcript shows that."""
        lines = self._lines(start)
        cause, symptom = describe_dead_end(lines), find_symptom(lines)
        return f'{cause}: "{symptom.line}"; see {self.path}' if cause and symptom else None

    def has_halted(self, start: int) -> bool:
        return any(line.startswith(_LAB_IS_OFF) for line in self._lines(start)[-1:])

    def diagnose(self, start: int) -> Finding:
        """Says why a boot gave no login, from the transcript after this length."""
        lines = self._lines(start)
        if symptom := find_symptom(lines):
            return Finding(*symptom)
        if self.fault:
            return Finding("console_lost", self.fault)
        code = "boot_stalled" if any(re.search(_KERNEL, line) for line in lines) else "no_boot"
        return Finding(code, lines[-1] if lines else "the console showed nothing")


def open_console(address: str) -> Any:
    try:
        import serial
    except ImportError:
        raise InputError("testbed_console needs pyserial in the controller's Python: pip install pyserial") from None
    try:
        return serial.serial_for_url(address if address.startswith("/") else f"socket://{address}", 115200, timeout=0.1)
    except OSError as error:
        raise RigError(f"The console cannot be opened ({error}). Correct testbed_console, or remove it.") from None


@contextmanager
def recording(address: str | None, path: Path) -> Iterator[Transcript | None]:
    if address is None:
        yield None
        return
    path.touch()
    done, transcript = threading.Event(), Transcript(path)
    copier = threading.Thread(target=_copy, args=(address, transcript, done), daemon=True)
    copier.start()
    try:
        yield transcript
    finally:
        done.set()
        copier.join(10)


def _copy(address: str, transcript: Transcript, done: threading.Event) -> None:
    """Copies the console to its log.

    An adapter that draws its power from the device goes away at each cut, so keep opening it.
    """
    complaint = ""
    with transcript.path.open("ab", buffering=0) as log:
        while not done.is_set():
            try:
                with open_console(address) as port:
                    transcript.fault = None
                    while not done.is_set():
                        log.write(port.read(4096))
            except (OSError, RigError) as error:
                transcript.fault = str(error)
                if complaint != (complaint := f"\n[console lost: {error}]\n"):
                    log.write(complaint.encode())
                done.wait(0.5)
