from types import SimpleNamespace

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.earlier_baseline import settings_digest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._variables import names_of

USUAL = {"testbed_lab": {}, "testbed_prepare": ["edgelab.testbed.harden"], "testbed_checks": ["true"]}


def digest(**changes):
    variables = USUAL | changes
    experiment = SimpleNamespace(bench=read_bench("pi", variables), design=read_design(variables, 1))
    return settings_digest(experiment, lambda role: {name: variables.get(name) for name in names_of(role)})


@pytest.mark.parametrize(
    "changes",
    [
        {"testbed_prepare": []},
        {"harden_boot": True},
        {"testbed_checks": ["false"]},
        {"testbed_services": ["app"]},
        {"testbed_honest_disk": False},
        {"testbed_label": "other"},
    ],
)
def test_what_goes_into_a_baseline_changes_its_digest(changes):
    assert digest(**changes) not in (digest(), None)


def test_the_cuts_and_the_labs_ports_do_not():
    others = {"resilience_seed": 7, "resilience_trials": 9, "resilience_phase": "settle"}
    assert digest(**others, testbed_console="127.0.0.1:1", testbed_power={"host": "127.0.0.1"}) == digest()


@pytest.mark.parametrize("role", ["our_app", "edgelab.testbed.suit"])
def test_a_role_that_may_read_files_is_always_run_again(role):
    assert digest(testbed_prepare=["edgelab.testbed.harden", role]) is None
