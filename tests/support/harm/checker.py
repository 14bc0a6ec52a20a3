"""Describes a device with the system's own commands. It shares no code with the collection."""

import shlex

# Names, sizes and times of all that outlasts a boot.
_EVERYTHING = r"""find / -xdev \( -path /run -o -path /tmp -o -path /var/tmp -o -path /var/log/journal \) -prune \
    -o -type d -printf '%p %m %T@\n' -o -printf '%p %s %m %T@ %C@\n'"""


def said(container, script):
    return set(container.pipe(f"{{\n{script}\n}} 2>&1 </dev/null").stdout.splitlines())


def everything(container):
    return said(container, _EVERYTHING)


def contents(container, paths):
    """The kind, mode and checksum of each file. Perl reads them, since any other tool may be damaged."""
    program = (
        r'for (@ARGV) { local $/; @s = lstat; $d = -l _ ? readlink : open(F, "<", $_) ? <F> : "";'
        r' $sum = 0; $sum = ($sum * 31 + $_) % 4294967291 for unpack("N*", "$d\0\0\0"); print "$s[2]:$s[7]:$sum\n" }'
    )
    lines = container.sh(shlex.join(["perl", "-e", program, *paths])).splitlines()
    return dict(zip(paths, lines, strict=True))


def works(container, system):
    return container.pipe(f"set -e\n{{\n{system.works}\n}} 2>&1 </dev/null").returncode == 0


def is_named(path, output):
    """A database or a keyring that is one folder is named by that folder, and a database's log by the database."""
    folder = path.rpartition("/")[0]
    return path.removesuffix("-wal") in output or (folder.endswith(("/rpm", "/gnupg")) and folder in output)
