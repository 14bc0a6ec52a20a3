"""Where the collection keeps its data files, in a clone or installed, and its cache."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

import yaml

FILES = Path(__file__).resolve().parents[2] / "files"
EXAMPLES = FILES.with_name("examples")
ROLES = FILES.with_name("roles")


def collection_version() -> str:
    """A clone has it in galaxy.yml, and an installed collection in its manifest."""
    if (manifest := FILES.with_name("MANIFEST.json")).exists():
        return str(json.loads(manifest.read_bytes())["collection_info"]["version"])
    return str(yaml.safe_load(FILES.with_name("galaxy.yml").read_bytes())["version"])


def cache_root() -> Path:
    return _users_folder("XDG_CACHE_HOME", ".cache")


def state_root() -> Path:
    """For what must outlast a cleaning of the cache."""
    return _users_folder("XDG_STATE_HOME", ".local/state")


def _users_folder(variable: str, default: str) -> Path:
    configured = Path(os.environ.get(variable, ""))
    return (configured if configured.is_absolute() else Path.home() / default) / "edgelab-testbed"


def cache_key(sources: Iterable[Path], *facts: object) -> str:
    """Depends on the names and contents of the sources, but not on where they are installed."""
    digest = hashlib.sha256(repr(facts).encode())
    for source in sources:
        for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if file.is_file():
                digest.update(repr((str(file.relative_to(source.parent)), file.read_bytes())).encode())
    return digest.hexdigest()[:16]
