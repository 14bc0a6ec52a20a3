"""Draws from a seed what an owner has done to a device, and what then went wrong."""

import functools
import shlex
from dataclasses import dataclass

from support.containers import Container

# Each takes the path as $f. An owner changes a program only in ways that leave it loadable.
_TO_PROGRAMS = (
    'cp /usr/bin/true "$f.mine"; echo mine >>"$f.mine"; mv "$f.mine" "$f"',
    'printf X | dd of="$f" bs=1 seek=9000 conv=notrunc',
    'rm "$f"',
)
_TO_OTHERS = (
    "echo '# mine' >>\"$f\"",
    "printf '# no end of line' >>\"$f\"",
    ': >"$f"',
    'rm "$f"',
    "printf '\\0a year of readings\\377\\377\\377\\377' >>\"$f\"",
    'head -c 9000 /dev/zero >"$f"',
    'head -c 5000 /usr/bin/ls | gzip >"$f"',
    'truncate -s -3 "$f"',
    'ln -sf /dev/null "$f"',
    'cp -p /etc/debian_version "$f"',
)
#: The settings of the packages that the transactions upgrade.
_SETTINGS = ("/etc/app3.conf", "/etc/app3.extra", "/etc/app3.keystore", "/etc/app4.conf", "/etc/app4.keystore")
_DAMAGE = ("empty", "truncate", "zero", "garble", "delete")


@dataclass(frozen=True)
class Change:
    path: str
    command: str


def files_in(container, command):
    """The sizes of the plain files that the command lists."""
    found = container.sh(f"{{ {command}; }} | sort -u | xargs -d '\\n' stat -c '%F:%s:%n' 2>/dev/null || true")
    fields = [line.split(":", 2) for line in found.splitlines() if line.startswith("regular file:")]
    return {path: int(size) for _, size, path in fields}


@functools.cache
def inventory(system):
    """Returns the bystanders' files, which of those are programs, and the pools of state, tools and generated files."""
    with Container(system.image) as container:
        listing = f"{system.files_of} {' '.join(system.bystanders)} | grep -v -e /part-0[0-9][1-9] -e /part-1"
        packaged = files_in(container, f"{listing} | grep -v -e ^/usr/share/[dimlb][onai] -e '\\\\' -e 'nano/.*rc'")
        starts = "".join(
            f"head -c 4 {shlex.quote(path)} | grep -qa ELF && echo {shlex.quote(path)}\n" for path in packaged
        )
        programs = set(container.sh(f"set +e\n{starts}true").splitlines())
        pools = [files_in(container, command) for command in (*system.state_pools, *system.tool_pools)]
        pools.append(files_in(container, system.generated))
    return packaged, programs, pools


def owners_changes(system, chance, *, settings=True):
    """Two to eight changes to packaged files, each to another."""
    packaged, programs, _ = inventory(system)
    paths = chance.sample(sorted(packaged), chance.randint(2, 8))
    paths += chance.sample(_SETTINGS, chance.randint(0, 2)) if settings else []
    return [
        Change(path, f"f={shlex.quote(path)}; {chance.choice(_TO_PROGRAMS if path in programs else _TO_OTHERS)}")
        for path in paths
    ]


def owners_habits(system, chance):
    return [habit for habit in system.habits if chance.random() < 0.3]


def card_damage(pools, chance, spared):
    """One to three changes. A power cut changes no file's time, so nor do they."""
    blows = {}
    for _ in range(chance.randint(1, 3)):
        path, size = chance.choice(sorted(chance.choice([pool for pool in pools if pool]).items()))
        kind = chance.choice(_DAMAGE)
        start = chance.randrange(0, size, 4096)
        length = min(4096, size - start)
        data = bytes(length) if kind == "zero" else chance.randbytes(length)
        command = {
            "empty": "truncate($path, 0)",
            "truncate": f"truncate($path, {chance.randrange(size)})",
            "delete": "unlink($path)",
        }.get(kind, f'open(F, "+<", $path); seek(F, {start}, 0); print F pack("H*", "{data.hex()}"); close(F)')
        if path not in spared:
            blows[path] = (kind, f"$path = q<{path}>; @was = stat($path); {command}; utime(@was[8, 9], $path);")
    # One process deals them all, since the first may hit a tool that the next would need.
    script = shlex.join(["perl", "-e", " ".join(command for _, command in blows.values())])
    return {path: kind for path, (kind, _) in blows.items()}, script


def interruption(system, command, seconds=None):
    """A script that kills the package manager and all that it started, so long after its first change to the system.

    It prints the milliseconds for which the package manager was changing the system, and its exit status.
    """
    kill = f"sleep {seconds:.3f}; kill -KILL -$manager" if seconds is not None else ":"
    return f"""export DEBIAN_FRONTEND=noninteractive PYTHONUNBUFFERED=1; mkfifo /run/output
setsid stdbuf -oL {command} >/run/output 2>&1 </dev/null & manager=$!
exec 3</run/output; grep -qF {shlex.quote(system.first_change)} <&3; cat <&3 >/dev/null & began=$(date +%s%3N)
{kill} || true; wait $manager && status=0 || status=$?; echo $(($(date +%s%3N) - began)) $status; sleep 0.2"""
