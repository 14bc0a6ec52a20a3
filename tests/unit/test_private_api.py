"""The private parts of ansible-core that the collection uses, against the installed version."""

import json
import re
import subprocess
import sys

import pytest
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import connection_loader
from ansible_collections.edgelab.testbed.plugins.plugin_utils._ansible import private_api
from support.playbooks import CHECKOUT, environment

ACTION = f"""
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {{"password": "hush", **{private_api.HIDE_RESULT}}}
"""


def ssh(**options):
    connection = connection_loader.get("ssh", PlayContext(), None)
    connection.set_options(direct=options)
    return connection


@pytest.mark.parametrize(("extra", "expected"), [("-tt", True), ("-C", False)])
def test_ssh_tells_whether_it_asks_for_a_terminal(extra, expected):
    assert private_api.requests_terminal(ssh(ssh_extra_args=extra)) is expected


def test_ssh_can_add_a_key_to_its_agent():
    """tests/integration/test_login.py logs in with such a key."""
    assert callable(ssh()._populate_agent)


def test_a_result_can_hide_itself(tmp_path):
    (tmp_path / "action_plugins").mkdir()
    (tmp_path / "action_plugins/secret.py").write_text(ACTION)
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [{"secret": {}}]}]))
    command = [sys.executable, "-m", "ansible", "playbook", "-v", "-i", "pi.example,", "play.yml"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=120)
    assert "censored" in done.stdout
    assert "hush" not in done.stdout


def test_no_other_file_uses_them():
    private = re.compile(r"_populate_agent|_is_tty_requested|_ansible_no_log")
    assert [file.name for file in CHECKOUT.glob("plugins/**/*.py") if private.search(file.read_text())] == [
        "private_api.py"
    ]
