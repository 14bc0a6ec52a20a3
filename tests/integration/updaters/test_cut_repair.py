"""A repair that is killed at each point at which it writes to the disk."""

import itertools

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.detached import Detached
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.shell import UnreachableError
from support.containers import MISSING_TOOLS, Container
from support.recovery import shell_of
from support.updater import Updater
from support.updaters import APT_QUICK

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

# dpkg has lost the package, so it is installed again, over its owner's changes.
DAMAGE = """
echo mine >/usr/lib/foo/code; rm '/usr/lib/foo/data file'; apt-mark hold bar; rm /usr/local/bin/sync
sed -i '/^Package: foo$/,/^$/d' /var/lib/dpkg/status; : >/usr/lib/bar/program
head -c 50 /dev/zero >/var/lib/dpkg/info/bar.postinst
"""
STATE = """
cat /usr/lib/foo/code; ls /usr/lib/foo | xargs; tail -n 1 /usr/lib/bar/program
head -n 1 /var/lib/dpkg/info/bar.postinst
dpkg-query -W -f '${Status}\\n' bar foo; ls /var/lib/edgelab-testbed
"""
SOUND = ["mine", "code program", "bar 1", "#!/bin/sh", "hold ok installed", "install ok installed", "aside"]


def test_the_next_repair_finishes_the_job_and_loses_nothing():
    for moment in itertools.count(1):
        with Container(APT_QUICK) as container:
            apt = Updater(container, "apt")
            apt.sh(DAMAGE)
            apt.stand_in("sync", f"echo >>/run/syncs; [ $(wc -l </run/syncs) != {moment} ] || kill -KILL 0")
            was_killed = apt.run("repair").status != 0
            assert apt.run("repair").last.findings == []
            state = apt.sh(STATE).splitlines()
        assert state == SOUND, moment
        if not was_killed:
            break
    assert moment > 10


def test_a_job_whose_answer_is_lost_runs_once():
    with Container(APT_QUICK) as container:
        answers = []

        def shell(script):
            answers.append(shell_of(container)(script))
            if len(answers) == 1:
                raise UnreachableError("lost")
            return answers[-1]

        ended = Detached(shell, "/run/job").run("echo >>/run/runs; wc -l </run/runs", 60, print)
    assert (ended.status, ended.lines) == (0, ["1"])
