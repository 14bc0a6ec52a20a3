"""Runs the filesystem tools that a sweep needs."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._errors import RigError
from ...module_utils._programs import ProgramResult, run_program


def run_tool(*argv: str | Path, stdin: str = "") -> ProgramResult:
    return run_program(*argv, stdin=stdin, timeout=3600, env={"LC_ALL": "C.UTF-8", "MTOOLS_SKIP_CHECK": "1"})


def run_tool_or_fail(*argv: str | Path) -> None:
    if (result := run_tool(*argv)).returncode:
        raise RigError(f"{argv[0]} failed: {result.stderr.strip()[-300:]}. Check the free space in TMPDIR.")
