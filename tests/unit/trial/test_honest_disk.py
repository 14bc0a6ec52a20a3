import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.device import Expectations, TrialDevice


@pytest.mark.parametrize(
    ("variables", "is_honest"),
    [
        ({}, False),
        ({"testbed_honest_disk": "yes"}, True),
        ({"testbed_lab": {}}, True),
        ({"testbed_lab": {}, "testbed_honest_disk": False}, False),
    ],
)
def test_only_an_honest_disk_is_trusted_after_a_cut(variables, is_honest):
    expected = Expectations(memory="before", has_honest_disk=read_bench("pi", variables).has_honest_disk)
    expected.note_interruption()
    lines = TrialDevice(None, "apt", expected, None).script("examine").splitlines()
    assert ("MEMORY_NAME=before" in lines) == is_honest
    assert ("HONEST_DISK=1" in lines) == is_honest
