"""Has a script run on the real root of a device whose root is an overlay. On any other device it runs as it is."""

from __future__ import annotations

from .._paths import FILES

#: The line of a baseline for such a device.
OVERLAY_ROOT = "root overlay"
#: Where overlayroot mounts the filesystem that lies beneath the overlay.
REAL_ROOT = "/media/root-ro"
#: overlayroot is a package of Debian's family.
UPDATERS = ("apt",)


def escaped(text: str) -> str:
    """Returns the text as it stands between single quotes."""
    return text.replace("'", "'\\''")


def on_real_root(script: str) -> str:
    """For a script with the shared functions, which makes the real root writable when it has to."""
    return f"{(FILES / 'overlay_root/enter.sh').read_text()}\n__run_on_real_root '{escaped(script)}'\n"


def commands_on_real_root(commands: str, *, writes: bool) -> str:
    """For plain commands. They find the running system's files under $__RUNNING_ROOT."""
    helpers = (FILES / "updaters/common/overlay_root.sh").read_text()
    return on_real_root(f"{helpers}\n{'__open_real_root || exit' if writes else ''}\n{commands}")
