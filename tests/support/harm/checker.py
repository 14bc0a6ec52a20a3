"""Describes a device with the system's own commands. It shares no code with the collection."""

import os
import re
from pathlib import Path

# Names, sizes and times of all that outlasts a boot.
_EVERYTHING = r"""find / -xdev \( -path /run -o -path /tmp -o -path /var/tmp -o -path /var/log/journal \) -prune \
    -o -type d -printf '%p %m %T@\n' -o -printf '%p %s %m %T@ %C@\n'"""


def said(container, script):
    return set(container.pipe(f"{{\n{script}\n}} 2>&1 </dev/null").stdout.splitlines())


def everything(container):
    return said(container, _EVERYTHING)


def contents(container, paths):
    """The kind, mode and content of each file. They are read from outside, since any tool inside may be damaged."""
    return {path: _content(Path(f"{container.root}{path}")) for path in paths}


def _content(file):
    if not os.path.lexists(file):
        return None
    return file.lstat().st_mode, file.readlink() if file.is_symlink() else file.is_file() and file.read_bytes()


def words(content):
    return set(re.findall(rb"[!-~]+", content[1])) if content else set()


def works(container, system):
    return container.pipe(f"set -e\n{{\n{system.works}\n}} 2>&1 </dev/null").returncode == 0


def is_named(path, output):
    """A database or a keyring that is one folder is named by that folder, and a database's log by the database."""
    folder = path.rpartition("/")[0]
    return path.removesuffix("-wal") in output or (folder.endswith(("/rpm", "/gnupg")) and folder in output)
