"""`make run IMAGE=` on images that have nothing of the lab's inside, in their genuine security updates."""

import hashlib
import os
import re
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.firmware import boot_partition
from support.lab import BOOT_ID, Run, needs_lab, wait_until
from support.pi_debian import needs_arm64, pi_debian
from support.playbooks import CHECKOUT, only_run, play, valid_records
from support.stock_debian import image_to_ship

pytestmark = needs_lab
COUNTED = ("clean", "needs_repair", "silent_damage", "broken", "lost")
SLOW_KERNEL_COPY = """
- name: Copy the kernel in place, slowly, before each update
  become: true
  ansible.builtin.copy:
    dest: /etc/apt/apt.conf.d/99slow
    content: |
      DPkg::Pre-Invoke {"k=/boot/firmware/vmlinuz; head -c 4M /vmlinuz >$k; sync; sleep 25; cp /vmlinuz $k; sync";};
"""


def digest(file):
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def make_run(image, folder, trials):
    options = f"ARGS=-e resilience_trials={trials} -e resilience_seed=1 -e testbed_results_dir={folder}/results"
    command = ["env", "PATH=/usr/local/bin:/usr/bin:/bin", "make", "run", f"IMAGE={image}", options]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=CHECKOUT, text=True, check=False, **pipes)
    print(done.stdout)
    return done


def check_make_run(image, folder, board):
    before = digest(image)
    assert make_run(image, folder, 2).returncode == 0
    records = valid_records(only_run(folder))
    (control,) = (record for record in records if record["kind"] == "control")
    assert (control["outcome"], control["conditions"]["board"], control["system"]["virtual"]) == ("clean", board, True)
    assert "a key in /root/.ssh/authorized_keys" in control["conditions"]["lab_added"]
    assert "debian-security" in (only_run(folder) / control["logs"] / "device.log").read_text()
    trials = [record for record in records if record["kind"] == "trial" and record["outcome"] in COUNTED]
    assert sorted(trial["trial"] for trial in trials) == [1, 2]
    assert {trial["cut"]["phase"] for trial in trials} <= {"install", "finish"}
    assert digest(image) == before


@needs_arm64
def test_debian_for_the_pi(tmp_path):
    check_make_run(pi_debian(), tmp_path, "pi3")
    again = make_run(pi_debian(), tmp_path / "again", 1)
    assert again.returncode == 0
    assert "using an earlier run's baseline" in again.stdout
    assert "booting the guest" not in again.stdout
    assert list((only_run(tmp_path / "again") / "packages").glob("*/files/*.deb"))


@needs_arm64
def test_a_missing_root_is_diagnosed(tmp_path):
    image = tmp_path / "pi.img"
    subprocess.run(["cp", "--sparse=always", pi_debian(), image], check=True)
    fat = boot_partition(image)
    fat.write("cmdline.txt", re.sub(rb"root=\S+", b"root=/dev/mmcblk0p7", fat.read("cmdline.txt")))
    failed = make_run(image, tmp_path, 1)
    said = " ".join(failed.stdout.split())
    assert failed.returncode != 0
    assert "The guest cannot boot: the root filesystem was not found" in said
    assert "/dev/mmcblk0p7 does not exist" in said
    assert "Gave up waiting" in Path(re.search(r"whole output is in (\S+\.log)", said)[1]).read_text(errors="replace")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the stock Debian is a PC")
def test_a_stock_debian_with_grub(tmp_path):
    check_make_run(image_to_ship(tmp_path), tmp_path, "generic")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the stock Debian is a PC")
def test_a_later_run_has_todays_clock_and_asks_the_sources_anew(tmp_path):
    host, seen = {"testbed_lab": {"image": str(image_to_ship(tmp_path)), "capture_update": True}}, []
    for name in ("first", "later"):
        (tmp_path / name).mkdir()
        with closing(Run(tmp_path / name, {"stock": host})) as run:
            site = run.site("stock")
            assert abs(int(site.ssh("date +%s").stdout) - time.time()) < 60
            assert site.ssh("apt-get -o APT::Update::Error-Mode=any update && apt-get download sed").returncode == 0
            files = list((run.device_folders()[0] / "captured").iterdir())
            assert any(not file.is_symlink() for file in files)
            seen.append({file.stat().st_ino for file in files if file.is_symlink()})
    # The package was stored once.
    assert seen[0] == seen[1] != set()


@needs_arm64
def test_the_pis_image_gets_the_faster_board_if_it_can_and_a_tryboot_lasts_one_boot(tmp_path):
    image = tmp_path / "pi.img"
    subprocess.run(["cp", "--sparse=always", pi_debian(), image], check=True)
    fat = boot_partition(image)
    cmdline = fat.read("cmdline.txt").replace(b"/dev/mmcblk0p2", b"LABEL=RASPIROOT")
    fat.write("cmdline.txt", cmdline)
    fat.write("trial.txt", b"tried " + cmdline)
    fat.write("tryboot.txt", fat.read("config.txt") + b"cmdline=trial.txt\n")
    with closing(Run(tmp_path, {"pi": {"testbed_lab": {"image": str(image)}}})) as run:
        site = run.site("pi")
        assert "board generic" in run.log.read_text()
        for order, is_tried in (("--reboot-argument='0 tryboot'", True), ("", False)):
            boot = site.ssh(BOOT_ID).stdout
            site.ssh(f"systemctl reboot {order}")
            wait_until(lambda boot=boot: site.ssh(BOOT_ID).stdout not in ("", boot), 900)
            assert site.ssh("cat /proc/cmdline").stdout.startswith("tried") == is_tried


@needs_arm64
def test_a_sweep_on_the_pi_after_a_role(tmp_path):
    (tmp_path / "mark/tasks").mkdir(parents=True)
    (tmp_path / "mark/tasks/main.yml").write_text("[{ansible.builtin.raw: touch /etc/prepared}]")
    host = {"testbed_lab": {"image": str(pi_debian()), "capture_update": True}}
    host |= {"testbed_prepare": [str(tmp_path / "mark")], "testbed_checks": ["test -e /etc/prepared"]}
    result = play(tmp_path, "sweep", {"pi": host}, "-e", "sweep_seed=1 sweep_states=4 sweep_minutes=7", seconds=3600)
    print(result.stdout)
    assert result.returncode == 0
    assert "control: connection lost" not in result.stdout
    states = sorted(
        (it for it in valid_records(only_run(tmp_path)) if it["kind"] == "state"), key=lambda it: it["state"]
    )
    assert (states[-1]["versions"], states[-1]["findings"]) == ("new", [])
    assert "torn" not in {state["origin"] for state in states}
    assert any(state["outcome"] in ("clean", "needs_repair") and not state["inferred"] for state in states)


def test_a_cut_that_tears_the_kernel_is_lost_and_diagnosed(tmp_path):
    (tmp_path / "slow/tasks").mkdir(parents=True)
    (tmp_path / "slow/tasks/main.yml").write_text(SLOW_KERNEL_COPY)
    host = {"testbed_lab": {}, "testbed_allow_power_cut": True, "testbed_prepare": [str(tmp_path / "slow")]}
    host |= {"resilience_trials": 1, "resilience_window": [0.3, 0.3], "resilience_boot_attempts": 1}
    result = play(tmp_path, "resilience", {"pi": host})
    print(result.stdout)
    trial = valid_records(only_run(tmp_path))[-1]
    assert trial["outcome"] == "lost"
    assert any("vmlinuz is cut short, at 4194304 of" in finding["detail"] for finding in trial["findings"])
    assert "vmlinuz is cut short" in " ".join(result.stdout.split())
