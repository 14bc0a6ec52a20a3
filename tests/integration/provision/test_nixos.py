"""The real Nix parses and evaluates the generated modules, behind a stand-in for nixos-rebuild and nixpkgs."""

import json
import re
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision import readiness
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.device import writing
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.nixos import NixosSystem
from support.containers import IMAGES, Container
from support.playbooks import play
from support.provision import (
    DRESS,
    UNCHANGED,
    apply,
    device_of,
    holding,
    needs_podman,
    play_tasks,
    refusal,
    ssh_host_of,
)

pytestmark = needs_podman
HERE = Path(__file__).parent
KEY = "etc/ssh/authorized_keys.d/edge"
OWN = f'{{ script = "mkdir -p {Path(KEY).parent}; echo key >{KEY}"; }}\n'
LISTING = "cd /etc/nixos; find . -type f | sort | xargs -r sha256sum; readlink /run/current-system"


@pytest.fixture(scope="module")
def shared():
    with Container(IMAGES["debian-13-managers"]) as container:
        container.sh(
            f"{DRESS}\npretend_to_boot 6.6.51\n"
            + writing("/usr/local/bin/nixos-rebuild", (HERE / "nixos-rebuild.sh").read_text())
            + writing("/srv/system.nix", (HERE / "system.nix").read_text())
            + "chmod +x /usr/local/bin/nixos-rebuild; call_it nixos"
        )
        yield container


@pytest.fixture
def container(shared):
    shared.sh(
        "rm -rf /etc/nixos /srv/modules /opt/kernels/*; echo 6.6.51 >/srv/standin/kernel; mkdir -p /etc/nix\n"
        "echo 'substituters =' >/etc/nix/nix.conf; ln -sfn /run/current-system /run/booted-system"
    )
    configure(shared, OWN)
    return shared


def configure(container, text):
    container.sh(writing("/etc/nixos/configuration.nix", text) + "nixos-rebuild switch")


def provision_refusal(container, folder, series):
    result = play(folder, "provision", {"pi": ssh_host_of(container, folder, kernel_series=series)})
    assert result.returncode != 0
    return result.stdout


def settings(container):
    return json.loads(container.sh("cat /run/current-system/settings"))


def test_the_module_is_added_once_beside_the_users_configuration(container):
    apply(container, "stack")
    assert container.sh("cat /etc/nixos/configuration.user.nix") == OWN.strip()
    built = settings(container)
    assert {"python3", "gcc", "stress-ng"} < set(built["packages"])
    assert (built["docker"], built["upgrades"]) == (True, False)
    assert UNCHANGED in apply(container, "stack")
    less = {"stack_packages": ["git"], "stack_extra_packages": ["gnutar"], "stack_pause_updates": False}
    assert "-  virtualisation.docker.enable = true;" in apply(container, "stack", "--check", "--diff", **less)
    assert settings(container) == built
    apply(container, "stack", **less)
    built = settings(container)
    assert (built["packages"], built["docker"], built["upgrades"]) == (["python3", "git", "gnutar"], False, True)
    assert "undefined variable 'tmuxx'" in refusal(container, "stack", stack_extra_packages=["tmuxx"])


def test_a_series_that_is_not_offered_is_refused_before_the_stack_is_installed(container, tmp_path):
    before = container.sh(LISTING)
    said = provision_refusal(container, tmp_path, "6.9")
    assert "put back: Kernel 6.9 is not offered. Its nixpkgs has 6.12, 6.6. " in said
    assert container.sh(LISTING) == before


def test_the_kernel_is_set_kept_and_released(container):
    """The label of the new system differs, by its tags alone."""
    configure(container, "{ pkgs, ... }: { boot.kernelPackages = pkgs.linuxPackages_6_6; }")
    container.sh("touch /opt/kernels/6.12.25")
    apply(container, "kernel", kernel_series="6.12")
    assert settings(container)["kernel"]["version"] == container.sh("uname -r") == "6.12.25"
    assert UNCHANGED in apply(container, "kernel")
    apply(container, "kernel", kernel_hold=False)
    container.sh("nixos-rebuild switch")
    assert settings(container)["kernel"]["version"] == "6.6.51"


def test_a_vendor_kernel_is_never_swapped_for_mainline(container, tmp_path):
    configure(container, "{ lib, pkgs, ... }: { boot.kernelPackages = lib.mkDefault pkgs.linuxPackages_rpi4; }")
    apply(container, "kernel", kernel_series="6.6")
    assert settings(container)["kernel"]["name"] == "linux-rpi"
    before = container.sh(LISTING)
    said = provision_refusal(container, tmp_path, "6.12")
    assert re.search(r'Pi\'s own kernel, 6\.6\.51.*boot\.kernelPackages.*kernel_series: "6\.6"', said)
    assert container.sh(LISTING) == before


def test_the_default_kernel_is_held_when_nixos_moves_on(container):
    apply(container, "kernel", kernel_series="6.6")
    container.sh(
        "sed 's/arguments.pkgs.linuxPackages_6_6/arguments.pkgs.linuxPackages_6_12/' -i.old /srv/system.nix\n"
        "nixos-rebuild switch; mv /srv/system.nix.old /srv/system.nix"
    )
    assert settings(container)["kernel"]["version"] == "6.6.51"


def test_an_unreachable_cache_is_named_before_any_change(container):
    before = container.sh(f"echo 'substituters = http://127.0.0.1:9' >/etc/nix/nix.conf; {LISTING}")
    assert re.search(r"binary cache cannot be reached; check.*network.*127\.0\.0\.1:9", refusal(container, "stack"))
    assert container.sh(LISTING) == before


def test_another_switch_is_named_before_any_change(container, monkeypatch):
    monkeypatch.setattr(readiness, "LOCK_SECONDS", 0)
    before = container.sh(LISTING)
    pid = container.sh(holding("/run/nixos/switch-to-configuration.lock"))
    with pytest.raises(RigError, match=rf"process {pid} .* has held /run/nixos/"):
        NixosSystem(device_of(container)).apply({"stack.nix": "{ }"})
    assert container.sh(f"kill {pid}; {LISTING}") == before


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("echo '{ }' >/etc/nixos/configuration.nix", "drop an SSH key of edge"),
        ("echo BUILD_ID=24.11 >/run/current-system/etc/os-release", "use up the update"),
        ("rm /etc/nixos/configuration.nix", "would lose its settings"),
    ],
)
def test_a_harmful_rebuild_is_refused_and_undone(container, fault, cause):
    before = container.sh(f"{fault}; {LISTING}")
    assert re.search(cause, refusal(container, "stack"))
    assert container.sh(LISTING) == before


def test_a_flake_is_left_for_its_owner_to_edit(container):
    container.sh("echo '{ imports = [ ./configuration.nix ]; }' >/etc/nixos/flake.nix")
    assert re.search(r"Add \./edgelab-testbed to your flake", refusal(container, "stack"))
    assert "kernel.nix" in container.sh("ls /etc/nixos/edgelab-testbed")
    container.sh("sed -i 's,],./edgelab-testbed ],' /etc/nixos/flake.nix")
    apply(container, "stack")
    assert settings(container)["docker"]
    assert container.sh("cat /etc/nixos/configuration.nix") == OWN.strip()


def test_the_sd_image_gets_the_configuration_that_it_was_built_from(container):
    container.sh(
        "install -D /etc/nixos/configuration.nix /srv/modules/installer/sd-card/sd-image-aarch64-installer.nix\n"
        "rm /etc/nixos/configuration.nix; install -D /dev/null /dev/disk/by-label/NIXOS_SD\n"
        "sed -i '1a [ \"$1\" != -m ] || exec echo aarch64' /usr/local/bin/uname"
    )
    try:
        apply(container, "stack")
    finally:
        container.sh("rm -r /dev/disk")
    assert container.sh(f"cat /run/current-system/{KEY}") == "key"
    assert (settings(container)["docker"], settings(container)["copiesNixpkgs"]) == (True, False)


def test_hardening_is_a_module_that_can_be_removed(container):
    before = container.sh(LISTING)
    apply(container, "harden", harden_state="absent")
    assert container.sh(LISTING) == before
    apply(container, "harden")
    assert (settings(container)["fsync"], settings(container)["watchdog"]) == (True, "60s")
    apply(container, "harden", harden_state="absent")
    assert (settings(container)["fsync"], settings(container)["watchdog"]) == (False, None)


@pytest.mark.parametrize("value", ['"5min"', 'lib.mkDefault "5min"'])
def test_hardening_leaves_a_configured_watchdog_alone(container, value):
    configure(container, f"{{ lib, ... }}: {{ systemd.settings.Manager.RuntimeWatchdogSec = {value}; }}")
    apply(container, "harden")
    assert settings(container)["watchdog"] == "5min"


def test_a_kernel_that_can_be_had_is_only_tried_before_the_stack(container, tmp_path):
    before = container.sh(LISTING)
    preflight = {"import_role": {"name": "edgelab.testbed.kernel", "tasks_from": "preflight"}}
    assert UNCHANGED in play_tasks(tmp_path, {"pi": ssh_host_of(container, tmp_path)}, [preflight]).stdout
    assert container.sh(LISTING) == before
