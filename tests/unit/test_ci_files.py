"""The example CI files. tests/slow/test_weekly.py runs their commands."""

import subprocess

import pytest
from support.ci_files import FOLDER, GITHUB, GITHUB_SCRIPTS, GITLAB, GITLAB_SCRIPTS
from support.playbooks import TOOLS


@pytest.mark.parametrize(("file", "schema"), [("gitlab-ci", "gitlab-ci"), ("github-actions", "github-workflows")])
def test_the_file_follows_its_services_schema(file, schema):
    subprocess.run(
        [TOOLS / "check-jsonschema", f"--builtin-schema=vendor.{schema}", FOLDER / f"{file}.yml"], check=True
    )


def test_both_files_run_the_same_commands_and_those_pass_shellcheck():
    assert list(GITHUB_SCRIPTS.items()) == list(GITLAB_SCRIPTS.items())
    for script in GITLAB_SCRIPTS.values():
        subprocess.run(["shellcheck", "--shell=bash", "-"], input=script, text=True, check=True)


def test_the_gate_counts_as_many_parts_as_the_matrix_has():
    assert int(GITLAB["variables"]["PARTS"]) == len(GITLAB["test"]["parallel"]["matrix"][0]["PART"])
    assert int(GITHUB["env"]["PARTS"]) == len(GITHUB["jobs"]["test"]["strategy"]["matrix"]["part"])
