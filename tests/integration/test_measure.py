"""benchmark and pqc on localhost, with the real mbw, liboqs and stress-ng."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from support.playbooks import environment, only_run, play, start, valid_records
from support.plugs import wait_until

TOOLS = ("mbw", "stress-ng", "cmake", "cc")
pytestmark = pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"needs {', '.join(TOOLS)}")
HERE = ("-e", "testbed_hosts=localhost", "-e", "benchmark_profile=quick pqc_profile=quick")


def at_home(tmp_path):
    """Only the work folder moves: downloads are kept from run to run."""
    real = {"XDG_CACHE_HOME": str(Path.home() / ".cache"), "CARGO_HOME": str(Path.home() / ".cargo")}
    real["RUSTUP_HOME"] = str(Path.home() / ".rustup")
    return real | environment(HOME=str(tmp_path))


def stressors(folder):
    def works_there(process):
        try:
            return (process / "comm").read_text().startswith("stress-ng") and folder in (
                process / "cwd"
            ).readlink().parents
        except OSError:
            return False

    return list(filter(works_there, Path("/proc").glob("[0-9]*")))


def test_localhost_is_measured_and_an_unreachable_host_fails_with_every_metric_accounted_for(tmp_path):
    hosts = {"here": {"ansible_connection": "local"}, "gone": {"ansible_host": "127.0.0.1", "ansible_port": 1}}
    options = ("-e", "benchmark_profile=quick benchmark_select=ram")
    result = play(tmp_path, "benchmark", hosts, *options, env=at_home(tmp_path))
    assert result.returncode, result.stdout
    assert "Rig failed, gone: benchmark: " in result.stdout
    valid_records(only_run(tmp_path))
    totals = json.loads((only_run(tmp_path) / "summary.json").read_text())["measurements"]
    assert sorted((own["measured"], len(own["not_measured"])) for own in totals.values()) == [(0, 9), (9, 0)]


@pytest.mark.parametrize("options", [("--check",), ("-e", "pqc_select=Kyber")])
def test_check_mode_and_bad_input_leave_nothing(tmp_path, options):
    result = play(tmp_path, "pqc", {}, *HERE, *options, env=at_home(tmp_path))
    assert ("would measure" if options[0] == "--check" else "pqc_select has 'Kyber'") in result.stdout
    assert not (tmp_path / "results").exists()


def test_the_load_ends_with_a_killed_controller_and_finished_figures_stay(tmp_path):
    def finished():
        return [line for file in tmp_path.glob("results/*/records.jsonl") for line in file.open() if "decaps" in line]

    with start(tmp_path, "pqc", {}, *HERE, "-e", "pqc_select=ml-kem", env=at_home(tmp_path)) as process:
        try:
            wait_until(lambda: process.poll() is not None or (finished() and stressors(tmp_path)), 900)
            assert process.poll() is None, process.stdout.read()
        finally:
            os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: not stressors(tmp_path))
    # The sample was interrupted, and did not merely run out.
    assert not (tmp_path / "edgelab-testbed-work/job/done").exists()
    figures = valid_records(only_run(tmp_path))[1:4]
    assert [record["metric"] for record in figures] == [f"ML-KEM-512 {name}" for name in ("keygen", "encaps", "decaps")]
    assert all(record["value"] and record["conditions"]["load"] for record in figures)
    again = play(tmp_path, "benchmark", {}, *HERE, "-e", "benchmark_select=Copy128MiB", env=at_home(tmp_path))
    assert again.returncode == 0, again.stdout
    assert not (tmp_path / "edgelab-testbed-work").exists()


def test_the_cost_of_a_signed_update_has_the_sizes_of_the_specifications(tmp_path):
    result = play(tmp_path, "pqc", {}, *HERE, "-e", "pqc_select=suit", env=at_home(tmp_path))
    figures = {it["metric"].removeprefix("SUIT "): it["value"] for it in valid_records(only_run(tmp_path))[1:]}
    assert (result.returncode, len(figures), all(figures.values())) == (0, 42, True), result.stdout
    names = ("Ed25519", "ES256", "ML-DSA-44", "Falcon-512 (provisional)")
    sizes = [(figures[f"{name} public key"], figures[f"{name} signature"]) for name in names]
    assert sizes == [(32, 64), (65, 64), (1312, 2420), (897, 666)]
    assert figures["ML-DSA-44 overhead on 50 kB"] == pytest.approx(figures["ML-DSA-44 manifest"] / 500, 0.001)
    assert "Falcon-512 (provisional)</th>" in (only_run(tmp_path) / "report.html").read_text()


def test_the_memory_metrics_and_botans_old_ciphers_need_no_download(tmp_path):
    # Debian 13's program, which lacks the two ciphers.
    (botan := tmp_path / "bin/botan").parent.mkdir()
    botan.write_text("#!/bin/sh\necho 3.7.1\n")
    botan.chmod(0o755)
    env = at_home(tmp_path) | {"PATH": f"{botan.parent}:{environment()['PATH']}"}
    chosen = json.dumps({"benchmark_select": ["KASUMI", "CAST-256", "Triad Integer", "Copy Float", "CacheRead"]})
    result = play(tmp_path, "benchmark", {}, *HERE, "-e", chosen, env=env)
    records = {it["metric"]: it for it in valid_records(only_run(tmp_path)) if it["kind"] == "measurement"}
    assert [name for name, record in records.items() if not record["value"]] == [], result.stdout
    assert records["KASUMI"]["tool"]["version"].startswith("2.")
    assert (records["CacheRead"]["engine"], records["CacheRead"]["tool"]["name"]) == ("packages", "edgelab-memory")
