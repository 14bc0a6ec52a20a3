"""Rollouts of a run's own package files to apt devices that have drifted, on a mirror that has moved on."""

import gzip
import hashlib
import json
import subprocess
from contextlib import ExitStack

import pytest
from support.containers import Container, Image
from support.fleet import STATE, TOOLS, VERSIONS, WITH_SYSTEMD, Fleet, files_of
from support.playbooks import play
from support.provision import GONE, needs_podman
from support.rollouts import kept_run, last_run, last_words
from support.updater import Updater
from support.updaters import APT_QUICK

pytestmark = needs_podman
# The tested foo needs a new library, and is large enough to be sent in several pieces.
TESTED = """
package libnew 1; INSTALL='head -c 900000 /dev/urandom >usr/lib/foo/blob' package foo 2 'Depends: libnew'
publish foo_2 bar_2 other_2 libnew_1
"""
MOVED_ON = "package foo 3; package bar 3; publish foo_3 bar_3 other_2"
HAS_SIGNER = Image("trixie", "gpg gpg-agent")


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    with Container(APT_QUICK) as bench:
        bench.sh(TOOLS + TESTED)
        return kept_run(tmp_path_factory.mktemp("bench"), bench.sh)


@pytest.fixture
def fleet(tmp_path, tested):
    subprocess.run(["cp", "-r", tested, tmp_path], check=True)
    with ExitStack() as stack:
        yield Fleet(tmp_path, stack)


def kept_file(run, name):
    (file,) = run.glob(f"packages/*/files/{name}_*.deb")
    return file


def size_of(run, *names):
    return sum(kept_file(run, name).stat().st_size for name in names)


def test_each_device_gets_the_tested_bytes_of_the_packages_that_it_has(fleet, tested):
    fleet.add("same", MOVED_ON)
    fleet.add("older", f"package bar 0; dpkg -i /srv/pool/bar_0.deb; dpkg -P foo; {MOVED_ON}")
    fleet.add("ahead", f"{MOVED_ON}; dpkg -i /srv/pool/foo_3.deb")
    fleet.add("offline", "rm -r /srv/mirror")
    before = [files_of(device) for device in fleet.values()]
    check = fleet.roll_out("--check")
    assert check.returncode == 0
    assert [files_of(device) for device in fleet.values()] == before
    assert check.plans["same"]["id"] == check.plans["offline"]["id"] != check.plans["older"]["id"]
    assert check.plans["older"]["changes"] == ["bar:all 0 2", "other:all 1 2"]
    assert check.plans["older"]["download_bytes"] == size_of(tested, "bar", "other")
    assert "On offline, same. 4 changes: " in " ".join(check.stdout.split())

    result = fleet.roll_out()
    assert (result.returncode, set(result.statuses.values())) == (0, {"updated"})
    query = "dpkg-query -W -f '${Package}=${Version} ' foo bar other libnew 2>/dev/null || :"
    assert {name: device.sh(query) for name, device in fleet.items()} == {
        "same": "bar=2 foo=2 libnew=1 other=2",
        "older": "bar=2 other=2",
        "ahead": "bar=2 foo=3 other=2",
        "offline": "bar=2 foo=2 libnew=1 other=2",
    }
    assert fleet["same"].sh("apt-mark showauto libnew") == "libnew"
    assert "bar:all starts from 0, and the test was to take bar:all from 1 to 2" in result.plans["older"]["deviations"]
    assert "foo:all is newer than the tested version, and stays" in result.plans["ahead"]["deviations"]
    assert (result.plans["same"]["untested"], result.plans["offline"]["untested"]) == (["bar:all 3", "foo:all 3"], None)
    # The mirror still has the tested `other`.
    lists = sum(file.stat().st_size for file in tested.glob("packages/*/files/*") if file.suffix != ".deb")
    assert result.plans["older"]["sent_bytes"] == lists + size_of(tested, "bar")
    assert set(fleet.roll_out().statuses.values()) == {"current"}


def test_a_device_that_the_test_does_not_cover_differs_and_downloads_nothing(fleet, tmp_path):
    def pin(*lines):
        return f"printf '%s\\n' {' '.join(map(repr, lines))} >/etc/apt/preferences.d/mine"

    fleet.add("held", "apt-mark hold bar")
    fleet.add("pinned", pin("Package: bar", "Pin: version 1*", "Pin-Priority: 900"))
    fleet.add("banned", pin("Package: libnew", "Pin: release *", "Pin-Priority: -1"))
    fleet.add("needy", "package addon 1 'Depends: bar (= 1)'; dpkg -i /srv/pool/addon_1.deb")
    vendor = """cd /srv/mirror; echo 'Origin: Vendor' >Release; echo "Date: $(date -Ru)" >>Release
        printf 'SHA256:\\n %.64s %s Packages\\n' "$(sha256sum Packages)" "$(wc -c <Packages)" >>Release"""
    fleet.add("source", f"{MOVED_ON}; {vendor}; {pin('Package: *', 'Pin: release o=Vendor', 'Pin-Priority: -1')}")
    result = fleet.roll_out()
    assert set(result.statuses.values()) == {"differs"}
    assert "it holds or pins bar:all" in result.reasons["source"]
    assert result.reasons["held"] == result.reasons["pinned"] == "1 difference: it holds or pins bar:all."
    assert "it holds or pins libnew:all" in result.reasons["banned"]
    assert "addon" in result.reasons["needy"]
    assert "downloading" not in result.stdout
    assert [device.sh(f"{VERSIONS}; test ! -e {STATE}") for device in fleet.values()] == ["1 1 1"] * 5


def test_an_own_build_stays_and_a_package_of_another_architecture_is_not_overlooked(fleet):
    own = "INSTALL='echo mine >usr/lib/bar/code' package bar 2 'Installed-Size: 77'; dpkg -i /srv/pool/bar_2.deb"
    native = "ARCH=$(dpkg --print-architecture) package other 0; dpkg -i /srv/pool/other_0.deb"
    pi = fleet.add("pi", f"{own}; {native}; dpkg -P foo")
    assert fleet.roll_out().statuses == {"pi": "updated"}
    assert pi.sh("cat /usr/lib/bar/code /usr/lib/other/code") == "mine\nother 2"


def test_a_tested_removal_spares_a_newer_version(tmp_path):
    with ExitStack() as stack:
        fleet = Fleet(tmp_path, stack)
        pi = fleet.add("pi", "package foo 2 'Conflicts: other'; publish foo_2")
        kept_run(tmp_path, pi.sh)
        pi.sh(f"{TOOLS}package other 9; dpkg -i /srv/pool/other_9.deb")
        assert "it would remove other:all 9, which was not tested" in fleet.roll_out().reasons["pi"]


def test_a_hold_that_is_set_in_the_middle_of_a_rollout_is_kept(fleet):
    # A check runs in each examination. The first device is held in its soak, and the second before its wave.
    fleet.add("soak", testbed_checks=["grep -q 1 /usr/lib/bar/code || { apt-mark hold bar; false; }"])
    waiting = fleet.add("waiting", testbed_checks=[f"[ ! -e {STATE}/rollout/at-staged ] || apt-mark hold bar"])
    result = fleet.roll_out("--limit", "waiting")
    assert (result.statuses, waiting.sh(VERSIONS)) == ({"waiting": "not_tried"}, "1 1 1")
    assert "holds or pins have changed" in result.reasons["waiting"]
    assert fleet.roll_out("--limit", "soak").statuses == {"soak": "rolled_back"}
    assert fleet["soak"].sh("apt-mark showhold") == "bar"


def test_another_release_or_architecture_differs(fleet, tmp_path):
    fleet.add("pi")
    records, state = tmp_path / "tested/records.jsonl", tmp_path / "tested/logs/pi/experiment.json"
    as_tested = records.read_text()
    records.write_text(as_tested.replace('"label"', '"system": {"os": "Debian GNU/Linux 12 (bookworm)"}, "label"'))
    assert "The device runs debian 13 " in fleet.roll_out().reasons["pi"]
    records.write_text(as_tested)
    state.write_text(state.read_text().replace("package dpkg:", "package dpkg:other-"))
    assert "and the run tested debian other-" in fleet.roll_out().reasons["pi"]


@pytest.mark.parametrize("damage", ["missing", "truncated", "altered", "relisted"])
def test_a_damaged_package_file_stops_the_rollout_before_any_device_is_touched(fleet, tmp_path, damage):
    file = kept_file(tmp_path / "tested", "bar")
    whole, named = file.read_bytes(), file
    if damage == "missing":
        file.unlink()
    else:
        file.write_bytes(whole[:-1] if damage == "truncated" else whole[:-1] + bytes([whole[-1] ^ 1]))
    if damage == "relisted":
        named = file.parents[1] / "SHA256SUMS"
        sums = (hashlib.sha256(content).hexdigest() for content in (whole, file.read_bytes()))
        named.write_text(named.read_text().replace(*sums))
    result = play(tmp_path, "update", {"pi": GONE}, "-e", "update_from=tested")
    assert result.returncode > 0
    assert str(named) in result.stdout
    assert not (tmp_path / "results").exists()


def test_the_tag_download_prepares_a_device_whose_rollout_then_needs_no_package(fleet, tested):
    pi = fleet.add("pi", MOVED_ON)
    prepared = fleet.roll_out("--tags", "download")
    assert (prepared.returncode, pi.sh(VERSIONS)) == (0, "1 1 1")
    assert prepared.reasons["pi"].startswith("The update is downloaded")
    pi.sh("rm -r /srv/mirror")
    result = fleet.roll_out()
    assert (result.statuses, pi.sh(VERSIONS)) == ({"pi": "updated"}, "2 2 2")
    assert result.plans["pi"]["sent_bytes"] < size_of(tested, "bar")


def test_a_transfer_goes_on_from_what_has_arrived_and_sends_a_damaged_file_again(fleet, tested):
    pi = fleet.add("pi", "rm -r /srv/mirror")
    foo, bar = kept_file(tested, "foo"), kept_file(tested, "bar")
    inbox = f"{STATE}/inbox/{foo.parents[1].name}"
    pi.sh(f"mkdir -p {inbox}; head -c {bar.stat().st_size} /dev/zero >{inbox}/{bar.name}")
    subprocess.run([*pi.entrance(), "dd", f"of={inbox}/{foo.name}"], input=foo.read_bytes()[:800_000], check=True)
    result = fleet.roll_out()
    assert result.statuses == {"pi": "updated"}
    whole = sum(file.stat().st_size for file in foo.parent.iterdir())
    assert result.plans["pi"]["sent_bytes"] == whole - 800_000


def test_a_rollout_works_through_a_jump_host_on_a_link_that_is_slow_and_drops(fleet):
    pi = fleet.add("pi", "rm -r /srv/mirror", image=WITH_SYSTEMD)
    drops = fleet.use_jump_host("pi", bytes_a_second=1_000_000, drop_after_bytes=600_000)
    assert (fleet.roll_out().statuses, pi.sh(VERSIONS)) == ({"pi": "updated"}, "2 2 2")
    assert drops.read_text()


def test_a_device_whose_memory_cannot_keep_our_functions_is_still_planned(fleet):
    pi = fleet.add("pi")
    Updater(pi, "apt").stand_in("mv", 'case $2 in /run/edgelab-library*) exit 1 ;; esac; exec /bin/mv "$@"')
    assert fleet.roll_out("--check").returncode == 0
    assert pi.sh("find /run -name 'edgelab-library*'") == ""


def test_the_first_device_of_each_plan_goes_alone(fleet):
    still_old = ["grep -qx 'bar 0' /usr/lib/bar/code"]
    fleet.add("usual")
    for name in ("old-1", "old-2"):
        fleet.add(name, "package bar 0; dpkg -i /srv/pool/bar_0.deb", testbed_checks=still_old)
    statuses = fleet.roll_out().statuses
    assert (statuses.pop("usual"), sorted(statuses.values())) == ("updated", ["not_tried", "rolled_back"])


def test_the_status_names_the_tested_run_and_never_says_healthy(fleet, tmp_path):
    pi = fleet.add("pi", MOVED_ON)
    fleet.add("new", testbed_checks=[{"name": "sensor", "command": "false"}])
    fleet.roll_out("--limit", "pi")
    fleet.hosts["gone"] = GONE
    pi.sh(": >/usr/lib/bar/program")
    result = play(tmp_path, "status", fleet.hosts)
    print(result.stdout)
    seen = last_words(tmp_path, "health")
    assert {host: it["status"] for host, it in seen.items()} == {
        "pi": "answering",
        "new": "failing",
        "gone": "unreachable",
    }
    assert result.returncode > 0
    assert [seen[host]["patch_level"]["tested_run"] for host in ("pi", "new")] == ["tested", None]
    assert seen["new"]["findings"] == [{"code": "check_failed", "detail": "sensor"}]
    assert "healthy" not in result.stdout + (last_run(tmp_path) / "report.html").read_text()
    pi.sh("dpkg -i /srv/pool/foo_3.deb")
    assert play(tmp_path, "status", fleet.hosts, "--limit", "pi").returncode == 0
    assert last_words(tmp_path, "health")["pi"]["patch_level"]["changed_since"] == ["foo:all 2"]
    assert json.loads((last_run(tmp_path) / "summary.json").read_text())["health"]["answering"] == 1


@pytest.mark.parametrize("signing", ["--clearsign -o InRelease", "--detach-sign -a -o Release.gpg", None])
def test_a_run_keeps_the_chain_of_signatures(tmp_path, signing):
    script = """gpg -q --batch --passphrase '' --quick-generate-key tests@site.example ed25519 sign never
        gpg --export >/etc/apt/mirror.gpg; cd /srv/mirror
        echo "Date: $(date -Ru)" >Release
        printf 'SHA256:\\n %.64s %s Packages\\n' "$(sha256sum Packages)" "$(wc -c <Packages)" >>Release"""
    if signing:
        script += f"""
            gpg {signing} Release; rm /var/lib/apt/lists/*_*
            echo 'deb [signed-by=/etc/apt/mirror.gpg] copy:/srv/mirror ./' >/etc/apt/sources.list"""
    with Container(HAS_SIGNER) as bench:
        bench.sh(f"{APT_QUICK.script}\n{script}\ngpgconf --kill all")
        (folder,) = kept_run(tmp_path, bench.sh).glob("packages/*")
    subprocess.run(["sha256sum", "--check", "../SHA256SUMS"], cwd=folder / "files", check=True)
    verdicts = [line.split()[3] for line in (folder / "packages.txt").read_text().splitlines()]
    assert verdicts == ["verified" if signing else "unverified"] * 3
    if signing:
        (packages,) = (gzip.decompress(file.read_bytes()) for file in folder.glob("signatures/*Packages.gz"))
        (release,) = folder.glob("signatures/*Release")
        assert hashlib.sha256(packages).hexdigest() in release.read_text()
        assert hashlib.sha256(kept_file(folder.parents[1], "foo").read_bytes()).hexdigest().encode() in packages
