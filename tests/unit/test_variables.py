"""The declarations in the roles' argument_specs.yml, against the code and the manual."""

import re

import pytest
import yaml
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.faults import FAULTS
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.progress import PHASES
from ansible_collections.edgelab.testbed.plugins.plugin_utils._variables import DECLARATIONS, read_variable
from support.playbooks import CHECKOUT

PREFIXES = "|".join({name.partition("_")[0] for name in DECLARATIONS})
TABLE = re.compile(r"(?m)^\| Variable \| Default \|.*\n\|---.*\n((?:\|.*\n)+)")


def rows_of(*pages):
    """Yields the name and the default of each variable in the pages' tables."""
    for row in "".join(table for page in pages for table in TABLE.findall(page.read_text())).splitlines():
        _, names, default, *_ = row.split("|")
        for name in re.findall(rf"`((?:{PREFIXES})_\w+)`", names):
            yield name, default.strip()


ROWS = list(rows_of(*CHECKOUT.glob("docs/**/*.md"), *CHECKOUT.glob("roles/*/README.md")))


def test_the_manuals_tables_have_each_declared_variable_and_no_other():
    assert {name for name, _ in ROWS} == set(DECLARATIONS)


@pytest.mark.parametrize(("name", "stated"), [row for row in ROWS if row[0] != "stack_packages"])
def test_a_table_gives_the_declared_default(name, stated):
    declared = DECLARATIONS[name].get("default")
    first = stated.partition(";")[0]
    if declared in (None, [], {}):
        assert not re.fullmatch(r"`?(true|false|\d+|\[.*\])`?", first)
    else:
        assert yaml.safe_load(first.strip("`")) == declared


@pytest.mark.parametrize("name", DECLARATIONS)
def test_a_default_is_a_valid_value(name):
    default = DECLARATIONS[name].get("default")
    assert read_variable({}, name) == (
        tuple(default) if DECLARATIONS[name]["type"] == "list" and default is not None else default
    )


def test_only_a_value_with_several_types_is_raw():
    raw = {name for name, declaration in DECLARATIONS.items() if declaration["type"] == "raw"}
    assert raw == {"testbed_hosts", "testbed_restore", "testbed_workload", "stack_authorized_keys"}


def test_the_declared_choices_are_those_that_the_code_has():
    assert DECLARATIONS["resilience_fault"]["choices"] == list(FAULTS)
    assert DECLARATIONS["resilience_phase"]["choices"] == list(PHASES)
