"""Keeps a guest's snapshot at its baseline, for as long as its image and its package sources stay the same."""

from __future__ import annotations

import asyncio
import json
import tempfile
from http.client import HTTPException
from pathlib import Path

from ...module_utils._errors import RigError
from .._paths import cache_key
from . import proxy
from .cache import Cache
from .host import run
from .image import Image

#: The folders of an entry: the snapshot, what the proxy has served, and the controller's own notes.
START, CAPTURED, NOTES = "start", "captured", "notes"
_COPY_SECONDS = 1800


class KeptBaseline:
    """An image has one, with the settings of its last run. `settings` is the controller's digest of those."""

    def __init__(self, cache: Cache, image: Image, sources: Path) -> None:
        self._cache, self._image, self._sources = cache, image, sources
        self._name = f"{image.folder.parent.name}-baseline"
        self._addresses = sources / "releases.json"

    async def find(self, settings: str) -> Path | None:
        """A Release file has the checksum of all that its source offers, so only those files are fetched."""
        if not self._addresses.exists():
            return None
        with tempfile.TemporaryDirectory() as folder:
            try:
                for address in json.loads(self._addresses.read_bytes()):
                    upstream, file = proxy.upstream_of(self._sources, address), proxy.file_for(Path(folder), address)
                    await asyncio.to_thread(proxy.fetch, str(upstream), file, lambda _: None, lambda _: None)
            except (OSError, HTTPException, ValueError):
                return None
            return self._cache.find(self._name, self._key(settings, sorted(Path(folder).iterdir())))

    async def keep(self, settings: str, start: Path, captured: Path, notes: Path) -> None:
        async def build(out: Path) -> None:
            for name, folder in {START: start, CAPTURED: captured, NOTES: notes}.items():
                await copy_folder(folder, out / name)

        marks = sorted(captured.glob(f"*{proxy.RELEASE_ADDRESS}"))
        if marks:
            await self._cache.entry(self._name, self._key(settings, [mark.with_suffix("") for mark in marks]), build)
            self._addresses.write_text(json.dumps([mark.read_text() for mark in marks]))

    def _key(self, settings: str, releases: list[Path]) -> str:
        return cache_key(releases, self._image.identity, settings)


async def copy_folder(source: Path, target: Path) -> None:
    copy = await run("cp", "-aT", "--reflink=auto", source, target, timeout=_COPY_SECONDS)
    if copy.returncode:
        raise RigError(f"{source} cannot be copied to {target}: {copy.stdout}")
