"""A rollout and its rollback with each updater but apt, which test_update.py has."""

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import assemble
from support import dnf, nix, transactional
from support.containers import Container
from support.provision import needs_podman, ssh_host_of
from support.rollouts import clear_failed_versions, last_words, passed_run, roll_out
from support.updater import Updater
from support.updaters import APT_QUICK, PACMAN_IMAGE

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
            staged = container.pipe(assemble(name, {"ROOM_FOR": "rollback"}, "stage", parts=["rollout"]))
            assert "/ has 1 MB free, and the rollout needs 5" in staged.stdout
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
