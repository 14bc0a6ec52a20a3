"""A rollout and its rollback with each updater but apt, which test_update.py has."""

from contextlib import ExitStack

import pytest
from support import dnf, nix, rpm, transactional
from support.containers import Container, podman
from support.provision import needs_podman, ssh_host_of
from support.rollouts import clear_failed_versions, kept_run, last_words, passed_run, roll_out
from support.updater import Updater
from support.updaters import APT_QUICK, PACMAN_FIXTURES, PACMAN_IMAGE

pytestmark = needs_podman
OWN = """
packages() { say app "$(cat /srv/version)"; }
stage() { echo 2 >"$STATE/new/version"; [ "$(cat /srv/version)" = 2 ] || say pending app 1 2; }
update() { cp "$STATE/new/version" /srv/version; }
examine() { :; }
ladder() { :; }
keep_old() { cp /srv/version "$STATE/old"; }
rewind() { cp "$STATE/old/version" /srv/version; }
watch_update() { echo "a name that the rollout has too"; }
"""
STILL_OLD = "grep -q 'foo 1' /usr/lib/foo/code"
# The image, the updater, and a check that passes only on the old versions.
SYSTEMS = {
    "pacman": (PACMAN_IMAGE, "pacman", STILL_OLD),
    "dnf4": (dnf.IMAGE, "dnf", STILL_OLD),
    "dnf5": (dnf.IMAGE_5, "dnf", STILL_OLD),
    "nix": (nix.IMAGE, "nix", "readlink /run/booted-system /run/current-system | uniq -d | grep -q ."),
    "transactional": (transactional.IMAGE, "transactional", "grep -qx 1 /srv/default"),
    "own": (APT_QUICK, "own.sh", "grep -qx 1 /srv/version"),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_it_is_planned_then_rolled_back_then_updated(system, tmp_path):
    image, name, check = SYSTEMS[system]
    (tmp_path / "own.sh").write_text(OWN)
    script = str(tmp_path / name) if system == "own" else name
    with Container(image) as container:
        container.sh("echo 1 >/srv/version")
        device = nix.Nix(container) if system == "nix" else Updater(container, script)
        old = device.run("baseline").after("package")
        pending = [f"pending {line}" for line in device.run("stage").after("pending")]
        passed_run(tmp_path, pending, name)
        hosts = {"pi": ssh_host_of(container, tmp_path, testbed_updater=script)}

        if system != "own":
            device.stand_in("df", "echo; echo card 1 1 1024 1% /")
            assert "/ has 1 MB free, and the rollout needs 5" in roll_out(tmp_path, hosts).reasons["pi"]
            container.sh("rm /usr/local/bin/df")

        plan = roll_out(tmp_path, hosts, "--check")
        assert (plan.returncode, plan.reasons["pi"][:19]) == (0, "In wave 1, it would")
        failed = roll_out(tmp_path, {"pi": hosts["pi"] | {"testbed_checks": [check]}})
        assert (failed.statuses, device.run("baseline").after("package")) == ({"pi": "rolled_back"}, old)
        clear_failed_versions(tmp_path)
        assert "This device has rolled back from" in roll_out(tmp_path, hosts).reasons["pi"]
        container.sh("rm /var/lib/edgelab-testbed/failed-versions")
        result = roll_out(tmp_path, hosts)
        assert (result.returncode, result.statuses, container.pipe(check).returncode) == (0, {"pi": "updated"}, 1)
        if system == "transactional":
            assert "is the default, and 1 is running" in last_words(tmp_path)["pi"]["reboot_pending"]
            assert "A reboot must still prove the update" in result.reasons["pi"]
            container.sh("boot; echo an-earlier-boot >/var/lib/edgelab-testbed/rollout/boot")
            assert roll_out(tmp_path, hosts).reasons["pi"].endswith("well for 0 s after a reboot.")


def test_the_automatic_updater_is_paused_while_a_version_is_blocked(tmp_path):
    with Container(dnf.IMAGE_5) as container:
        passed_run(tmp_path, [f"pending {name} 1-1 2-1" for name in ("foo", "bar", "other")], "dnf")
        container.sh("mkdir -p /run/systemd/system /etc/systemd/system")
        Updater(container, "dnf").stand_in("systemctl", '[ "$1" != cat ] || [ "$3" = dnf5-automatic.service ]')
        hosts = {"pi": ssh_host_of(container, tmp_path, testbed_updater="dnf", testbed_checks=[STILL_OLD])}
        assert roll_out(tmp_path, hosts).statuses == {"pi": "rolled_back"}
        pause = container.sh("cd /etc/systemd/system; grep -r ^Condition")
        unit, _, blocked = pause.partition(".d/edgelab-failed-versions.conf:ConditionPathExists=!")
        assert (unit, "foo 2-1" in container.sh(f"cat {blocked}")) == ("dnf5-automatic.service", True)


# What makes the mirror drop the tested files, and what makes a device older than the bench.
DRIFT = {
    "pacman": (
        "package foo 3; package bar 3; publish foo-3 bar-3 other-2",
        "package bar 0; pacman -U --noconfirm /srv/pool/bar-0-1-any.pkg.tar.gz",
    ),
    "dnf": (
        "package foo 3; package bar 3; publish foo-3 bar-3 other-2",
        "package bar 0; rpm -U --oldpackage /srv/pool/bar-0.rpm",
    ),
    "transactional": (
        "package foo 3; package bar 3; publish foo-3 bar-3 other-2",
        "package bar 0; rpm --root /appliance/.snapshots/1/snapshot -U --oldpackage /srv/pool/bar-0.rpm",
    ),
}
HOLD = {
    "pacman": "sed -i '/^\\[options\\]/a IgnorePkg = foo' /etc/pacman.conf",
    "dnf": "echo excludepkgs=foo >>/etc/yum.repos.d/mirror.repo",
    "transactional": "printf 'type: package\\nsolvable_name: foo\\n' >/appliance/etc/zypp/locks",
}


def installed(container, name):
    return [it for it in Updater(container, name).run("baseline").after("package") if it[:3] in ("foo", "bar", "oth")]


@pytest.mark.parametrize("system", ["pacman", "dnf4", "dnf5", "transactional"])
def test_a_drifted_device_gets_the_kept_packages_after_the_mirror_has_moved_on(system, tmp_path):
    image, name, _ = SYSTEMS[system]
    tools, (moved_on, older) = PACMAN_FIXTURES if name == "pacman" else rpm.FIXTURES, DRIFT[name]
    with Container(image) as pi, Container(image) as held:
        run = kept_run(tmp_path, pi.sh, name)
        pi.sh(f"{tools}\n{older}; {moved_on}")
        held.sh(HOLD[name])
        hosts = {host: ssh_host_of(it, tmp_path, testbed_updater=name) for host, it in (("pi", pi), ("held", held))}
        check = roll_out(tmp_path, hosts, "--check")
        assert check.plans["pi"]["changes"] == ["bar 0-1 2-1", "foo 1-1 2-1", "other 1-1 2-1"]
        assert check.reasons["held"] == "1 difference: it holds or pins foo."
        result = roll_out(tmp_path, {"pi": hosts["pi"]})
        assert (result.statuses, installed(pi, name)) == ({"pi": "updated"}, ["bar 2-1", "foo 2-1", "other 2-1"])
        assert result.plans["pi"]["untested"] == ["bar 3-1", "foo 3-1"]
    # The mirror still has the tested `other`.
    files = [file for file in run.glob("packages/*/files/**/*") if file.is_file() and not file.name.startswith("other")]
    assert result.plans["pi"]["sent_bytes"] == sum(file.stat().st_size for file in files)
    verdicts = {line.split()[3] for line in next(run.glob("packages/*/packages.txt")).read_text().splitlines()}
    assert verdicts == {"verified" if name == "pacman" else "unverified"}


def test_dnf_heeds_a_repositorys_settings_and_an_obsolete_package_that_cannot_go(tmp_path):
    old = f"{rpm.FIXTURES}\npackage old 1; rpm -i /srv/pool/old-1.rpm\n"
    scripts = {
        "offline": f"{HOLD['dnf']}; {rpm.DEAD_MIRROR} >/etc/yum.repos.d/gone.repo",
        "priority": """mkdir /srv/own; cp /srv/pool/foo-1.rpm /srv/own
            createrepo_c -q --general-compress-type=gz /srv/own
            printf '%s\\n' '[own]' name=own baseurl=file:///srv/own gpgcheck=0 priority=1 >/etc/yum.repos.d/own.repo""",
        "obsolete": f"{old}package app 1 'Requires: old'; rpm -U /srv/pool/app-1.rpm /srv/pool/foo-2.rpm",
    }
    with ExitStack() as stack:
        bench, hosts = stack.enter_context(Container(dnf.IMAGE)), {}
        bench.sh(f"{old}package new 2 'Obsoletes: old < 2'; publish foo-2 new-2")
        kept_run(tmp_path, bench.sh, "dnf")
        for name, script in scripts.items():
            container = stack.enter_context(Container(dnf.IMAGE))
            container.sh(script)
            hosts[name] = ssh_host_of(container, tmp_path, testbed_updater="dnf")
        reasons = roll_out(tmp_path, hosts).reasons
    assert reasons["offline"] == reasons["priority"] == "1 difference: it holds or pins foo."
    assert "it cannot remove old 1-1" in reasons["obsolete"]


def test_pacman_takes_all_of_an_update_or_nothing(tmp_path):
    with Container(PACMAN_IMAGE) as bench, Container(PACMAN_IMAGE) as extra, Container(PACMAN_IMAGE) as ahead:
        bench.sh(f"{PACMAN_FIXTURES}\npackage addon 2; publish foo-2 bar-2 other-2 addon-2")
        kept_run(tmp_path, bench.sh, "pacman")
        extra.sh(f"{PACMAN_FIXTURES}\npackage addon 1; pacman -U --noconfirm /srv/pool/addon-1*.gz")
        ahead.sh(f"{PACMAN_FIXTURES}\npackage bar 3; pacman -U --noconfirm /srv/pool/bar-3*.gz")
        hosts = {it.name: ssh_host_of(it, tmp_path, testbed_updater="pacman") for it in (extra, ahead)}
        reasons = roll_out(tmp_path, hosts).reasons
    assert reasons[extra.name] == "1 difference: it would take addon from 1-1 to 2-1, which was not tested."
    assert reasons[ahead.name] == "1 difference: its bar is newer than the tested one, and it cannot take a part."


def test_a_keyring_that_the_bench_took_first_goes_to_the_device_too(tmp_path):
    with Container(PACMAN_IMAGE) as bench:
        bench.sh(f"{PACMAN_FIXTURES}\noffer_new_packager; gpgconf --homedir $signer --kill all")
        image = podman("commit", "--quiet", bench.name).stdout.strip()
        kept_run(tmp_path, bench.sh, "pacman")
    try:
        with Container(image) as pi:
            pi.sh("rm -r /srv/mirror")
            result = roll_out(tmp_path, {"pi": ssh_host_of(pi, tmp_path, testbed_updater="pacman")})
            assert (result.statuses, pi.sh("pacman -Q keys foo")) == ({"pi": "updated"}, "keys 2-1\nfoo 2-1")
    finally:
        podman("rmi", "--force", image)


@pytest.mark.parametrize("source", ["channel", "flake"])
def test_nix_builds_a_devices_own_configuration_from_the_tested_nixpkgs(source, tmp_path):
    with Container(nix.IMAGE) as container:
        device = nix.Nix(container)
        if source == "flake":
            device.use_flake()
        kept_run(tmp_path, container.sh, "nix")
        if source == "channel":
            container.sh("ln -sfn release-1 /srv/nix/channel; nix-collect-garbage")
        container.sh("""sed -i 's/hostName = "[^"]*"/hostName = "another"/' /etc/nixos/configuration.nix""")
        result = roll_out(tmp_path, {"pi": ssh_host_of(container, tmp_path, testbed_updater="nix")})
        assert result.statuses == {"pi": "updated"}
        assert container.sh("readlink /run/current-system").endswith("nixos-system-another-2.0")
