import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.options import LabOptions, parse_lab


@pytest.mark.parametrize(("raw", "update"), [(None, "quick"), ({}, "quick"), ({"update": "full"}, "full")])
def test_defaults_fill_what_is_left_out(raw, update):
    assert parse_lab(raw) == LabOptions("apt", update)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ("apt", "mapping"),
        (True, "mapping"),
        ({"updates": "full"}, "'updates'.*updater, update"),
        ({"update": "big"}, "'big'.*quick, full"),
        ({"update": ["full"]}, "quick, full"),
        ({"updater": "../apt"}, "one of: apt"),
    ],
)
def test_bad_input_names_cause_and_fix(raw, message):
    with pytest.raises(InputError, match=message):
        parse_lab(raw)
