import os
import subprocess
import tempfile
from pathlib import Path

from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.examiner import sandbox

NOBODY = 65534


def test_a_user_who_is_not_root_can_read_the_state_and_write_to_dev_null():
    # Unlike tmp_path, this folder can be given away.
    with tempfile.TemporaryDirectory() as name:
        tools = Path(name)
        (tools / "usr").mkdir()
        (tools / "file").write_text("seen\n")
        for link in ("bin", "lib", "lib64"):
            (tools / link).symlink_to(f"usr/{link}")
        user = {} if os.getuid() else {"user": NOBODY, "group": NOBODY}
        if user:
            os.chown(tools, NOBODY, NOBODY)
        command = sandbox({"/": tools, "/usr": Path("/usr")}, {"/": tools}, tools)
        script = "echo unseen >/dev/null && cat /run/state/file"
        done = subprocess.run(
            command, input=script, capture_output=True, text=True, env={"PATH": "/usr/bin:/usr/sbin"}, **user
        )
    assert done.stdout == "seen\n", done.stderr
