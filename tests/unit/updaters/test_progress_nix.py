"""What the nix parser must make of the output of nixos-rebuild."""

from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.progress import progress_for
from hypothesis import given
from hypothesis import strategies as st
from support.playbooks import CHECKOUT

NAMES = st.lists(st.from_regex(r"[a-z][a-z0-9+_]{1,8}(-[a-z]{1,5})?", fullmatch=True), min_size=1, max_size=6)
HASHES = st.text("0123456789abcdfghijklmnpqrsvwxyz", min_size=32, max_size=32)
EVALUATE = "building the system configuration..."


def feed(lines):
    progress = progress_for("nix")
    return [event for line in lines if (event := progress.feed(line))], progress.error


@given(NAMES, HASHES, st.sampled_from(["", "-1.2", "-2024-05-01", "-6.12.3-bin"]))
def test_packages_are_installed_between_the_evaluation_and_the_last_build(names, digest, version):
    fetches = [f"copying path '/nix/store/{digest}-{name}{version}' from 'https://cache.example'..." for name in names]
    last = f"building '/nix/store/{digest}-nixos-system-pi-25.05.drv'..."
    seen, _ = feed([*fetches, EVALUATE, *fetches, last])
    assert [(event.phase, event.package) for event in seen] == [
        *(("refresh", name) for name in names),
        ("download", None),
        *(("install", name) for name in names),
        ("finish", "nixos-system-pi"),
    ]


def test_the_error_is_the_cause_at_the_end_of_a_trace():
    cause = "error: file 'nixpkgs/nixos' was not found in the Nix search path"
    assert feed(["error:", "       … while calling a function", f"       {cause}", "error: build failed"])[1] == cause


def test_a_real_rebuild_has_every_phase_and_package():
    seen, error = feed((CHECKOUT / "tests/data/updates/nix.log").read_text().splitlines())
    assert list(dict.fromkeys(event.phase for event in seen)) == ["refresh", "download", "install", "finish"]
    assert {"edge-app", "libedge", "linux"} <= {event.package for event in seen if event.phase == "install"}
    assert error == ""
