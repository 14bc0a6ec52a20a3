"""The package files that a run has tested, in its folder `packages`. docs/reference/results.md describes the format."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from ...module_utils._errors import InputError, RigError
from ...module_utils._programs import run_program

_TAR_SECONDS = 3600
_COPY_AGAIN = "Copy the run's whole folder again, or test again."


class KeptFile(NamedTuple):
    path: str
    sha256: str
    size: int
    #: "NAME VERSION", or None for a list of packages.
    package: str | None
    #: Whether the bench has verified its signature.
    is_verified: bool


class KeptPackages:
    """One frozen update. `digest` is that of its trials' records, and so ties each file's checksum to the trials."""

    def __init__(self, run: Path, digest: str) -> None:
        self.digest = digest
        self.folder = run / "packages" / digest[:16]
        self.files_folder = self.folder / "files"

    def store(self, export: Callable[[IO[bytes], Iterable[str]], None], at_hand: Iterable[Path] = ()) -> None:
        """`export` writes the archive of the verb export. Another device with the same update may be here first.

        A file with the contents of one in `at_hand` is copied from there, and not from the device.
        """
        if self.folder.exists():
            return
        try:
            by_checksum = {_sha256(file): file for file in at_hand}
            self.folder.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder.parent, prefix=".") as name:
                archive, unpacked = Path(name, "archive"), Path(name, "unpacked")
                unpacked.mkdir()
                with archive.open("wb") as file:
                    export(file, by_checksum)
                _tar("--no-same-owner", "--no-same-permissions", "-xf", archive, "-C", unpacked)
                (unpacked / "new").rename(unpacked / "files")
                for line in _lines(unpacked / "SHA256SUMS"):
                    checksum, _, path = line.partition("  ./")
                    # The device has chosen that name.
                    if checksum in by_checksum and "/" not in path:
                        (unpacked / "files" / path).unlink(missing_ok=True)
                        shutil.copyfile(by_checksum[checksum], unpacked / "files" / path)
                with suppress(OSError):
                    unpacked.rename(self.folder)
        except OSError as error:
            raise RigError(f"The update cannot be kept in {self.folder}: {error.strerror}. Make room there.") from None

    def copy_to(self, run: Path) -> None:
        """Shares the files' room with another run where the filesystem allows that."""
        with suppress(FileExistsError):
            shutil.copytree(self.folder, KeptPackages(run, self.digest).folder, copy_function=_link_or_copy)

    def write_archive(self, archive: Path) -> None:
        """Packs the files as the device had them."""
        _tar("--owner=0", "--group=0", "--mode=go+rX", "-cf", archive, "-C", self.files_folder, ".")

    def files(self) -> list[KeptFile]:
        try:
            listing = (self.folder / "SHA256SUMS").read_bytes()
            if hashlib.sha256(listing).hexdigest() != self.digest:
                raise InputError(f"{self.folder / 'SHA256SUMS'} is not the list that was tested. {_COPY_AGAIN}")
            described = {words[0]: words for words in map(str.split, _lines(self.folder / "packages.txt"))}
            files = []
            for line in os.fsdecode(listing).splitlines():
                checksum, _, path = line.partition("  ./")
                words, size = described.get(path, []), (self.files_folder / path).stat().st_size
                files.append(KeptFile(path, checksum, size, " ".join(words[1:3]) or None, words[3:4] == ["verified"]))
        except OSError as error:
            raise _unreadable(error) from None
        return files

    def verify(self) -> list[KeptFile]:
        """Returns the files, once each has been seen to have the bytes that were tested."""
        files = self.files()
        for kept in files:
            file = self.files_folder / kept.path
            try:
                is_intact = _sha256(file) == kept.sha256
            except OSError as error:
                raise _unreadable(error) from None
            if not is_intact:
                raise InputError(f"{file} has been truncated or altered since it was tested. {_COPY_AGAIN}")
        return files


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _unreadable(error: OSError) -> InputError:
    return InputError(f"{error.filename} was tested, and cannot be read: {error.strerror}. {_COPY_AGAIN}")


def _lines(file: Path) -> list[str]:
    return [line for line in os.fsdecode(file.read_bytes()).splitlines() if line.strip()]


def _tar(*arguments: str | Path) -> None:
    if (tar := run_program("tar", *arguments, timeout=_TAR_SECONDS)).returncode:
        raise RigError(f"The update's files cannot be copied: {tar.stderr.strip()}. Check the controller's free space.")


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)
