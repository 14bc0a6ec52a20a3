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

DAMAGE = """
echo mine >/usr/lib/foo/code; rm /etc/foo.extra; apt-mark hold foo; rm /usr/local/bin/sync
head -c 50 /dev/zero >/etc/foo.conf; : >/var/lib/dpkg/info/foo.postinst
"""
STATE = """
cat /usr/lib/foo/code /etc/foo.conf; ls /etc/foo.*; head -n 1 /var/lib/dpkg/info/foo.postinst
dpkg-query -W -f '${Status}\\n' foo; ls /var/lib/edgelab-testbed
"""


def test_the_next_repair_finishes_the_job_and_loses_nothing():
    for moment in itertools.count(1):
        with Container(APT_QUICK) as container:
            apt = Updater(container, "apt")
            apt.sh(DAMAGE)
            apt.stand_in("sync", f"echo >>/run/syncs; [ $(wc -l </run/syncs) != {moment} ] || kill -KILL 0")
            was_killed = apt.run("repair").status != 0
            assert apt.run("repair").last.findings == []
            state = apt.sh(STATE).splitlines()
        assert state == ["mine", "foo 1", "/etc/foo.conf", "#!/bin/sh", "hold ok installed", "aside"], moment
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
