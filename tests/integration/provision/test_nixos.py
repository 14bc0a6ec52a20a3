"""The real Nix parses and evaluates the generated modules, behind a stand-in for nixos-rebuild and nixpkgs."""

import json
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _distros
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.device import writing
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.harden import harden_nixos
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.nixos import NixosSystem
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.options import KernelOptions
from support.containers import IMAGES, Container
from support.provision import DRESS, device_of, needs_podman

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
            + "chmod +x /usr/local/bin/nixos-rebuild"
        )
        yield container


@pytest.fixture
def container(shared):
    configure = writing("/etc/nixos/configuration.nix", OWN)
    shared.sh(f"rm -rf /etc/nixos\n{configure}nixos-rebuild switch; ln -sfn /run/current-system /run/booted-system")
    return shared


def system(container):
    return NixosSystem(device_of(container), _distros.load("nixos"))


def settings(container):
    return {
        key: value
        for part in json.loads(container.sh("cat /run/current-system/settings"))
        for key, value in part.items()
    }


def test_the_module_is_added_once_beside_the_users_configuration(container):
    system(container).stack(True)
    assert container.sh("cat /etc/nixos/configuration.user.nix") == OWN.strip()
    built = settings(container)
    assert {"python3", "gcc", "stress-ng"} < set(built["environment"]["systemPackages"])
    assert built["virtualisation"]["docker"]["enable"] is True
    assert built["system"]["autoUpgrade"]["enable"] is False
    again = system(container)
    again.stack(True)
    assert again.device.changes == []
    again.stack(False)
    assert settings(container)["system"]["autoUpgrade"]["enable"] is None


def test_the_kernel_is_refused_set_and_released(container):
    with pytest.raises(InputError, match=r"6\.9 is not offered"):
        system(container).kernel(KernelOptions("6.9", True))
    container.sh("touch /opt/kernels/6.12.25")
    system(container).kernel(KernelOptions("6.12", False))
    assert settings(container)["boot"]["kernelPackages"]["kernel"]["version"] == container.sh("uname -r")
    container.sh("nixos-rebuild switch")
    assert "boot" not in settings(container)


@pytest.mark.parametrize(
    ("fault", "refusal"),
    [
        ("echo '{ }' >/etc/nixos/configuration.nix", "drop an SSH key of edge"),
        ("echo 24.11 >/run/current-system/nixos-version", "use up the update"),
        ("rm /etc/nixos/configuration.nix", "would lose its settings"),
    ],
)
def test_a_harmful_rebuild_is_refused_and_undone(container, fault, refusal):
    before = container.sh(f"{fault}; {LISTING}")
    with pytest.raises(InputError, match=refusal):
        system(container).stack(True)
    assert container.sh(LISTING) == before


def test_a_flake_is_left_for_its_owner_to_edit(container):
    container.sh("echo '{ imports = [ ./configuration.nix ]; }' >/etc/nixos/flake.nix")
    with pytest.raises(InputError, match=r"Add \./edgelab-testbed to your flake"):
        system(container).stack(True)
    container.sh("sed -i 's,],./edgelab-testbed ],' /etc/nixos/flake.nix")
    system(container).stack(True)
    assert "virtualisation" in settings(container)
    assert container.sh("cat /etc/nixos/configuration.nix") == OWN.strip()


def test_the_sd_image_gets_the_configuration_that_it_was_built_from(container):
    container.sh(
        "install -D /etc/nixos/configuration.nix /srv/modules/installer/sd-card/sd-image-aarch64-installer.nix\n"
        "rm /etc/nixos/configuration.nix; install -D /dev/null /dev/disk/by-label/NIXOS_SD\n"
        "sed -i '1a [ \"$1\" != -m ] || exec echo aarch64' /usr/local/bin/uname"
    )
    try:
        system(container).stack(True)
    finally:
        container.sh("rm -r /dev/disk")
    assert {"script", "virtualisation"} < set(settings(container))


def test_hardening_is_a_module_that_can_be_removed(container):
    before = container.sh(LISTING)
    harden_nixos(system(container), False)
    assert container.sh(LISTING) == before
    harden_nixos(system(container), True)
    assert settings(container)["nix"]["settings"]["fsync-store-paths"] is True
    harden_nixos(system(container), False)
    assert "nix" not in settings(container)
