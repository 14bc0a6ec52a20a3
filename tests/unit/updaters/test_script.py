"""A user's own updater."""

import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _distros
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.checks import check_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters import script

OWN = "packages() { :; }; stage() { :; }\nupdate() {\n  say phase install\n}\nexamine() { :; }\nladder () { :; }"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, **variables):
        (tmp_path / "my updater").write_bytes(content)
        return read_bench("pi", {"testbed_updater": "my updater"} | variables)

    return read


@pytest.mark.parametrize("content", [OWN.encode(), OWN.replace("\n", "\r\n").encode("utf-8-sig")])
def test_it_runs_as_it_was_saved(bench, content):
    text = script.assemble(bench(content).updater, {}, "update")
    assert subprocess.run(["sh", "-s"], input=text, capture_output=True, text=True).stdout == "phase install\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"update() {", "is not POSIX sh"),
        (OWN.replace("examine", "# examine").encode(), "does not define examine"),
        (OWN.encode("utf-16"), "a readable script, in UTF-8"),
    ],
)
def test_a_script_that_cannot_work_is_refused(bench, content, message):
    with pytest.raises(InputError, match=message):
        bench(content)


def test_rewind_needs_its_functions(bench):
    check_bench(bench(OWN.encode(), testbed_restore="prompt"), read_design({}, 0))
    with pytest.raises(InputError, match="does not define keep_old, rewind"):
        check_bench(bench(OWN.encode()), read_design({}, 0))


def test_it_needs_no_known_distro():
    assert _distros.name_and_updater(_distros.identify(["ID=poky"]), None, "/own.sh") == ("poky", "/own.sh")


def test_its_names_do_not_replace_ours(bench):
    own = f"{OWN}\nFIRMWARE=theirs\nmain() {{ echo $FIRMWARE; }}\nfound() {{ :; }}\nhave() {{ false; }}"
    own += "\nupdate() { main; echo $edgelab_FIRMWARE; }"
    text = script.assemble(bench(own.encode()).updater, {}, "update")
    output = subprocess.run(["sh", "-s"], input=text, capture_output=True, text=True).stdout
    assert output.split() == ["theirs", "/boot/firmware"]
