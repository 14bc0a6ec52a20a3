import subprocess
from types import SimpleNamespace

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._ansible.connection import DeviceConnection


def behind_dropbear(command, in_data):
    assert len(command) < 8000
    done = subprocess.run(["sh", "-c", command], input=in_data or b"", capture_output=True, timeout=60)
    return {"rc": done.returncode, "stdout_lines": done.stdout.decode().splitlines(), "stderr": done.stderr.decode()}


@pytest.mark.parametrize("takes_input", [True, False])
@pytest.mark.parametrize("padding", [0, 20_000])
def test_a_script_of_any_length_arrives_whole(takes_input, padding):
    script = "#" + "x'" * padding + "\ncat; printf '%s\\n%s' '\"é\" $a `b` \\0101' last; printf wrong >&2; exit 3"
    ssh = SimpleNamespace(transport="ssh", become=None, has_pipelining=takes_input, is_pipelining_enabled=lambda: False)
    assert DeviceConnection(ssh, behind_dropbear).run_script(script) == (3, ['"é" $a `b` \\0101', "last"], "wrong")
