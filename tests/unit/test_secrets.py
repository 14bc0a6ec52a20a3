"""A user's command may hold a secret."""

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError, RigError
from ansible_collections.edgelab.testbed.plugins.module_utils._power.command import CommandSwitch
from ansible_collections.edgelab.testbed.plugins.module_utils._power.options import parse_switch
from ansible_collections.edgelab.testbed.plugins.module_utils._secrets import without_command
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench


@pytest.mark.parametrize(
    ("command", "output", "shown"),
    [
        ("PASS=hunter psql", "+ PASS=hunter", "+ PASS=********"),
        ("curl http://me:hunter@pdu/on", "curl: (22) http://me:hunter@pdu/on", "curl: (22) http://me:********@pdu/on"),
        ("snmpset -c s3cret7 pdu", "Unknown community s3cret7", "Unknown community ********"),
        ("login -p hunter", "+ login -p hunter", "+ ********"),
        ("relay on", "relay: no such device", "relay: no such device"),
    ],
)
def test_its_output_is_masked(command, output, shown):
    assert without_command(output, command) == shown


@pytest.mark.parametrize("command", ["S3CRET-hunter2", "set -x; TOKEN=S3CRET false", "echo S3CRET; exit 3"])
def test_a_switch_that_fails_does_not_show_it(command):
    options = parse_switch(dict.fromkeys(("on_command", "off_command", "state_command"), command))
    switch = CommandSwitch(options, options.commands)
    for work in (switch.is_on, switch.send_off_now):
        with pytest.raises(RigError) as caught:
            work()
        assert "S3CRET" not in str(caught.value)


@pytest.mark.parametrize(
    "variables",
    [
        {"testbed_checks": [{"curl -H 'Token": "S3CRET'"}]},
        {"testbed_checks": [{"name": "db", "command": ["S3CRET"]}]},
        {"testbed_checks": [["S3CRET"]]},
        {"testbed_workload": {"command": "S3CRET )", "verify": "cat"}},
        {"testbed_workload": "PASS=S3CRET write"},
        {"testbed_workload": ["PASS=S3CRET write"]},
        {"testbed_restore": {"command": ["S3CRET"]}},
        {"testbed_restore": "flash S3CRET"},
    ],
)
def test_a_refusal_does_not_show_it(variables):
    with pytest.raises(InputError) as caught:
        read_bench("pi", variables)
    assert "S3CRET" not in str(caught.value)
