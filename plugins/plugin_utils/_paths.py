"""Where the collection keeps its data files, in a clone or installed."""

from __future__ import annotations

from pathlib import Path

FILES = Path(__file__).resolve().parents[2] / "files"
EXAMPLES = FILES.with_name("examples")
