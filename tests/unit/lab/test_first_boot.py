import asyncio
import shutil
import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import own_image, qemu
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import ARCHES
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.cache import Cache
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.login import Account
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings import read_bench
from support.images import SFDISK, partition


def needs(*tools):
    if not all(tool and shutil.which(tool) for tool in tools):
        pytest.skip(f"one of {tools} is missing")


def test_label_and_updater_are_left_to_detection():
    bench = read_bench("own", {"testbed_lab": {"image": __file__}})
    assert (bench.is_lab, bench.label, bench.updater) == (True, None, None)


@pytest.mark.parametrize("arch", ARCHES.values(), ids=ARCHES)
def test_the_proof_of_kvm_passes_on_a_cpu_that_runs(arch):
    needs(arch.qemu)
    assert asyncio.run(qemu.runs_firmware(qemu.Hardware(arch, "tcg", is_own=True), timeout=60))


def test_image_that_stops_is_refused_with_its_console_and_not_cached(tmp_path):
    arch, image = ARCHES["x86_64"], tmp_path / "image"
    needs(arch.qemu, "mcopy", "qemu-img", SFDISK)
    image.write_bytes(bytes(2 << 20))
    partition(image, "1MiB,1MiB\n")
    subprocess.run(["mformat", "-i", f"{image}@@1M", "-T", "2048", "-h", "64", "-s", "32", "::"], check=True)
    for name in ("vmlinuz", "initrd.img", "cmdline.txt"):
        subprocess.run(["mcopy", "-i", f"{image}@@1M", "-", f"::{name}"], input=b"garbage", check=True)
    with Cache(tmp_path / "cache", print) as cache, pytest.raises(RigError, match=r"(?s)stopped before.*no boot"):
        asyncio.run(own_image.ensure_own_image(image, Account(), arch, cache, print))
    assert [path.name for path in (tmp_path / "cache").glob("*/*")] == ["lock"]


def test_image_that_never_answers_is_refused_in_time(tmp_path, monkeypatch):
    arch, image = ARCHES["x86_64"], tmp_path / "image"
    needs(arch.qemu, "mdir", "qemu-img", SFDISK)
    # Its boot code only halts.
    image.write_bytes(bytes.fromhex("f4 ebfd").ljust(2 << 20, b"\0"))
    partition(image, "1MiB,1MiB\n")
    monkeypatch.setattr(own_image, "FIRST_BOOT_SECONDS", 0.3)
    with Cache(tmp_path / "cache", print) as cache, pytest.raises(RigError, match=r"(?s)no login.*DHCP.*power on"):
        asyncio.run(own_image.ensure_own_image(image, Account(), arch, cache, print))


def test_snapshot_follows_the_images_contents_but_not_its_date(tmp_path):
    def key(content):
        (tmp_path / "image").write_bytes(content)
        return own_image.image_key(tmp_path / "image", ARCHES["x86_64"], "tcg", "7.2")

    assert key(b"one") == key(b"one") != key(b"two")
