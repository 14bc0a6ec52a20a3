"""Samples of what a run keeps for a rollout, and of what a rollout leaves on a device. All must stay readable."""

import subprocess

from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.packages import KeptPackages
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import assemble

DIGEST = "54227b005a74a7c6d03132d844d8bf594fd2b72e044a6cce5ce2e273ddc9f121"
PACKAGES = {
    "files/Packages": "a list\n",
    "files/foo_2_all.deb": "a package\n",
    "SHA256SUMS": (
        "6237325672d78625e9841458644eaedb0de50f27c54306b6ab7bb5ac074e2aa9  ./Packages\n"
        "c5919a885d0e983e8bcfedc3ad1ab67b4020c2c31be5bfc2e8117f072fdc9106  ./foo_2_all.deb\n"
    ),
    "packages.txt": "foo_2_all.deb foo:all 2 verified by mirror.example_InRelease\n",
}
TESTED_RUN = "run week 7\ntime 2027-01-04T08:00:00.000Z\npackage foo 2\npackage bar 2\n"


def test_the_first_format_of_a_runs_packages_is_read(tmp_path):
    for name, text in PACKAGES.items():
        file = tmp_path / "packages" / DIGEST[:16] / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    found = [(it.path, it.size, it.package, it.is_verified) for it in KeptPackages(tmp_path, DIGEST).verify()]
    assert found == [("Packages", 7, None, False), ("foo_2_all.deb", 10, "foo:all 2", True)]


def test_the_first_format_of_a_devices_note_is_read_and_an_older_run_does_not_replace_it(tmp_path):
    (tmp_path / "tested-run").write_text(TESTED_RUN)
    (tmp_path / "own.sh").write_text("packages() { echo foo 2; echo bar 3; }")
    settings = {"STORE": str(tmp_path), "BASELINE": "run week 6\ntime 2026-12-28T08:00:00.000Z\n"}
    script = assemble(str(tmp_path / "own.sh"), settings, "note_tested_run", "patch_level", parts=["status"])
    answer = subprocess.run(["sh"], input=script, capture_output=True, text=True, check=True)
    assert answer.stdout == "run week 7\ntime 2027-01-04T08:00:00.000Z\nchanged bar 2\n"
