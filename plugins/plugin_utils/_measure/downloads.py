"""Source archives, fetched once by the controller, so that no device needs the internet."""

from __future__ import annotations

import fcntl
import hashlib
import http.client
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils.urls import open_url

from ...module_utils._errors import InputError, RigError
from ...module_utils._programs import ProgramError, ProgramResult, run_program
from .._paths import cache_root


@contextmanager
def downloads() -> Iterator[Path]:
    """Locks the download folder and yields it. Every device's check asks for the same files at once."""
    folder = cache_root() / "downloads"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".lock").open("w")
    except OSError as error:
        raise RigError(f"Downloads cannot be kept ({error}). Set XDG_CACHE_HOME to another folder.") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verified(path: Path, sha256: str) -> Path:
    if (found := _checksum(path)) != sha256:
        raise InputError(f"{path} has the SHA-256 {found}, and should have {sha256}. Remove it, and run this again.")
    return path


def fetch(path: Path, sha256: str, urls: Sequence[str]) -> Path:
    """Downloads a file, and verifies its checksum. A file that is already there is only verified."""
    if path.exists():
        return verified(path, sha256)
    partial, failures = path.with_name(f".{path.name}"), []
    for url in urls:
        try:
            with open_url(url, timeout=60, use_netrc=False) as response, partial.open("wb") as file:
                shutil.copyfileobj(response, file)
            if _checksum(partial) == sha256:
                return partial.rename(path)
            failures.append(f"{url} has another SHA-256 than {sha256}")
        except (OSError, http.client.HTTPException) as error:
            failures.append(f"{url}: {error}")
        finally:
            partial.unlink(missing_ok=True)
    raise RigError(f"The controller cannot download {'; '.join(failures)}. Fetch it elsewhere, and save it as {path}.")


def run_download_tool(*command: str | Path, cwd: Path) -> ProgramResult:
    """Runs git or cargo without prompts. A tool that is missing or hangs counts as a failed download."""
    try:
        return run_program(*command, cwd=cwd, env={"GIT_TERMINAL_PROMPT": "0"}, timeout=1800)
    except ProgramError as error:
        return ProgramResult(1, b"", str(error))
