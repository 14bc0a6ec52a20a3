"""Measurements on a real guest, over SSH."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from support.lab import Run, needs_lab, wait_until
from support.playbooks import only_run, play, valid_records

pytestmark = needs_lab
QUICK = {"benchmark_profile": "quick", "pqc_profile": "quick"}


def test_a_study_measures_then_cuts_and_ends_with_one_report(tmp_path):
    host = {"testbed_lab": {}, "testbed_allow_power_cut": True, "resilience_trials": 1}
    result = play(tmp_path, "study", {"pi": host | QUICK | {"benchmark_select": "ram,boot", "pqc_select": "tls"}})
    assert result.returncode == 0, result.stdout
    run = only_run(tmp_path)
    measured = {it["metric"]: it for it in valid_records(run) if it["kind"] == "measurement" and it["value"]}
    assert {"Copy128MiB", "Copy128MiB energy", "Boot time", "X25519MLKEM768 with ML-DSA-65"} <= set(measured)
    summary = json.loads((run / "summary.json").read_text())
    assert summary["resilience"]["lab-apt"]["trials"] == 1
    assert summary["measurements"]["lab-apt"]["emulated"] or Path("/dev/kvm").exists()
    page = (run / "report.html").read_text()
    assert all(f'id="{name}"' in page for name in ("outcomes", "measurements"))


def test_a_measurement_survives_a_dropped_connection(tmp_path_factory, tmp_path):
    with (
        closing(Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": {}}})) as lab,
        ThreadPoolExecutor() as pool,
    ):
        site = lab.site("one")
        variables = site.vars | QUICK | {"benchmark_select": "Copy128MiB"}
        benchmark = pool.submit(play, tmp_path, "benchmark", {"pi": variables})
        # The tool stands still meanwhile, so that the connection certainly drops in the middle of a sample.
        wait_until(lambda: benchmark.done() or site.ssh("pkill -STOP -x mbw").returncode == 0, 900)
        site.sudo("pkill -KILL sshd-session")
        assert site.ssh("pkill -CONT -x mbw").returncode == 0
        result = benchmark.result()
        assert site.ssh("test -e edgelab-testbed-work").returncode == 1
    figure = valid_records(only_run(tmp_path))[1]
    assert (result.returncode, len(figure["samples"]) > 1, figure["reason"]) == (0, True, None), result.stdout
