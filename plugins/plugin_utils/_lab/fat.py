"""Reads and writes a FAT partition of a disk's file, without root."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._errors import RigError
from .partitions import Partition


@dataclass(frozen=True)
class Fat:
    disk: Path
    partition: Partition

    def read(self, name: str) -> bytes | None:
        """None for a file that is missing, or whose chain of clusters is broken."""
        # A name from the guest must not pass for a pattern.
        if not name or any(sign in name for sign in "*?[\0"):
            return None
        done = self._mtools("mcopy", f"::/{name}", "-")
        return None if done.returncode else done.stdout

    def has(self, name: str) -> bool:
        return self.read(name) is not None

    def write(self, name: str, content: bytes) -> None:
        done = self._mtools("mcopy", "-o", "-", f"::/{name}", content=content)
        if done.returncode:
            raise RigError(f"{name} cannot be written to the image's FAT partition: {done.stderr.decode().strip()}")

    def _mtools(self, tool: str, *arguments: str, content: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [tool, "-i", f"{self.disk}@@{self.partition.start}", *arguments]
        env = {**os.environ, "MTOOLS_SKIP_CHECK": "1"}
        try:
            return subprocess.run(command, input=content, capture_output=True, env=env, timeout=60, check=False)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, b"", b"mtools did not end")
