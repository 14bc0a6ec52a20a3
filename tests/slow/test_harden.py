"""harden on a real guest, which loses its power in an update and again in the repair."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from support.lab import Run, needs_lab, wait_until
from support.playbooks import play

pytestmark = needs_lab
SOURCE = "/srv/repository"
UNTIL_THE_CUT = f"mount --bind /srv/away {SOURCE}"


def cut_in_libc(site):
    wait_until(lambda: site.ssh("until pgrep -f '[/]libc6.*postinst'; do sleep 0.3; done").returncode == 0)
    site.plug("turn_off")
    site.plug("turn_on")


def test_it_repairs_itself_through_a_second_cut_with_its_update_source_gone(tmp_path):
    (tmp_path / "lab").mkdir()
    with closing(Run(tmp_path / "lab", {"one": {"testbed_lab": {}}})) as run, ThreadPoolExecutor() as pool:
        site = run.site("one")
        result = play(tmp_path, "harden", {"pi": site.vars})
        assert result.returncode == 0, result.stdout
        assert site.sudo(f"mv {SOURCE} /srv/away && mkdir {SOURCE} && {UNTIL_THE_CUT} && sync").returncode == 0
        pool.submit(site.sudo, "apt-get -y full-upgrade")
        cut_in_libc(site)
        cut_in_libc(site)
        wait_until(lambda: site.ssh("until [ -e /run/edgelab-heal/done ]; do sleep 2; done").returncode == 0)
        log = site.sudo("cat /var/lib/edgelab-harden/log").stdout
        assert ("attempt 2 of 3" in log, "NOT sound" in log) == (True, False), log
        assert site.sudo(f"dpkg --audit; ls {SOURCE}").stdout == ""
        assert site.ssh("dpkg-query -W libc6").stdout.endswith("+lab1\n")
