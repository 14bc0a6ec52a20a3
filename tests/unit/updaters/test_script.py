"""A user's own updater."""

import re
import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _distros
from ansible_collections.edgelab.testbed.plugins.plugin_utils._paths import FILES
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
    own += "\nupdate() { main; echo $__FIRMWARE; }"
    text = script.assemble(bench(own.encode()).updater, {}, "update")
    output = subprocess.run(["sh", "-s"], input=text, capture_output=True, text=True).stdout
    assert output.split() == ["theirs", "/boot/firmware"]


@pytest.mark.parametrize("name", ["finding", "skipped", "say"])
def test_a_helper_of_its_own_cannot_hide_a_finding_from_a_rollout(bench, tmp_path, name):
    own = f"{OWN}\n{name}() {{ :; }}\nexamine() {{ echo finding slot_damaged A; }}"
    own += "\nverb_flaws() { __examination_flaws new; }\nverb_await() { :; }"
    (tmp_path / "var/lib/edgelab-testbed/rollout").mkdir(parents=True)
    text = script.assemble(bench(own.encode()).updater, {"ROOT": str(tmp_path)}, "flaws", parts=["status", "rollout"])
    assert "slot_damaged A" in subprocess.run(["sh", "-s"], input=text, capture_output=True, text=True).stdout


def test_a_private_name_is_refused(bench):
    with pytest.raises(InputError, match="defines __say, which is a private name"):
        bench(f"{OWN}\n__say() {{ :; }}".encode())


def test_the_shared_code_defines_no_name_that_a_user_may_have_and_calls_no_public_helper():
    files = [file for file in FILES.glob("updaters/*/*.sh") if file.parent.name not in script.names()]
    public = re.findall(r"(?m)^(\w+)\(\)", (FILES / "updaters/common/api.sh").read_text())
    code = "".join(re.sub(r"(?m)^ *#.*", "", file.read_text()) for file in files if file.name != "api.sh")
    assert re.findall(r"(?m)^(?!__|verb_|repair_)\w+(?=\(\))", code) == []
    assert re.findall(rf"(?m)(?:^|[;&|{{(!]|\bthen|\bdo|\belse) +(?:{'|'.join(public)})(?: |;|$)", code) == []
