"""Reads from a serial console's output why a boot gives no login."""

from __future__ import annotations

import re
from typing import NamedTuple

#: The first that matches holds.
_SYMPTOMS = {
    "kernel_panic": r"Kernel panic",
    "emergency_mode": r"[Ee]mergency [Mm]ode|[Ee]mergency [Ss]hell|root password for maintenance|\(initramfs\)",
    "booted_unreachable": r"login: *$|Reached target .*[Mm]ulti-[Uu]ser",
}
#: With these symptoms, a boot goes no further unless something resets the device.
_DEAD_ENDS = {"kernel_panic": "the kernel has panicked", "emergency_mode": "the boot has stopped in emergency mode"}
_MISSING_ROOT = r"Gave up waiting for root|ALERT! .* does not exist|VFS: (Unable to mount root|Cannot open root)"
_FAILURE = rf"{_MISSING_ROOT}|FAILED|DEPEND|TIME |UNEXPECTED INCONSISTENCY|Kernel panic"
_NOISE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P].*?(\a|\x1b\\)|.)|[\0\r\ufffd]")


class Symptom(NamedTuple):
    code: str
    #: The console's own line.
    line: str


def console_lines(output: bytes | bytearray) -> list[str]:
    """Returns the lines that have text, without colours."""
    lines = _NOISE.sub("", output.decode(errors="replace")).splitlines()
    return [line.strip()[:300] for line in lines if line.strip()]


def find_symptom(lines: list[str]) -> Symptom | None:
    for code, pattern in _SYMPTOMS.items():
        if said := next((line for line in lines if re.search(pattern, line)), None):
            return Symptom(code, said)
    return None


def describe_dead_end(lines: list[str]) -> str | None:
    """Says why this boot cannot succeed, or returns None while it still may."""
    symptom = find_symptom(lines)
    if symptom is None or symptom.code not in _DEAD_ENDS:
        return None
    is_root_missing = any(re.search(_MISSING_ROOT, line) for line in lines)
    return "the root filesystem was not found" if is_root_missing else _DEAD_ENDS[symptom.code]


def telling_lines(lines: list[str]) -> list[str]:
    """Returns the first lines that report a failure, and then the last lines."""
    failures = [line for line in lines if re.search(_FAILURE, line)]
    return list(dict.fromkeys([*failures[:5], *lines[-6:]]))
