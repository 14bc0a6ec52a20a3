"""The role stack keeps its container running on a real Docker daemon, in a Debian 12 guest with no route out."""

from support.containers import IMAGES, Container, podman
from support.images import debian_12, fill_repository
from support.lab import needs_lab
from support.provision import DRESS, needs_podman, play_tasks, role

pytestmark = [needs_lab, needs_podman]
# The molecule scenario installs the real ones, which under emulation would take minutes.
STAND_INS = "git wget unzip file gcc g++ make libc6-dev cmake php-cli php-xml tmux stress-ng"
RUNS = "docker exec edgelab-background /busybox true"
SURVIVES = (
    f"set -e; {RUNS}; docker kill edgelab-background; timeout 300 sh -c 'until {RUNS}; do sleep 3; done'\n"
    "systemctl start apt-daily-upgrade.service\n"
    "systemctl show -p ConditionResult apt-daily-upgrade.service | grep =no"
)


def test_the_background_container_runs_and_comes_back(tmp_path):
    with Container(IMAGES["debian-12-stack"]) as container:
        container.sh(
            f"{DRESS}\nfor name in {STAND_INS}; do deb $name 1; done; apt-get update; cd /srv/archive\n"
            "for name in $(apt-get -s install --no-install-recommends docker.io busybox | awk '/^Inst/ {print $2}')\n"
            "do cp ${name}_*.deb /srv/repo; done"
        )
        podman("cp", f"{container.name}:/srv/repo", str(tmp_path / "packages"))
    # Repacking them leaves the guest nothing to decompress.
    source = fill_repository(tmp_path / "source", (tmp_path / "packages").glob("*.deb"), ("docker.io", "containerd"))
    tasks = [role("_lab"), role("stack"), {"raw": SURVIVES, "become": True}]
    result = play_tasks(tmp_path, {"own": debian_12().host(update_source=source)}, tasks)
    assert result.returncode == 0, result.stdout
