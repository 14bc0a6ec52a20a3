"""The module's own examples, as Ansible runs them."""

import json

import yaml
from ansible_collections.edgelab.testbed.plugins.modules.suit_manifest import EXAMPLES
from support.playbooks import play


def test_the_examples_work_once_and_a_changed_image_is_refused(tmp_path):
    (tmp_path / "keys").mkdir()
    (tmp_path / "update.raucb").write_text("firmware")
    key, sign, verify = yaml.safe_load(EXAMPLES)
    tamper = {"copy": {"dest": "update.raucb", "content": "malware!"}}
    tasks = [key, sign, verify, key, sign, tamper, verify]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    result = play(tmp_path, tmp_path / "play.yml", {}, "-v")
    assert "update.raucb.suit is refused: the image is not the one that was signed." in result.stdout
    assert "ok=6 changed=3 unreachable=0 failed=1" in " ".join(result.stdout.split())
