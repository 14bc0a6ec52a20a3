"""Reads and writes a FAT partition of a disk's file, without root."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ...module_utils._errors import RigError
from ...module_utils._programs import ProgramResult, ProgramTimeoutError, run_program
from .partitions import Partition


@dataclass(frozen=True)
class Fat:
    disk: Path
    partition: Partition

    def read(self, name: str) -> bytes | None:
        """Returns a file's content, or None if the file is missing or its chain of clusters is broken."""
        # A name from the guest must not pass for a pattern.
        if not name or any(character in name for character in "*?[\0"):
            return None
        done = self._mcopy(f"::/{name}", "-")
        return None if done.returncode else done.stdout_bytes

    def has(self, name: str) -> bool:
        return self.read(name) is not None

    def write(self, name: str, content: bytes) -> None:
        done = self._mcopy("-o", "-", f"::/{name}", content=content)
        if done.returncode:
            raise RigError(f"{name} cannot be written to the image's FAT partition: {done.stderr.strip()}")

    def _mcopy(self, *arguments: str, content: bytes = b"") -> ProgramResult:
        """A damaged filesystem can make mcopy hang, so a timeout counts as a failed copy."""
        volume = f"{self.disk}@@{self.partition.start}"
        try:
            return run_program("mcopy", "-i", volume, *arguments, stdin=content, env={"MTOOLS_SKIP_CHECK": "1"})
        except ProgramTimeoutError as error:
            return ProgramResult(1, b"", str(error))
