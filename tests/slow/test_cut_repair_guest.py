"""A repair on a guest whose power is cut, again and again, just before what the repair wrote would reach the disk."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters import script
from support.lab import Run, needs_lab, wait_until
from support.playbooks import only_run, play, valid_records

pytestmark = needs_lab
CUSTOMISE = "echo '# mine' | tee -a /usr/bin/ssh-copy-id /etc/ssh/ssh_config; apt-mark hold openssh-client"
OWNERS_WORK = "cksum /usr/bin/ssh-copy-id /etc/ssh/ssh_config; apt-mark showhold"
WHOLE = "cksum /usr/bin/sftp /var/lib/dpkg/info/openssh-client.[lp]*; sort /var/lib/dpkg/triggers/*; ldconfig -p"
DAMAGE = """truncate -s 100 /usr/bin/sftp /etc/ld.so.cache
truncate -s 0 /var/lib/dpkg/info/openssh-client.[lp]* /var/lib/dpkg/triggers/ldconfig"""
STALLING_SYNC = """cat >/usr/local/bin/sync <<'END'
#!/bin/sh
echo >>/run/syncs
[ "$(wc -l </run/syncs)" != "$(cat /run/stall-at)" ] || { : >/run/stalled; sleep 600; }
exec /usr/bin/sync "$@"
END
chmod +x /usr/local/bin/sync"""


def repair_until_cut(site, syncs):
    """Returns the last step that began, or None if the repair came to its end first."""
    assert site.sudo(f"echo {syncs} >/run/stall-at").returncode == 0
    with ThreadPoolExecutor() as pool:
        repair = pool.submit(site.as_root, script.assemble("apt", {}, "repair"))
        wait_until(lambda: repair.done() or site.ssh("sleep 2; test -e /run/stalled").returncode == 0, 900)
        if repair.done():
            return None
        site.plug("turn_off")
    site.plug("turn_on")
    wait_until(lambda: site.ssh("true").returncode == 0, 900)
    return [line for line in repair.result().stdout.splitlines() if line.startswith("step ")][-1].split()[1]


def test_the_job_is_finished_and_nothing_of_the_owners_is_lost(tmp_path_factory, tmp_path):
    with closing(Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": {}}})) as run:
        site = run.site("one")
        assert site.sudo(CUSTOMISE).returncode == 0
        before = site.sudo(f"{OWNERS_WORK}; {WHOLE}").stdout
        assert site.sudo(f"{DAMAGE}\n{STALLING_SYNC}\n/usr/bin/sync").returncode == 0
        cuts = (repair_until_cut(site, syncs) for syncs in itertools.count(3, 2))
        steps = list(itertools.takewhile(bool, cuts))
        print(steps)
        assert {"restore_state", "restore_lists", "reinstall"} <= set(steps)
        result = play(tmp_path, "recover", {"pi": site.vars}, "--check")
        assert valid_records(only_run(tmp_path))[-1]["status"] == "healthy", result.stdout
        assert site.sudo(f"{OWNERS_WORK}; {WHOLE}").stdout == before
