"""In a trial, a repair step is followed by a brief check, and a climb of the ladder by one whole examination."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.updater import Updater
from support.updaters import APT_FIXTURES, APT_QUICK

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

CODE = "/usr/lib/other/code"


@pytest.fixture
def apt():
    """In a trial, after a cut that left foo and bar unpacked, and other at its old version."""
    with Container(APT_QUICK) as container:
        updater = Updater(container, "apt")
        updater.begin_trial()
        updater.settings["MEMORY_NAME"] = "trial"
        updater.sh(f"{APT_FIXTURES}\ncut_in foo-postinst apt-get -y install foo bar")
        yield updater


def course(reply):
    """The steps and the whole examinations, in their order."""
    lines = reply.stdout.splitlines()
    return [line.removeprefix("step ") for line in lines if line == "examined" or line.startswith("step ")]


def after_configuring(apt, command):
    apt.stand_in("dpkg", f'/usr/bin/dpkg "$@" || exit\ncase $* in *"--configure -a") {command} ;; esac')


def test_everything_is_examined_before_the_steps_and_once_after_them(apt):
    reply = apt.run("repair")
    assert course(reply) == ["examined", "dpkg_configure", "update", "examined"]
    assert reply.last.is_sound


@pytest.mark.parametrize("moment", ["foo-preinst", "bar-prerm", "foo-postinst"])
def test_the_steps_are_those_that_whole_examinations_lead_to(moment):
    steps = []
    for has_brief_check in (True, False):
        with Container(APT_QUICK) as container:
            apt = Updater(container, "apt")
            apt.begin_trial()
            apt.sh(f"{APT_FIXTURES}\ncut_in {moment} apt-get -y install foo bar")
            if not has_brief_check:
                # The brief check gives way to a whole examination when it fails.
                apt.stand_in("apt-get", 'case $* in *SourceList=/dev/null*check) exit 1 ;; esac; /usr/bin/apt-get "$@"')
            reply = apt.run("repair")
            assert reply.last.is_sound
            assert ("brief check" in reply.stderr) == has_brief_check
            steps.append(reply.after("step"))
    assert steps[0] == steps[1]


def test_damage_that_the_brief_check_misses_is_repaired_in_another_climb(apt):
    after_configuring(apt, f"echo noise >{CODE}")
    reply = apt.run("repair", UPGRADE="")
    assert "brief check" in reply.stderr
    assert course(reply) == ["examined", "dpkg_configure", "examined", "restore_files", "examined"]
    assert reply.last.findings == []


@pytest.mark.parametrize(
    ("damage", "settings"),
    [(f"echo noise >{CODE}; rm -r /var/lib/edgelab-testbed/old /srv", {}), (":", {"BASELINE": ""})],
)
def test_each_examination_is_whole_with_other_damage_or_outside_a_trial(apt, damage, settings):
    apt.sh(damage)
    reply = apt.run("repair", **settings)
    assert "dpkg_configure" in reply.after("step")
    assert "brief check" not in reply.stderr


@pytest.mark.parametrize(
    ("code", "command"),
    [
        ("database_damaged", ": >/var/lib/dpkg/status; rm /var/lib/dpkg/status-old"),
        ("busy", "mkdir /run/edgelab-try"),
        ("read_only", "echo '/dev/card /var ext4 ro 0 0' >/run/mounts"),
    ],
)
def test_a_guard_stops_the_repair_at_the_step_that_raised_it(apt, code, command):
    apt.sh("cat /proc/mounts >/run/mounts")
    apt.stand_in(
        "awk",
        """for word; do shift; [ "$word" != /proc/mounts ] || word=/run/mounts; set -- "$@" "$word"; done
        exec /usr/bin/awk "$@" """,
    )
    after_configuring(apt, command)
    reply = apt.run("repair")
    assert reply.last.details(code)
    assert [step for step in reply.after("step") if step != "restore_database"] == ["dpkg_configure"]
