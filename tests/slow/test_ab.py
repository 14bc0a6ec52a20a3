"""The A/B guest, with the real RAUC: rewound, falling back, and as a user's image. Also a restore's new host key."""

import json
import shlex
from contextlib import closing
from pathlib import Path

import pytest
from support.lab import BOOT_ID, Run, needs_lab, wait_until
from support.playbooks import CHECKOUT, only_run, play, valid_records

pytestmark = needs_lab
ONE_TRIAL = {"testbed_allow_power_cut": True, "testbed_services": ["edge-app.service"], "resilience_trials": 1}
OWN = ONE_TRIAL | {"testbed_updater": str(CHECKOUT / "examples/rauc.sh")}
SLOT = "grep -o 'rauc.slot=.' /proc/cmdline"
# A restore brings back the snapshot's random state, which can give the same key again. The ioctl is RNDRESEEDCRNG.
NEW_KEY = (
    "python3 -c 'import fcntl; fcntl.ioctl(0, 0x5207)' </dev/random"
    " && cd /etc/ssh && rm ssh_host_* && ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key"
    " && sync && systemctl restart ssh"
)


@pytest.fixture
def site(request, tmp_path_factory):
    lab = getattr(request, "param", {"updater": "rauc"})
    with closing(Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": lab}})) as run:
        yield run.site("one")


def reboot(site):
    """Waits for the end of a new boot that is not followed by a further one."""
    old = site.ssh(BOOT_ID).stdout
    site.sudo("systemctl --no-block reboot")
    settled = f'[ "$(systemctl is-system-running --wait)" = running ] && {BOOT_ID}'
    wait_until(lambda: site.sudo(settled).stdout not in ("", old), 900)


def test_a_cut_leaves_a_whole_slot_and_rewind_goes_back_to_the_old_one(site, tmp_path):
    result = play(tmp_path, "resilience", {"ab": site.vars | OWN | {"testbed_restore": "rewind"}})
    trial = valid_records(only_run(tmp_path))[-1]
    assert (result.returncode, trial["outcome"], trial["updater"]) == (0, "clean", "rauc.sh"), result.stdout
    assert "proving that rewind works" in result.stdout
    assert site.ssh(SLOT).stdout == "rauc.slot=A\n"


@pytest.mark.parametrize(
    ("damage", "slot"),
    [
        pytest.param("true", "B", id="sound"),
        pytest.param("rm /mnt/usr/lib/systemd/systemd /mnt/usr/bin/sh", "A", id="panic"),
        pytest.param(": >/mnt/usr/bin/ssh-keygen", "A", id="failed-service"),
    ],
)
def test_a_slot_is_committed_only_after_a_good_try(site, damage, slot):
    installed = site.sudo(f"rauc install /srv/updates/update.raucb && mount /dev/vda6 /mnt && {damage} && umount /mnt")
    assert installed.returncode == 0, installed.stderr
    assert site.sudo("boot-slot get-primary").stdout == "B\n"
    reboot(site)
    assert site.ssh(SLOT).stdout == f"rauc.slot={slot}\n"
    assert site.sudo("boot-slot get-primary").stdout == f"{slot}\n"
    assert ("+lab1" in site.ssh("dpkg-query -W libc6").stdout) == (slot == "B")


def test_the_same_disk_runs_as_an_own_image_but_only_with_an_updater(site, tmp_path):
    site.plug("turn_off")
    login = {
        name: site.vars[name] for name in ("ansible_user", "ansible_ssh_private_key_file", "ansible_become_password")
    }
    image = Path(login["ansible_ssh_private_key_file"]).with_name("disk")
    host = login | {"testbed_lab": {"image": str(image), "capture_update": True, "copies": 1}}
    (tmp_path / "refused").mkdir()
    assert "Set testbed_updater" in play(tmp_path / "refused", "resilience", {"ab": host | ONE_TRIAL}).stdout
    result = play(tmp_path, "resilience", {"ab": host | OWN})
    assert result.returncode == 0, result.stdout
    assert valid_records(only_run(tmp_path))[-1]["outcome"] == "clean"


@pytest.mark.parametrize("site", [{"updater": "apt"}], indirect=True)
def test_a_host_key_that_a_restore_brings_is_trusted_and_no_other(site, tmp_path):
    rekey = shlex.join(site.ssh_command(f"sudo -S sh -c {shlex.quote(NEW_KEY)}"))
    command = f"{site.vars['testbed_restore']['command']} && echo {site.vars['ansible_become_password']} | {rekey}"
    (tmp_path / "roles/greet/tasks").mkdir(parents=True)
    (tmp_path / "roles/greet/tasks/main.yml").write_text(json.dumps([{"raw": "true"}]))
    ours = {"testbed_restore": {"command": command}, "testbed_prepare": [str(tmp_path / "roles/greet")]}
    hosts = {"ab": site.vars | ONE_TRIAL | ours | {"testbed_site": str(tmp_path)}}
    known_hosts = Path(site.vars["ansible_ssh_private_key_file"]).with_name("known_hosts")
    before = known_hosts.read_text()
    result = play(tmp_path, "resilience", hosts)
    assert (result.returncode, result.stdout.count("has changed its host key")) == (0, 2), result.stdout
    assert (valid_records(only_run(tmp_path))[-1]["outcome"], known_hosts.read_text()) == ("clean", before)
    assert play(tmp_path, "preflight", hosts, "--check").returncode == 0
    site.restore()
    assert site.sudo(NEW_KEY).returncode == 0
    assert "Host key verification failed" in play(tmp_path, "preflight", hosts, "--check").stdout
