import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.lines import read_examinations


def test_each_examination_of_a_ladder_is_read():
    before, end = read_examinations(
        ["finding file_empty /a b", "note file_changed /c", "examined", "step reinstall", "versions new", "examined"]
    )
    assert (before.findings, before.notes) == ([("file_empty", "/a b")], [("file_changed", "/c")])
    assert end.is_verified


@pytest.mark.parametrize(
    "lines", [[], ["versions new"], ["versions new", "examined", "step reinstall"], ["error sudo is gone"]]
)
def test_silence_is_never_a_pass(lines):
    assert [finding.code for finding in read_examinations(lines)[-1].findings] == ["probe_failed"]


def test_an_update_that_awaits_its_reboot_is_not_verified():
    (examination,) = read_examinations(["versions new", "reboot snapshot 2", "examined"])
    assert (examination.is_sound, examination.is_verified) == (True, False)
