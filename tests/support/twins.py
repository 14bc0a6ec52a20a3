"""Describes a system's files, so that a device that has rolled back can be compared with an untouched one."""

#: Logs, what the system and apt generate anew at any time, our block on the failed versions, and our copies.
LEFT_OUT = (
    "/tmp /var/tmp /run /proc /sys /dev /var/log/* /var/backups /var/cache/apt/*.bin /var/cache/ldconfig "
    "/var/cache/debconf /var/lib/apt/lists /var/lib/dpkg/*-old /var/lib/edgelab-testbed "
    "/etc/apt/preferences.d/edgelab-failed-versions */.ansible"
)


def tree_of(sh, left_out="/etc/hostname /etc/hosts /srv"):
    """Each path's type, mode, owner, target and checksum. `sh` runs a script as root, and returns its output."""
    pruned = " -o ".join(f"-path '{path}'" for path in f"{LEFT_OUT} {left_out}".split())
    find = f"find / -xdev \\( {pruned} \\) -prune -o"
    return set(sh(f"{find} -printf '%p %y %m %U:%G %l\\n'; {find} -type f -exec cksum {{}} +").splitlines())
