import json
import queue
import re
import sys
import threading

from ansible_collections.edgelab.testbed.plugins.plugin_utils import _heartbeat
from support.playbooks import start

HASTY = """
from ansible.plugins.callback import CallbackBase
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _heartbeat

_heartbeat.SILENCE_SECONDS = 0.1

class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "hasty"
"""


def test_it_breaks_each_silence_and_ends_with_its_block(monkeypatch):
    monkeypatch.setattr(_heartbeat, "SILENCE_SECONDS", 0.01)
    said, threads = queue.Queue(), set(threading.enumerate())
    with _heartbeat.Heartbeat("examining (2 min left)", said.put):
        assert all(re.fullmatch(r"still running after \d+:\d\d: examining", said.get(timeout=60)) for _ in range(2))
    assert set(threading.enumerate()) <= threads


def test_a_short_step_says_nothing(monkeypatch):
    monkeypatch.setattr(_heartbeat, "SILENCE_SECONDS", 3600)
    said = []
    with _heartbeat.Heartbeat("examining", said.append) as heartbeat:
        heartbeat.start_step("repairing")
    assert said == []


def test_the_callback_names_a_silent_module_of_ansibles(tmp_path):
    (tmp_path / "callback_plugins").mkdir()
    (tmp_path / "callback_plugins/hasty.py").write_text(HASTY)
    waiting = {"name": "Install much", "wait_for": {"path": str(tmp_path / "heard")}}
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [waiting]}]))
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    with start(tmp_path, tmp_path / "play.yml", {"pi": host}) as process:
        line = next(line for line in process.stdout if "still" in line)
        (tmp_path / "heard").touch()
        process.communicate()
    assert re.fullmatch(r"pi: still running after \d+:\d\d: Install much\n", line)
