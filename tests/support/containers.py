"""Podman containers, on images that are built here from Debian's packages, so that no registry is needed.

As a program, this starts and removes the containers of the molecule scenarios.
"""

import argparse
import datetime
import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path

SECONDS = 900
# crun refuses hybrid cgroups, and podman's default limits can exceed the host's hard ones.
RUN = ["run", "--runtime=runc", "--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"]
MISSING_TOOLS = [tool for tool in ("podman", "runc", "mmdebstrap") if not shutil.which(tool)]


def execute(*command, stdin="", check=True):
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace", timeout=SECONDS)
    if check and result.returncode:
        raise RuntimeError(f"{shlex.join(command)} exited {result.returncode}:\n{result.stdout}{result.stderr}")
    return result


def podman(*arguments, **options):
    return execute("podman", *arguments, **options)


@dataclass(frozen=True)
class Image:
    """A Debian suite, then packages on top of it, then a shell script. Each layer is built once.

    The packages in `offered` are not installed: they replace the mirror, so that they install without a network.
    """

    suite: str
    packages: str = ""
    script: str = ""
    offered: str = field(default="", repr=False)

    def build(self):
        """Returns the image's name."""
        recipe = repr((self, self._bootstrap_options, self._install_script)) + self._offer_script
        if self.script:
            # What a script installs is a recent update for a week.
            recipe += datetime.date.today().isoformat()
        key = f"{self.suite}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"
        name = f"localhost/edgelab-testbed:{key}"
        locks = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgelab-testbed-tests"
        locks.mkdir(parents=True, exist_ok=True)
        with (locks / key).open("w") as lock:
            # Each command of the holder has a time limit, which bounds this wait too.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if podman("image", "exists", name, check=False).returncode == 0:
                return name
            if self.script:
                _derive(name, replace(self, script=""), self.script, network=False)
            elif self.offered:
                _derive(name, replace(self, offered=""), self._offer_script, network=True)
            elif self.packages:
                _derive(name, Image(self.suite), self._install_script, network=True)
            else:
                with tempfile.TemporaryDirectory() as folder:
                    execute("mmdebstrap", *_inherited_checks(), *self._bootstrap_options, f"{folder}/root.tar")
                    podman("import", "--change", "ENV PATH=" + _PATH, f"{folder}/root.tar", name)
        return name

    @property
    def _bootstrap_options(self):
        return ["--variant=apt", "--dpkgopt=force-unsafe-io", self.suite]

    @property
    def _install_script(self):
        return (
            "export DEBIAN_FRONTEND=noninteractive; apt-get update\n"
            f"apt-get install -y --no-install-recommends {self.packages}; apt-get clean"
        )

    @property
    def _offer_script(self):
        return self.offered and _OFFER.replace("PACKAGES", self.offered)


_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_AWAIT_SYSTEMD = "timeout 120 sh -c 'until systemctl is-system-running | grep -E run\\|degr; do sleep 0.1; done'"
_OFFER = r"""
apt-get update; mkdir -p /srv/archive/partial; cd /srv/archive
apt-get install -y --download-only --no-install-recommends -o Dir::Cache::Archives=/srv/archive PACKAGES
for deb in *.deb; do
    file=$(echo "$deb" | tr -d %); [ "$file" = "$deb" ] || mv "$deb" "$file"; dpkg-deb -f "$file"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$file" "$(wc -c <"$file")" "$(sha256sum "$file")"
done >Packages
rm -f /etc/apt/sources.list.d/* /var/lib/apt/lists/*_*
echo 'deb [trusted=yes] file:/srv/archive ./' >/etc/apt/sources.list
"""
_STACK = (
    "python3 python3-apt docker.io busybox git wget unzip file gcc g++ make libc6-dev cmake php-cli php-xml tmux "
    "stress-ng"
)
IMAGES = {
    "debian-13": Image("trixie"),
    "debian-13-python": Image(
        "trixie", "systemd python3 python3-apt python3-cbor2 python3-cryptography", offered="file"
    ),
    "debian-13-no-python": Image("trixie", "systemd", offered="python3 python3-apt tmux file jq"),
    "debian-12-stack": Image("bookworm", "systemd", offered=f"{_STACK} openssh-sftp-server"),
    "debian-13-stack": Image("trixie", "systemd python3 sudo", offered=f"{_STACK} docker-cli"),
    "debian-13-tools": Image(
        "trixie",
        "gcc g++ make libc6-dev cmake",
        offered="botan mbw fio fsmark linux-source openssl libssl-dev stress-ng",
    ),
    "debian-13-managers": Image("trixie", "systemd pacman-package-manager dnf rpm createrepo-c zypper nix-bin"),
}


def _inherited_checks():
    """mmdebstrap ignores this machine's apt configuration, which knows how far its mirror's dates can be relied on."""
    configured = execute("apt-config", "dump").stdout.splitlines()
    return [f"--aptopt={line}" for line in configured if line.startswith("Acquire::Check-")]


def _derive(name, parent, script, network):
    with Container(parent, network=network) as container:
        container.sh(script)
        podman("commit", "--pause=false", container.name, name)


class Container:
    """Runs from its creation to the end of a `with` block. The image is an Image, or any name that podman knows."""

    def __init__(self, image, *, name=None, network=False, systemd=False):
        self.name = name or f"edgelab-test-{uuid.uuid4().hex[:12]}"
        reference = image.build() if isinstance(image, Image) else image
        options = ["--detach", "--rm", f"--name={self.name}", f"--network={'host' if network else 'none'}"]
        # It ends by itself if its owner is killed, and its shell reaps orphans.
        start = ["--entrypoint=sh", reference, "-c", "sleep 3600 & wait"]
        if systemd:
            start = ["--systemd=always", "--timeout=3600", "--entrypoint=/lib/systemd/systemd", reference]
        self._id = podman(*RUN, *options, *start).stdout.strip()
        if systemd and self.pipe(_AWAIT_SYSTEMD).returncode:
            remove(self.name)
            raise RuntimeError("systemd did not start in a container. Without root, run the tests in a login session.")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        remove(self.name)

    @functools.cached_property
    def root(self):
        """Where this machine sees the container's files."""
        return f"/proc/{podman('inspect', '--format={{.State.Pid}}', self.name).stdout.strip()}/root"

    def entrance(self, user="root"):
        """The start of a command that runs a program inside, with its standard input.

        runc confines the program as podman does, and starts it sooner, but sees only root's containers. Like ssh, it
        waits for any background process that keeps the output open.
        """
        if user == "root" and os.access(f"/run/runc/{self._id}", os.R_OK):
            return ["runc", "--root=/run/runc", "exec", self._id]
        return ["podman", "exec", "--interactive", f"--user={user}", self.name]

    def pipe(self, text, check=False):
        """Sends text to a shell's standard input, and returns the finished process."""
        return execute(*self.entrance(), "sh", "-s", stdin=text, check=check)

    def sh(self, script):
        """Returns the output of a script that must succeed."""
        return self.pipe(f"set -e\n{{\n{script}\n}} </dev/null", check=True).stdout.strip()


def remove(name):
    podman("rm", "--force", "--ignore", "--time=0", name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "remove"])
    parser.add_argument("name")
    parser.add_argument("image", nargs="?", help=f"{', '.join(IMAGES)}, or an image from a registry")
    arguments = parser.parse_args()
    if arguments.action == "remove":
        remove(arguments.name)
    else:
        Container(
            IMAGES.get(arguments.image, arguments.image), name=arguments.name, network=arguments.image not in IMAGES
        )


if __name__ == "__main__":
    main()
