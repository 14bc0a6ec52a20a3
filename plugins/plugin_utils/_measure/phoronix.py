"""The thesis's engine: the Phoronix Test Suite, at one commit."""

from __future__ import annotations

import functools
from pathlib import Path
from xml.etree import ElementTree

from ...module_utils._errors import RigError
from .._records.composite import read_composite
from .._records.metrics import TESTS, Test
from .downloads import downloads, fetch, run_download_tool
from .job import Figures, Job, NoFigureError, Output, Setup

REPOSITORY = "https://github.com/phoronix-test-suite/phoronix-test-suite"
# The last release, 10.8.4, lacks three of the profiles and predates PHP 8.2.
COMMIT = "84227e6aac22d51cfe0bd2c612bd49ff3433982e"
_CLONE = "phoronix-test-suite.git"
_PROFILES = "ob-cache/test-profiles"
_NEEDS = ("php", "gcc", "glibc_headers", "python", "unzip", "xz")


def jobs(is_quick: bool) -> list[Job]:
    unpack = Setup("unpacking the Phoronix Test Suite", ("phoronix_unpack",), _suite, takes_file=True)
    return [
        Job(
            test.metric.name,
            (test.metric,),
            "phoronix",
            test.profile,
            ("phoronix_run", test.profile, test.arguments, "2" if is_quick else ""),
            functools.partial(read, test),
            _NEEDS,
            (
                unpack,
                Setup(
                    f"building {test.profile}",
                    ("phoronix_install", test.profile),
                    functools.partial(_sources, test.profile),
                ),
            ),
            test.mebibytes,
            repeats=False,
        )
        for test in TESTS
    ]


def read(test: Test, output: Output) -> Figures:
    """Reads a test's result file, since the exit status of Phoronix is 0 whatever happens."""
    try:
        entries = [entry for entry in read_composite(output.text.strip()) if entry.thesis_test == test]
    except ValueError as error:
        raise NoFigureError(f"Phoronix's result file cannot be read: {error}") from None
    if not entries:
        raise NoFigureError(f"Phoronix's result file has no result for these arguments: {output.error_summary}")
    if not entries[0].samples:
        raise NoFigureError(entries[0].error)
    return Figures({test.metric: entries[0].samples}, f"{entries[0].version} (Phoronix {COMMIT[:7]})".strip())


def _clone(folder: Path) -> Path:
    """Fetches the pinned commit. The commit's name is its checksum."""
    clone = folder / _CLONE
    if run_download_tool("git", "cat-file", "-e", f"{COMMIT}^{{tree}}", cwd=clone).returncode:
        run_download_tool("git", "init", "--quiet", "--bare", clone, cwd=folder)
        if (
            fetched := run_download_tool("git", "fetch", "--quiet", "--depth=1", REPOSITORY, COMMIT, cwd=clone)
        ).returncode:
            raise RigError(
                f"The controller cannot fetch the Phoronix Test Suite with git: {' '.join(fetched.stderr.split())} "
                f"Put a bare clone of {REPOSITORY} at {clone}, or set benchmark_engine: packages."
            )
    return clone


def _suite() -> list[Path]:
    with downloads() as folder:
        archive = folder / f"phoronix-test-suite-{COMMIT[:7]}.tar.gz"
        if not archive.exists():
            partial = archive.with_name(f".{archive.name}")
            profiles = dict.fromkeys(f"{_PROFILES}/{test.profile}" for test in TESTS)
            paths = ("phoronix-test-suite", "pts-core", "ob-cache/openbenchmarking.org", *profiles)
            if (
                packed := run_download_tool("git", "archive", "-o", partial, COMMIT, *paths, cwd=_clone(folder))
            ).returncode:
                raise RigError(f"git cannot pack the Phoronix Test Suite: {packed.stderr} Remove {folder / _CLONE}.")
            partial.rename(archive)
        return [archive]


def _sources(profile: str) -> list[Path]:
    """Fetches a profile's sources. The pinned profile says where its sources are, and what their checksums are."""
    with downloads() as folder:
        listing = run_download_tool(
            "git", "show", f"{COMMIT}:{_PROFILES}/{profile}/downloads.xml", cwd=_clone(folder)
        ).stdout
        return [
            fetch(
                folder / package.findtext("FileName", ""),
                package.findtext("SHA256", ""),
                package.findtext("URL", "").replace(",", " ").split(),
            )
            for package in ElementTree.fromstring(listing).iterfind("Downloads/Package")
            if "Linux" in package.findtext("PlatformSpecific", "Linux")
        ]
