"""The collection, installed outside the checkout. This holds the one real trial of `make test`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import ansible_test
import pytest
from support.playbooks import CHECKOUT, TOOLS, environment, only_run, valid_records

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# The others download a tool from Ansible's own site.
OFFLINE_SANITY = """action-plugin-docs compile empty-init ignores line-endings no-assert no-get-exception
no-illegal-filenames no-smart-quotes replace-urlopen shebang symlinks use-argspec-type-path use-compat-six""".split()  # noqa: SIM905


def run(folder, *command, **env):
    result = subprocess.run(
        command,
        cwd=folder,
        env=environment(configured=False, **env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3000,
        check=False,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that the git URL serves what is being tested."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run(CHECKOUT, "git", "ls-files", "-zco", "--exclude-standard").split("\0")[:-1]:
        if os.path.lexists(CHECKOUT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)
    run(folder, "sh", "-c", "git init -q && git add -A && git -c user.name=t -c user.email=t@t.example commit -qm t")
    return folder


@pytest.fixture(scope="module")
def installs(tmp_path_factory, repository):
    folder = tmp_path_factory.mktemp("installed")
    run(repository, TOOLS / "ansible-galaxy", "collection", "build", "--output-path", folder)
    sources = {"tarball": next(folder.glob("*.tar.gz")), "git": f"git+file://{repository}"}
    for name, source in sources.items():
        install = ["collection", "install", "--no-deps", "-p", folder / name, source]
        run(folder, TOOLS / "ansible-galaxy", *install, ANSIBLE_COLLECTIONS_PATH=str(folder / name))
    return {name: folder / name / "ansible_collections/edgelab/testbed" for name in sources}


def contents(collection):
    files = [path for path in collection.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    files = [path for path in files if path.name not in ("MANIFEST.json", "FILES.json")]
    return {path.relative_to(collection): (path.read_bytes(), os.access(path, os.X_OK)) for path in files}


def test_tarball_and_git_install_the_same_files(installs):
    assert contents(installs["git"]) == contents(installs["tarball"])


def test_galaxys_importer_accepts_it(installs, tmp_path):
    (tarball,) = installs["tarball"].parents[3].glob("*.tar.gz")
    # `make test` runs ansible-lint itself.
    (tmp_path / "importer.cfg").write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")
    command = [TOOLS.parent / "importer/bin/python", "-m", "galaxy_importer.main", tarball]
    output = run(tmp_path, *command, GALAXY_IMPORTER_CONFIG="importer.cfg", ANSIBLE_COLLECTIONS_PATH="")
    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if line.startswith(("ERROR", "WARNING"))] == []


def test_sanity(installs, tmp_path):
    copy = shutil.copytree(installs["tarball"], tmp_path / "ansible_collections/edgelab/testbed")
    output = run(
        copy,
        TOOLS / "ansible-test",
        "sanity",
        "--local",
        f"--python={PYTHON}",
        *(f"--test={name}" for name in OFFLINE_SANITY),
    )
    assert output.count("Running sanity test") >= len(OFFLINE_SANITY)


def test_the_sanity_test_of_modules(installs):
    """Run directly, since ansible-test would first download pip from Ansible's own site."""
    validator = Path(ansible_test.__file__).parent / "_util/controller/sanity/validate-modules/validate.py"
    collection = installs["tarball"]
    modules = [path.relative_to(collection) for path in collection.glob("plugins/modules/*.py")]
    options = ["--arg-spec", "--collection", "ansible_collections/edgelab/testbed"]
    said = run(
        collection, sys.executable, validator, *options, *modules, ANSIBLE_COLLECTIONS_PATH=str(collection.parents[2])
    )
    assert (len(modules) > 2, said) == (True, "")


@pytest.mark.parametrize(
    ("kind", "name"), [("module", "smart_plug"), ("callback", "outcomes"), ("callback", "progress")]
)
def test_public_plugins_are_documented(installs, tmp_path, kind, name):
    path = str(installs["git"].parents[2])
    output = run(
        tmp_path, "ansible-doc", "--json", "-t", kind, f"edgelab.testbed.{name}", ANSIBLE_COLLECTIONS_PATH=path
    )
    assert json.loads(output)[f"edgelab.testbed.{name}"]["doc"]["description"]


@pytest.mark.quick
def test_a_real_trial_runs_from_any_folder(installs, tmp_path):
    collection = installs["git"]
    experiment = {"resilience_trials": 1, "resilience_window": [0.5, 0.55]}
    output = run(
        tmp_path,
        *("ansible-playbook", "edgelab.testbed.resilience", "-i", collection / "inventories/lab"),
        *("--limit", "lab-apt", "-e", json.dumps(experiment)),
        ANSIBLE_COLLECTIONS_PATH=str(collection.parents[2]),
    )
    results = only_run(tmp_path)
    _, control, *trials = valid_records(results)
    trial = trials[-1]
    assert control["outcome"] == "clean"
    assert f"trial 1/1: {trial['outcome']}" in output
    # Where the cut lands depends on the machine's load. Wherever that is, the guest must boot and end up sound.
    assert trial["outcome"] in ("clean", "needs_repair", "silent_damage", "missed")
    assert any(record["boot"]["seconds"] and record["cut"]["actual"] for record in trials)
    assert (trial["label"], trial["system"]["virtual"], trial["system"]["kernel"][:5]) == ("lab-apt", True, "6.12.")
    assert "Unpacking libc6" in (results / control["logs"] / "update.log").read_text()
    assert (results / trial["logs"] / "console.log").stat().st_size > 0
