"""The shareable copy of a run holds nothing of its owner's, and still opens as a report."""

import json
from collections import Counter

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.rebuild import rebuild_report
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.shareable import (
    KNOWN_PHRASES,
    shareable_records,
    write_shareable,
)
from support.playbooks import CHECKOUT, valid_records
from support.records import SAMPLE, record, saved, trial

SECRETS = ["hunter_two", "pi-07.home.example", "192.0.2.17", "10.0.2.17", "dc:a6:32:01:02:03", "/home/alice/site.yml"]
#: The reader refuses a record with any other word in these.
CLOSED_CHOICES = {
    *("kind", "outcome", "services", "step", "fault", "power"),
    *("status", "kept_boot_files", "better", "origin"),
}
TIME = "2027-01-04T10:00:00Z"
HISTORY = {
    "hardened": True,
    "version": "0.3.0+f35bb16",
    "self_repairs": [{"time": TIME, "sound": True, "repairs": ["dpkg_configure"]}],
    "boot_fallbacks": [TIME],
    "attempts_used": 0,
    "reboot_pending": True,
    "reboot_reason": "a package asks for one",
    "unclean_shutdowns": [TIME],
    "last_shutdown_unclean": True,
    "under_voltage": False,
    "kept_boot_files": "selected",
}


def sample():
    """Real records, and made-up ones with the kinds and the fields that those lack."""
    finding = [{"code": "service_down", "detail": "app.service"}]
    lists = {"findings": finding, "notes": finding, "repaired": finding, "repairs": [], "skipped_probes": ["history"]}
    conditions = {"prepare": ["own"], "image": "a.img", "workload": "card, in /srv", "imitated": "nixos-rebuild"}
    data = {"acknowledged": 9, "lost": None, "unreadable": "no such table"}
    return [
        *map(json.loads, (SAMPLE / "records.jsonl").read_text().splitlines()),
        record("plan", trials=1, inventory=["site.yml"], phases=["install"], restore="rewind", window_from="start"),
        trial(1, "data_lost", conditions=conditions, data=data, self_repair={"repairs": ["rescue"], "seconds": 3}),
        record("stop", fault="rig", reason="The plug cannot be reached.", power="on"),
        record("health", status="failing", reason="why", condition=HISTORY, set_aside=["/etc/a"], **lists),
    ]


def planted(value, plant, spared, name=None):
    """Also fills each null of a reason, and gives each object a field that no release knows."""
    if isinstance(value, dict):
        return {key: planted(item, plant, spared, key) for key, item in value.items()} | {plant("new"): plant("")}
    if isinstance(value, list):
        return [planted(item, plant, spared, name) for item in value]
    return plant(value or "") if name not in spared and (isinstance(value, str) or name == "reason") else value


@pytest.mark.parametrize("place", ["{secret}", "{secret} {text}", "{text} {secret}", "{text}{secret}"])
@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_in_any_text_is_not_copied(secret, place):
    records = planted(sample(), lambda text: place.format(secret=secret, text=text), {"kind"})
    copies = shareable_records(records)
    assert {copy["kind"] for copy in copies} == {"plan", "control", "trial", "stop", "health"}
    assert secret[:6] not in json.dumps(copies)


def test_the_folder_of_a_run_full_of_secrets_opens_as_a_report(tmp_path):
    def plant(text):
        return f"{text} {' '.join(SECRETS)}"

    run = saved(tmp_path / SECRETS[0] / "records.jsonl", planted(sample(), plant, CLOSED_CHOICES)).parent
    folder = write_shareable(RunFolder(run))
    assert folder == tmp_path / "shareable/first-pi-20261225T112750Z"
    assert [file.name for file in folder.iterdir()] == ["records.jsonl"]
    assert valid_records(folder)
    rebuild_report({"report_inputs": str(folder)}, check_mode=False)
    assert (folder / "report.html").exists()
    written = "".join(file.read_text() for file in folder.iterdir())
    assert [secret for secret in SECRETS if secret in written] == []


def test_the_copy_keeps_the_results():
    def results(records):
        trials = [it for it in records if it["kind"] == "trial"]
        return Counter(
            str([it["outcome"], it["cut"]["actual"], it["boot"], it["repairs"]])
            + str([(finding["code"], finding["step"]) for finding in it["findings"]])
            for it in trials
        )

    copies = shareable_records(sample())
    assert results(copies) == results(sample())
    assert copies[1]["system"] == {"kernel": "6.12.122", "virtual": True}
    assert copies[1]["plug"] == {"model": "HS110", "firmware": "1.0.0"}
    assert copies[-1]["condition"] == HISTORY | {"reboot_reason": "withheld"}


def test_a_reason_keeps_only_the_collections_own_phrases():
    reason = "[wiring] The device did not come back within 300 s of a power cycle (no route to pi-07.home.example)."
    (copy,) = shareable_records([record("stop", fault="input", reason=reason)])
    assert copy["reason"] == "[wiring] ... did not come back within ... (withheld)"


def test_each_known_phrase_is_still_in_a_message():
    files = [*(CHECKOUT / "plugins").rglob("*.py"), *(CHECKOUT / "roles/harden/files").glob("*.sh")]
    source = "".join(file.read_text() for file in files if file.name != "shareable.py")
    assert [phrase for phrase in KNOWN_PHRASES if phrase not in source] == []


def test_a_run_with_no_records_is_refused(tmp_path):
    with pytest.raises(InputError, match="no records of trials to share"):
        write_shareable(RunFolder(tmp_path / "misspelt"))
    assert list(tmp_path.iterdir()) == []
