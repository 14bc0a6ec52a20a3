"""The JSON Schema is generated from the records' types."""

import subprocess
import sys
import typing

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records import kinds
from support.playbooks import CHECKOUT, VALIDATOR, environment
from support.records import record, trial


def test_the_committed_schema_is_the_generated_one():
    command = [sys.executable, CHECKOUT / "tools/records_schema.py"]
    generated = subprocess.check_output(command, env=environment(PYTHONPATH=str(CHECKOUT / "collections")), text=True)
    assert (CHECKOUT / "files/records.schema.json").read_text() == generated, "See tools/records_schema.py"


def test_each_kind_has_a_type():
    assert set(kinds.RECORD_TYPES) == set(typing.get_args(kinds.Kind))
    assert set(kinds.RECORD_TYPES.values()) == set(typing.get_args(kinds.Record))


@pytest.mark.parametrize("wrong", [{"outcome": "fine"}, {"time": "today"}, {"downtime": -1}, {"services": "unknown"}])
def test_the_schema_refuses_a_wrong_value(wrong):
    assert VALIDATOR.is_valid(trial(1, "clean"))
    assert not VALIDATOR.is_valid(trial(1, "clean") | wrong)


def test_the_schema_asks_only_for_the_common_fields_of_an_unknown_kind():
    assert VALIDATOR.is_valid(record("mine", anything=1))
    assert not VALIDATOR.is_valid({"schema": 1, "kind": "mine"})
