"""The pinned liboqs: where its source comes from, and how every device builds it."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .downloads import downloads, fetch, run_download_tool, verified
from .job import Setup

# AArch64 code came in stages, so figures from two versions cannot be compared.
VERSION = "0.13.0"
_RELEASE_URL = f"https://github.com/open-quantum-safe/liboqs/archive/refs/tags/{VERSION}.tar.gz"
_RELEASE_SHA256 = "789e9b56bcb6b582467ccaf5cdb5ab85236b0c1007d30c606798fa8905152887"
_CRATE_VERSION = "0.11.0"
_CRATE = f"oqs-sys-{_CRATE_VERSION}+liboqs-{VERSION}.crate"
_CRATE_SHA256 = "ac6d66ee528a895ce5cc08851698d109c5d7ee5d7a0b3b40d61550eda91e414f"
# Code is chosen at run time, and each OS's OpenSSL is kept out of the figures.
FLAGS = ("-DCMAKE_BUILD_TYPE=Release", "-DOQS_DIST_BUILD=ON", "-DOQS_USE_OPENSSL=OFF", "-DOQS_ENABLE_KEM_HQC=ON")


def build(kems: Iterable[str], signatures: Iterable[str], *, with_lms: bool) -> Setup:
    """The step that builds liboqs with these algorithms alone, since all of them take an hour on a Pi."""
    names = [*(f"KEM_{_symbol(name)}" for name in kems), *(f"SIG_{_symbol(name)}" for name in signatures)]
    flags = list(FLAGS)
    if with_lms:
        names.append("SIG_STFL_lms_sha256_h5_w4")
        flags.append("-DOQS_ENABLE_SIG_STFL_LMS=ON")
    call = ("liboqs_build", *flags, f"-DOQS_MINIMAL_BUILD={';'.join(names)}")
    return Setup(f"building liboqs {VERSION}", call, source, takes_file=True)


def source() -> list[Path]:
    """Fetches liboqs's source.

    The makers publish the same source twice. Where there is cargo, its own settings find the crate.
    """
    with downloads() as folder:
        crate, release = folder / _CRATE, folder / f"liboqs-{VERSION}.tar.gz"
        if not crate.exists() and not release.exists() and shutil.which("cargo"):
            _fetch_crate(crate)
        return [verified(crate, _CRATE_SHA256) if crate.exists() else fetch(release, _RELEASE_SHA256, [_RELEASE_URL])]


def _fetch_crate(crate: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_download_tool("cargo", "info", f"oqs-sys@{_CRATE_VERSION}", cwd=Path(folder))
    cache = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo") / "registry" / "cache"
    if fetched := next(cache.glob(f"*/{_CRATE}"), None):
        partial = crate.with_name(f".{_CRATE}")
        shutil.copyfile(verified(fetched, _CRATE_SHA256), partial)
        partial.rename(crate)


def _symbol(name: str) -> str:
    return name.lower().replace("+", "").replace("-", "_").replace("sntrup", "ntruprime_sntrup")
