"""The filters of a rollout."""

import pytest
from unit.updaters.filters import Case

CASES = [
    Case(
        "__beyond_baseline",
        "an old version and a tested one pass, and another does not",
        input="""
        now foo 2
        now bar 1
        now other 3
        package foo 1
        package bar 1
        package other 1
        pending foo 1 2
        pending other 1 2
        """,
        output="other 3\n",
    ),
    Case(
        "__short_of_room",
        "needs on one filesystem add up",
        input="""
        61440 /dev/root 900000 797600 102400 89% /
        51200 /dev/root 900000 797600 102400 89% /
        51200 /dev/mmcblk0p1 500000 397600 102400 80% /boot
        """,
        output="/ has 100 MB free, and the rollout needs 111 MB\n",
    ),
    Case(
        "__descendants_of 10",
        "parents come first, and a name may have brackets",
        input="""
        9 (other) S 1 0 0 0 0 0 0 0 0 0 5 5 5 5
        12 (a) b) D 11 0 0 0 0 0 0 0 0 0 1 0 0 0
        11 (dpkg) S 10 0 0 0 0 0 0 0 0 0 1 2 3 4
        """,
        output="11 10 S dpkg\n12 1 D a) b\n",
    ),
    Case(
        "__files_by_unit",
        "a user's own services belong to the session, and a login belongs to no service",
        input="""
        /proc/5/cgroup:0::/system.slice/system-vpn.slice/vpn@wg0.service
        /proc/6/cgroup:0::/user.slice/user@1000.service/app.slice/player.service
        /proc/7/cgroup:0::/user.slice/session-3.scope
        /proc/5/maps:7f-80 r-xp 0 08:02 44 /usr/lib/libc.so.6
        /proc/5/maps:81-82 r-xp 0 08:02 44 /usr/lib/libc.so.6
        /proc/5/maps:83-84 r-xp 0 00:00 0 [vdso]
        /proc/6/maps:7f-80 r-xp 0 08:02 45 /usr/bin/player (deleted)
        /proc/7/maps:7f-80 r-xp 0 08:02 44 /usr/lib/libc.so.6
        """,
        output="vpn@wg0.service /usr/lib/libc.so.6\nuser@1000.service /usr/bin/player (deleted)\n",
    ),
    Case(
        "__plan_restarts updated mapped spared",
        "each reason to restart a unit, to spare it, or to leave it alone",
        files={
            "updated": "/lib/libc.so.6\n/usr/lib/ours.service\n/usr/bin/tool\n",
            "mapped": "app.service /usr/lib/libc.so.6\nbackup.service /usr/lib/libc.so.6\n",
            "spared": "docker.service\n",
        },
        input="""
        Id=app.service
        RequiredBy=client.service docker.service

        Id=client.service

        Id=docker.service
        RequiredBy=compose.service

        Id=compose.service

        Id=backup.service
        TriggeredBy=backup.timer

        Id=script.service
        ExecStart={ path=/usr/bin/tool ; argv[]=/usr/bin/tool }

        Id=once.service
        Type=oneshot
        ExecStart={ path=/usr/bin/tool ; argv[]=/usr/bin/tool }

        Id=fsck@root.service
        Type=oneshot
        DefaultDependencies=no
        FragmentPath=/lib/ours.service

        Id=networking.service
        Type=oneshot
        DefaultDependencies=no
        Before=shutdown.target network.target
        FragmentPath=/lib/ours.service

        Id=wg-quick@wg0.service
        Type=oneshot
        """,
        output="""
        restart app.service
        restart client.service
        restart networking.service
        restart script.service
        spare backup.service
        spare docker.service
        spare fsck@root.service
        watch wg-quick@wg0.service
        other compose.service
        other once.service
        other wg-quick@wg0.service
        """,
        any_order=True,
    ),
    Case(
        "__with_unloaded_settings 1000 settings",
        "a file is a unit's by its name or its instance's, and counts if it is newer than the unit's start",
        files={
            "settings": """
            1500.5 /etc/wireguard/wg0.conf
            1500.5 /etc/systemd/network/10-wired.network
            1500.5 /etc/apparmor.d/local
            1500.5 /etc/nginx/nginx.conf
            """
        },
        input="".join(
            f"Id={name}.service\nStateChangeTimestampMonotonic={seconds}000000\n\n"
            for name, seconds in {
                "wg-quick@wg0": 9,
                "wg-quick@wg1": 9,
                "systemd-networkd": 9,
                "app": 9,
                "nginx": 600,
            }.items()
        ),
        output="""
        wg-quick@wg0.service /etc/wireguard/wg0.conf
        systemd-networkd.service /etc/systemd/network/10-wired.network
        """,
    ),
    Case(
        "__units_that_have_ended",
        "one that is enabled and has run, unless a socket would start it again",
        input="".join(
            f"Id={name}\nTriggeredBy={trigger}\nActiveState=inactive\nUnitFileState={state}\n"
            f"ActiveExitTimestampMonotonic={end}\n\n"
            for name, trigger, state, end in [
                ("ended", "", "enabled", 5),
                ("never", "", "enabled", 0),
                ("disabled", "", "disabled", 5),
                ("idle", "idle.socket", "enabled", 5),
            ]
        ),
        output="ended\n",
    ),
    Case(
        "__live_data in-use",
        "a file that a script has taken from root, or given to an account that runs nothing, is no data",
        files={"in-use": "account 0\naccount 999\nopen /etc/a.db\n"},
        input="""
        f 644 0:0 1 1 /etc/a.db
        f 644 0:0 1 1 /etc/a.db-wal
        f 644 0:0 1 1 /etc/a.conf
        f 644 999:0 1 1 /etc/my leases
        f 644 998:0 1 1 /etc/added
        f 644 0:0 1 1 /etc/taken
        f 644 999:0 1 2 /etc/taken
        d 755 999:0 0 0 /etc/folder
        """,
        output="/etc/a.db\n/etc/a.db-wal\n/etc/my leases\n",
    ),
    Case(
        "__units_that_must_run",
        "one that starts at each boot or has failed, unless it has gone or its condition is unmet",
        input="".join(
            f"Id={name}\nLoadState=loaded\nUnitFileState=enabled\nWantedBy=a.target\nResult=success\n{more}\n"
            for name, more in {
                "enabled": "",
                "idle": "TriggeredBy=idle.socket\n",
                "alias": "WantedBy=\n",
                "failed": "UnitFileState=static\nResult=exit-code\n",
                "gone": "LoadState=not-found\n",
                "unmet": "ConditionResult=no\nConditionTimestampMonotonic=5\n",
                "never": "ConditionResult=no\nConditionTimestampMonotonic=0\n",
            }.items()
        ),
        output="enabled\nfailed\nnever\n",
    ),
    Case(
        "__entries_of paths no",
        "a path may have spaces",
        files={"paths": "/etc/a b\n"},
        input="f 644 0:0 1 5.0 /etc/a b\nf 644 0:0 1 5.0 /etc/a\n",
        output="f 644 0:0 1 5.0 /etc/a\n",
    ),
    Case("__summarize_flaws cat", "three at most", "a;b\nc\nd\ne\n", "a;b; c; d\n"),
    Case("__summarize_flaws cat", "none", "", "none\n"),
    Case("__summarize_flaws exit", "silence is no proof", "", "it could not be judged\n"),
    Case(
        "__other_versions_of_tested baseline",
        "only a package that the device has, and not in the tested version",
        files={"baseline": "tested a 1 2\ntested done 1 2\ntested absent 1 2\ntested gone 1 -\ntested kernel 1 3\n"},
        input="a 0\ndone 2\ngone 1\nkernel 1\nkernel 2\n",
        output="a 1 2 0\ngone 1 - 1\nkernel 1 3 1 2\n",
    ),
    Case(
        "__paths_of_lacking_size lacking",
        "a path may have spaces",
        files={"lacking": "abc 120 foo.deb foo 2\n"},
        input="120 /var/cache/a b.deb\n1200 /var/cache/c.deb\n",
        output="/var/cache/a b.deb\n",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_filter(case, tmp_path):
    assert case.run("rollout", tmp_path) == case.expected()
