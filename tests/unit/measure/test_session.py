"""A session on this machine's own shell, with a scripted mbw, so that noise and faults can be planted."""

import io
import os
import shutil
import subprocess
from dataclasses import replace

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError, RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device import shell as device_shell
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.job import Setup, read_labelled_lines
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.results import write_plan, write_unmeasured
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.session import Session
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.suites import read_suite
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.work_folder import WorkFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.metrics import Metric
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.writer import RecordWriter
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.closing import close_run
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from support.playbooks import valid_records
from support.plugs import EmulatedPlug

MBW = """#!/bin/sh
[ "$1" != --version ] || { echo 9.9; exit; }
step=$(head -n 1 "$HOME/steps"); sed -i 1d "$HOME/steps"
copy() { printf 'AVG\\tMethod: MEMCPY\\tElapsed: 0.1\\tMiB: 128.00000\\tCopy: %s MiB/s\\n' "$1"; }
eval "$step"
"""


class Rig:
    def __init__(self, tmp_path):
        self.home, self.sys, self.folder = tmp_path / "a home", tmp_path / "sys", RunFolder.create(tmp_path, "run")
        self.plant("a home/bin/mbw", MBW).chmod(0o755)
        self.drops, self.calls, self.asked = set(), 0, []

    def plant(self, name, text):
        path = self.home.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def shell(self, script):
        env = {"HOME": str(self.home), "SYS": str(self.sys), "PATH": f"{self.home}/bin:{os.environ['PATH']}"}
        done = subprocess.run(["sh", "-c", script], env=env, capture_output=True, text=True, timeout=60, check=False)
        self.calls += 1
        if self.calls in self.drops:
            raise device_shell.UnreachableError("dropped")
        return device_shell.Result(done.returncode, done.stdout.splitlines(), done.stderr)

    def run(self, *steps, select="Copy128MiB", mebibytes=1, change=lambda job: job, **variables):
        self.plant("a home/steps", "".join(f"{step}\n" for step in steps))
        suite = read_suite("benchmark", {"benchmark_engine": "packages", "benchmark_select": select, **variables})
        suite = replace(suite, jobs=[change(replace(job, mebibytes=mebibytes)) for job in suite.jobs])
        bench = read_bench("pi", variables)
        self.suite, self.writer = suite, RecordWriter(self.folder, bench.site, bench.host, bench.label, bench.distro)
        write_plan(self.writer, suite)
        work_folder = WorkFolder(self.shell, shutil.copy, io.StringIO())
        Session(suite, work_folder, self.writer, bench.power, self.asked.extend, print).run()
        assert not (self.home / "edgelab-testbed-work").exists()
        return valid_records(self.folder.path)[1:]


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def copies(*values):
    return [f"copy {value}" for value in values]


def test_a_steady_figure_is_the_mean_of_three_with_its_tool_and_arguments(rig):
    (record,) = rig.run(*copies(100, 101, 102, 999))
    assert (record["value"], record["samples"], record["noisy"]) == (101, [100, 101, 102], False)
    assert (record["tool"], record["arguments"]) == ({"name": "mbw", "version": "9.9"}, "mbw -q -n100 -t0 128")
    assert record["conditions"]["kernel"] == os.uname().release
    assert record["conditions"]["page_size"] == os.sysconf("SC_PAGE_SIZE")
    assert record["conditions"]["throttled"] is None


@pytest.mark.parametrize(
    ("values", "taken", "noisy"), [([96, 104, 100, 100, 100], 4, False), ([50, 150] * 6, 10, True)]
)
def test_noise_is_repeated_up_to_a_limit_and_then_flagged(rig, values, taken, noisy):
    (record,) = rig.run(*copies(*values))
    assert (record["samples"], record["noisy"]) == (values[:taken], noisy)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("echo 'no memory' >&2; exit 3", "mbw failed with status 3: no memory"),
        ("echo hello", "the tool printed no figure: hello"),
        ("copy 0.0", "the tool reported 0"),
    ],
)
def test_a_failure_has_its_reason_and_no_value_and_costs_no_other_metric(rig, step, reason):
    first, second = rig.run(step, *copies(7, 7, 7), select="Copy128MiB,copy128mib-fixedsize")
    assert (first["value"], first["samples"], second["value"]) == (None, [], 7)
    assert reason in first["reason"]
    summary, text = close_run(rig.folder)
    assert (summary["status"], summary["measurements"]["pi"]["measured"]) == ("passed", 1)
    assert reason in text


def test_a_clock_that_gives_zero_costs_only_its_own_metric(rig):
    metrics = tuple(Metric("md5", name, "ms", "lower") for name in ("wall", "cpu"))
    steps = ["echo wall: 5; echo cpu: 0"] * 3
    wall, cpu = rig.run(*steps, change=lambda job: replace(job, metrics=metrics, read=read_labelled_lines(metrics)))
    assert (wall["samples"], wall["reason"]) == ([5, 5, 5], None)
    assert (cpu["value"], cpu["reason"]) == (None, "the tool reported 0, which no working run gives")


def test_an_archive_that_cannot_be_downloaded_costs_only_its_own_metrics(rig, capsys):
    def unreachable():
        raise RigError("Fetch it elsewhere, and save it as mbw.tar.")

    def needs_archive(job):
        is_lost = job.title == "Copy128MiB"
        return replace(job, needs=("absent",), setups=(Setup("building", ("true",), unreachable),)) if is_lost else job

    lost, kept = rig.run(*copies(7, 7, 7), select="Copy128MiB,Copy128MiB-FixedSize", change=needs_archive)
    assert (lost["reason"], kept["value"]) == ("Fetch it elsewhere, and save it as mbw.tar.", 7)
    assert "leaving out Copy128MiB: Fetch it elsewhere" in capsys.readouterr().out
    assert rig.asked == []
    assert close_run(rig.folder)[0]["status"] == "passed"
    with pytest.raises(RigError, match="Fetch it elsewhere"):
        rig.run(select="Copy128MiB,boot", change=needs_archive)


def test_too_little_space_is_found_before_anything_runs_and_a_run_with_no_figure_fails(rig):
    (record,) = rig.run(*copies(1), mebibytes=2**50)
    assert "benchmark_dir" in record["reason"]
    assert (rig.home / "steps").read_text() == "copy 1\n"
    assert close_run(rig.folder)[0]["status"] == "rig_failed"


def test_a_start_that_measured_nothing_does_not_fail_the_next_run_of_its_name(rig):
    rig.run(*copies(1), mebibytes=2**50)
    rig.run(*copies(5, 5, 5))
    summary, text = close_run(rig.folder)
    assert summary["status"] == "passed"
    assert "benchmark_dir" not in text


def test_a_folder_that_is_not_there_is_refused(rig):
    with pytest.raises(InputError, match="cannot write to /no/such"):
        rig.run(benchmark_dir="/no/such")


def test_dropped_connections_and_a_killed_sample_lose_nothing(rig, monkeypatch):
    monkeypatch.setattr(device_shell, "_PAUSE_SECONDS", 0)
    rig.drops = set(range(2, 99, 3))
    (record,) = rig.run("kill -TERM 0", *copies(*[5] * 9))
    assert record["samples"] == [5, 5, 5]


def test_a_device_that_stays_silent_keeps_what_it_has_measured(rig, monkeypatch):
    monkeypatch.setattr(device_shell, "PATIENCE_SECONDS", 0)
    answer = rig.shell

    def shell(script):
        if "-t2" in script.rpartition("main packaged")[2]:
            raise device_shell.UnreachableError("No route to host")
        return answer(script)

    rig.shell = shell
    with pytest.raises(device_shell.UnreachableError):
        rig.run(*copies(5, 5, 5), select="Copy128MiB,Copy128MiB-FixedSize")
    assert "after 1 of 2" in close_run(rig.folder)[0]["rig_faults"][0]["reason"]
    write_unmeasured(rig.writer, rig.suite, "No route to host")
    records = valid_records(rig.folder.path)[1:]
    assert [(record["value"], record["reason"]) for record in records] == [(5, None), (None, "No route to host")]
    assert close_run(rig.folder)[0]["status"] == "rig_failed"


@pytest.mark.parametrize(("bits", "throttled"), [("50005", True), ("50000", False), ("0", False)])
def test_a_pi_is_throttled_only_by_what_holds_now(rig, bits, throttled):
    for name, text in {
        "scaling_max_freq": 1800000,
        "scaling_cur_freq": 1500000,
        "scaling_governor": "ondemand",
    }.items():
        rig.plant(f"sys/devices/system/cpu/cpu0/cpufreq/{name}", f"{text}\n")
    rig.plant("sys/class/thermal/thermal_zone0/temp", "81300\n")
    rig.plant("sys/devices/platform/soc/soc:firmware/get_throttled", f"{bits}\n")
    rig.plant("sys/firmware/devicetree/base/model", "Raspberry Pi 4 Model B\0")
    (record,) = rig.run(*copies(5, 5, 5))
    wanted = {"max_mhz": 1800, "mhz": 1500, "governor": "ondemand", "celsius": 81.3, "cpu": "Raspberry Pi 4 Model B"}
    assert (wanted | {"throttled": throttled}).items() <= record["conditions"].items()
    assert ("Throttled" in close_run(rig.folder)[1]) == throttled


def test_energy_is_the_meters_power_over_the_tools_own_time(rig):
    with EmulatedPlug() as plug:
        plug.outlets[0].watts = 4.0
        _, energy = rig.run(*["sleep 0.25; copy 5"] * 2, testbed_power=plug.options, benchmark_profile="quick")
        assert plug.switched == []
    assert (energy["metric"], energy["unit"], energy["watts"]) == ("Copy128MiB energy", "J", 4)
    assert energy["value"] >= 1
    assert "emulated plug" in close_run(rig.folder)[1]


def test_a_plug_that_fails_costs_only_the_energy(rig):
    with EmulatedPlug("klap2") as plug:
        power = plug.options | {"password": "wrong"}
        figure, energy = rig.run(*copies(5, 5), testbed_power=power, benchmark_profile="quick")
    assert (figure["value"], energy["value"]) == (5, None)
    assert "password" in energy["reason"]


def test_a_meter_that_fails_is_recorded_with_its_fault(rig):
    with EmulatedPlug() as plug:
        plug.faults.meter_fails = True
        figure, energy = rig.run(*copies(5, 5), testbed_power=plug.options, benchmark_profile="quick")
    assert (figure["value"], energy["value"], energy["coverage"]) == (5, None, 0)
    assert "emulated failure" in energy["reason"]
