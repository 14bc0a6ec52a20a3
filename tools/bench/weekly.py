"""The weekly routine on a fleet that has drifted. Usage: weekly.py [PART...]

The parts are fleet, a rollout to 30 containers beside a plain apt playbook; bytes, what crosses one device's link;
and status, that playbook beside `recover --check` on one lab guest.
"""

from __future__ import annotations

import itertools
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from support.containers import Container, Image
from support.fleet import TOOLS
from support.fleet import Fleet as Containers
from support.lab import Run
from support.playbooks import play
from support.provision import GONE, ssh_host_of
from support.rollouts import kept_run
from support.twins import tree_of
from support.updaters import APT_FIXTURES, NO_SYNC

DEVICES = 30
NAMES = " ".join(f"fix{number}" for number in range(1, 20))
# 19 fixes of 12 MB in all. The mirror has since moved to version 3.
PACKAGES = f"""for name in {NAMES}; do
    for version in 0 1 3; do package $name $version; done
    INSTALL="head -c 630000 /dev/urandom >usr/lib/$name/blob" package $name 2
done; package own 1; package own 2; dpkg -i /srv/pool/fix*_1.deb >/dev/null"""
IMAGE = Image("trixie", "python3 python3-apt openssh-server", f"{APT_FIXTURES}\n{PACKAGES}; {NO_SYNC}")
DRIFTS = {
    "same": ":",
    "older": "dpkg -i /srv/pool/fix1_0.deb /srv/pool/fix2_0.deb",
    "fewer": "dpkg -P fix3 fix4 fix5",
    "extra": "dpkg -i /srv/pool/own_1.deb; echo mine >/etc/fix6.conf",
    "half": "dpkg -i /srv/pool/fix1?_2.deb",
}
PLAIN = """
- {hosts: testbed, gather_facts: false, serial: [1, 4, 20], ignore_unreachable: true,
   tasks: [ansible.builtin.apt: {upgrade: full, update_cache: true}]}
"""
#: Besides what twins leave out: the update's own files, and dpkg's records of it.
EXPECTED = "/etc/hostname /etc/hosts /srv /etc/fix* /usr/lib/fix* /var/lib/dpkg /var/lib/apt /var/cache/apt"
VERSIONS = "dpkg-query -W -f '${Package} ${Version}\\n'; grep -h mine /etc/fix*.conf || :"


def mirror(version: int) -> str:
    return f"publish own_2 $(for name in {NAMES}; do echo ${{name}}_{version}; done)"


def timed(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def test_update(folder: Path) -> None:
    with Container(IMAGE) as bench:
        bench.sh(TOOLS + mirror(2))
        kept_run(folder, bench.sh)


def add_devices(fleet: Containers, version: int) -> None:
    for number, (drift, script) in zip(range(DEVICES), itertools.cycle(DRIFTS.items())):
        fleet.add(f"{drift}-{number}", f"{script}; {mirror(version)}", image=IMAGE)


def twice(fleet: Containers, run: Callable[[], object]) -> float:
    """Runs without a fifth of the devices, and then with them all. Returns the seconds of both."""
    everyone = dict(fleet.hosts)
    fleet.hosts.update(dict.fromkeys(list(everyone)[-DEVICES // 5 :], GONE))
    seconds = timed(run)
    fleet.hosts.update(everyone)
    return seconds + timed(run)


def whole_fleet(folder: Path) -> None:
    test_update(folder)
    with ExitStack() as stack:
        fleet, statuses = Containers(folder, stack), []
        add_devices(fleet, 3)
        before = {name: (tree_of(it.sh, EXPECTED), it.sh(VERSIONS).splitlines()) for name, it in fleet.items()}
        ours = twice(fleet, lambda: statuses.append(dict(Counter(fleet.roll_out().statuses.values()))))
        right = sum(
            (tree_of(fleet[name].sh, EXPECTED), fleet[name].sh(VERSIONS).splitlines())
            == (tree, [f"{it.split()[0]} 2" if it.startswith("fix") else it for it in versions])
            for name, (tree, versions) in before.items()
        )
    with ExitStack() as stack:
        fleet = Containers(folder, stack)
        add_devices(fleet, 2)
        (folder / "plain.yml").write_text(PLAIN)
        plain = twice(fleet, lambda: play(folder, folder / "plain.yml", fleet.hosts).check_returncode())
    print(f"fleet: the two runs gave {json.dumps(statuses)}")
    print(f"fleet: {right} of {DEVICES} are at the tested versions, with nothing else changed (target: all)")
    print(f"fleet: {ours:.0f} s against {plain:.0f} s, or {ours / plain:.2f} times (target: 2)")


def bytes_on_the_link(folder: Path) -> None:
    test_update(folder)
    with ExitStack() as stack:
        fleet = Containers(folder, stack)
        fleet.add("pi", mirror(3), image=IMAGE)
        fleet.use_real_ssh("pi")
        config, link = folder / "ssh-config", folder / "link"
        command, rest = config.read_text().removeprefix("ProxyCommand ").split("\n", 1)
        config.write_text(f"ProxyCommand sh -c 'tee -a {link} | {command}'\n{rest}")
        result = fleet.roll_out()
    kept, sent = sum(file.stat().st_size for file in folder.glob("tested/packages/*/files/*")), link.stat().st_size
    print(f"bytes: {result.statuses}; {sent:,} for {kept:,} of packages and lists, or {sent / kept:.3f} (target: 1.1)")


def status(folder: Path) -> None:
    def seconds(hosts: dict[str, object], *command: str) -> float:
        return min(timed(lambda: play(folder, command[0], hosts, *command[1:]).check_returncode()) for _ in range(3))

    def compare(what: str, hosts: dict[str, object]) -> None:
        ours, examined = seconds(hosts, "status"), seconds(hosts, "recover", "--check")
        print(f"status: on {what}, {ours:.1f} s against {examined:.1f} s, or {ours / examined:.2f} (target: 0.1)")

    with Container(IMAGE) as container:
        compare("a container", {"pi": ssh_host_of(container, folder)})
    (folder / "lab").mkdir()
    with closing(Run(folder / "lab", {"pi": {"testbed_lab": {}}})) as run:
        compare("a lab guest", {"pi": run.site("pi").vars})


if __name__ == "__main__":
    parts = {"fleet": whole_fleet, "bytes": bytes_on_the_link, "status": status}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name)) if part in parts else sys.exit(__doc__)
