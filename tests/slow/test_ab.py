"""The A/B example, with the real RAUC: rewound, and restored by a command that changes its host key."""

import json
import shlex
from contextlib import closing
from pathlib import Path

import pytest
from support.lab import Run, needs_lab
from support.playbooks import CHECKOUT, only_run, play, valid_records

pytestmark = needs_lab
OWN = {
    "testbed_allow_power_cut": True,
    "testbed_updater": str(CHECKOUT / "examples/rauc.sh"),
    "testbed_services": ["edge-app.service"],
    "testbed_checks": ["/opt/agent/agent | grep -q ^ready"],
    "resilience_trials": 1,
}
# A restore brings back the snapshot's random state, which can give the same key again. The ioctl is RNDRESEEDCRNG.
NEW_KEY = (
    "python3 -c 'import fcntl; fcntl.ioctl(0, 0x5207)' </dev/random"
    " && cd /etc/ssh && rm ssh_host_* && ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key"
    " && sync && systemctl restart ssh"
)


@pytest.fixture
def site(tmp_path_factory):
    with closing(Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": {"updater": "rauc"}}})) as run:
        yield run.site("one")


def test_a_cut_leaves_a_whole_slot_and_rewind_goes_back_to_the_old_one(site, tmp_path):
    result = play(tmp_path, "resilience", {"ab": site.vars | OWN | {"testbed_restore": "rewind"}})
    trial = valid_records(only_run(tmp_path))[-1]
    assert (result.returncode, trial["outcome"], trial["updater"]) == (0, "clean", "rauc.sh"), result.stdout
    assert "proving that rewind works" in result.stdout
    assert site.ssh("/opt/agent/agent").stdout == "ready 1\n"


def test_a_host_key_that_a_restore_brings_is_trusted_and_no_other(site, tmp_path):
    rekey = shlex.join(site.ssh_command(f"sudo -S sh -c {shlex.quote(NEW_KEY)}"))
    command = f"{site.vars['testbed_restore']['command']} && echo {site.vars['ansible_become_password']} | {rekey}"
    (tmp_path / "roles/greet/tasks").mkdir(parents=True)
    (tmp_path / "roles/greet/tasks/main.yml").write_text(json.dumps([{"raw": "true"}]))
    ours = {"testbed_restore": {"command": command}, "testbed_prepare": [str(tmp_path / "roles/greet")]}
    hosts = {"ab": site.vars | OWN | ours | {"testbed_site": str(tmp_path)}}
    known_hosts = Path(site.vars["ansible_ssh_private_key_file"]).with_name("known_hosts")
    before = known_hosts.read_text()
    result = play(tmp_path, "resilience", hosts)
    assert (result.returncode, result.stdout.count("has changed its host key")) == (0, 2), result.stdout
    assert (valid_records(only_run(tmp_path))[-1]["outcome"], known_hosts.read_text()) == ("clean", before)
    assert play(tmp_path, "preflight", hosts, "--check").returncode == 0
    site.restore()
    assert site.sudo(NEW_KEY).returncode == 0
    assert "Host key verification failed" in play(tmp_path, "preflight", hosts, "--check").stdout
