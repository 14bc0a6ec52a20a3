"""The main job on real input: a stock Debian 12 as a site's device, with a genuine security update pending.

To follow it, give pytest a --basetemp. The playbooks' output, the console and the results grow in its folders "stock*".
"""

import platform
import re
import subprocess
from contextlib import closing

import pytest
from support.lab import needs_lab
from support.playbooks import only_run, start, valid_records
from support.rollouts import kept_run, last_words
from support.stock_debian import BOOT_SECONDS, StockDevice, stock_debian
from support.twins import tree_of

pytestmark = [needs_lab, pytest.mark.skipif(platform.machine() != "x86_64", reason="the stock Debian is a PC")]
SETTINGS = {
    "testbed_allow_power_cut": True,
    "resilience_trials": 3,
    "resilience_seed": 1,
    "resilience_boot_timeout": BOOT_SECONDS,
}
REPAIRED = ("clean", "needs_repair", "silent_damage")
PLAYBOOK_SECONDS = 4 * 3600
#: What the system makes anew, with other bytes each time: from the packages' files, or from the clock and the network.
GENERATED = "/boot/initrd.img-* *.pyc /var/lib/systemd/timers /var/lib/systemd/timesync /var/lib/dhcp/*.leases"
QUESTIONS = {
    "packages": "dpkg-query -W -f '${db:Status-Abbrev} ${Package} ${Version}\\n'",
    "automatic packages": "apt-mark showauto",
    "running kernel": "uname -r",
    "modules": "ls /lib/modules && modprobe dummy numdummies=0 && modprobe -r dummy",
    "boot files": "ls /boot && readlink /vmlinuz /initrd.img && grep -o 'vmlinuz-[^ ]*' /boot/grub/grub.cfg",
    "plan": "apt-get -s full-upgrade | grep -E '^(Inst|Remv) '",
}


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stock")


@pytest.fixture
def device(folder):
    with closing(StockDevice(folder / "device", stock_debian())) as device:
        device.boot()
        yield device


def state_of(device):
    """Asks Debian's own tools, and none of the collection's scripts."""
    state = {}
    for subject, command in QUESTIONS.items():
        answer = device.sudo(command)
        assert answer.returncode == 0, f"{subject}: {answer.stderr}"
        state[subject] = answer.stdout.splitlines()
    return state


def play_logged(folder, playbook, device, **variables):
    """Returns the output of a playbook that passed, which also goes to PLAYBOOK.log as it comes."""
    log = folder / f"{playbook}.log"
    with start(folder, playbook, {"stock": device.vars | SETTINGS | variables}) as process:
        try:
            subprocess.run(
                ["tee", log], stdin=process.stdout, stdout=subprocess.DEVNULL, timeout=PLAYBOOK_SECONDS, check=True
            )
            process.wait(60)
        finally:
            process.kill()
    output = log.read_text()
    assert process.returncode == 0, output
    assert "Traceback" not in output
    return output


def test_three_cuts_in_a_security_update_are_repaired_and_rewound(folder, device, capsys):
    assert "password is required" in device.ssh("sudo -n true").stderr
    baseline = state_of(device)
    plan = "\n".join(baseline["plan"])
    # A new package has no old version in brackets.
    for wanted in (r"libc6 \[\S+\]", r"linux-image-\d\S+"):
        if not re.search(rf"^Inst {wanted} \(\S+ Debian-Security:", plan, re.MULTILINE):
            pytest.skip(f"Debian's security suite does not offer both libc6 and a new kernel today:\n{plan}")

    assert f"{len(baseline['plan'])} packages pending" in play_logged(folder, "preflight", device)
    assert state_of(device) == baseline

    output = play_logged(folder, "resilience", device)
    with capsys.disabled():
        print(f"\n{plan}\n{output}")
    records = valid_records(only_run(folder))
    (control,) = (record for record in records if record["kind"] == "control")
    assert (control["outcome"], control["conditions"]["touches_boot"]) == ("clean", True)
    trials = [record for record in records if record["kind"] == "trial" and record["outcome"] in REPAIRED]
    assert [trial["trial"] for trial in trials] == [1, 2, 3]
    # Each trial starts only once the rewound device matches its baseline, and one that does not is stopped.
    assert [record for record in records if record["kind"] == "stop"] == []
    for trial in trials:
        assert trial["conditions"]["restore"] == "rewind"
        assert trial["conditions"]["update"] == control["conditions"]["update"]
    assert state_of(device) == baseline


def test_a_hardened_device_repairs_itself_after_each_cut(folder, device, capsys):
    output = play_logged(folder, "resilience", device, testbed_prepare=["edgelab.testbed.harden"])
    with capsys.disabled():
        print(output)
    trials = [it for it in valid_records(only_run(folder)) if it["kind"] == "trial" and it["outcome"] != "missed"]
    assert [trial["outcome"] for trial in trials] == ["clean"] * 3
    assert any("self_repair" in trial for trial in trials)


def test_a_genuine_update_that_fails_its_check_leaves_the_device_as_its_twin(folder, device):
    def sh(script):
        return device.as_root(script).stdout

    # Its trials are the tests above.
    kept_run(folder, sh)
    # The untouched twin is the device itself, before the rollout.
    baseline, twin = state_of(device), tree_of(sh, GENERATED)
    libc = sh("dpkg-query -W -f '${Version}' libc6")
    host = device.vars | {"testbed_checks": [f"dpkg-query -W libc6 | cut -f 2 | grep -qxF '{libc}'"]}
    with start(folder, "update", {"stock": host}, "-e", "update_from=tested update_soak=10") as process:
        print(process.communicate(timeout=PLAYBOOK_SECONDS)[0])
    assert last_words(folder)["stock"]["status"] == "rolled_back"
    assert sorted(tree_of(sh, GENERATED) ^ twin) == []
    sh("rm /etc/apt/preferences.d/edgelab-failed-versions")
    assert state_of(device) == baseline


def test_a_study_goes_from_provisioning_to_the_report(device, folder):
    # Building liboqs, and a new kernel's initramfs, would each take very long under emulation.
    assert device.sudo("apt-mark hold linux-image-amd64 linux-image-cloud-amd64").returncode == 0
    quick = {"benchmark_profile": "quick", "pqc_profile": "quick", "resilience_trials": 1}
    chosen = {"benchmark_select": "KASUMI,Add Integer,CacheRead,boot", "pqc_select": ["X25519 with ECDSA P-256"]}
    play_logged(folder, "study", device, **quick, **chosen)
    records = valid_records(only_run(folder))
    assert [it["metric"] for it in records if it["kind"] == "measurement" and not it["value"]] == []
    assert [it["outcome"] in REPAIRED for it in records if it["kind"] == "trial"][-1]
    assert device.sudo("docker info && cc --version").returncode == 0
    page = (only_run(folder) / "report.html").read_text()
    assert 'id="outcomes"' in page
    assert 'id="measurements"' in page
