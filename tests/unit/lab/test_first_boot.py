import asyncio
import shutil

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError, RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import accelerator, own_image
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import ARCHES
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.cache import Cache
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.hardware import Hardware
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.login import Account
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.options import LabOptions
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from support.cards import MIB, PI_OS, make_card, needs_disk_tools

pytestmark = needs_disk_tools
OWNER = Account("edge")


def needs(*tools):
    if not all(tool and shutil.which(tool) for tool in tools):
        pytest.skip(f"one of {tools} is missing")


def test_label_and_updater_are_left_to_detection():
    bench = read_bench("own", {"testbed_lab": {"image": __file__}})
    assert (bench.is_lab, bench.label, bench.updater) == (True, None, None)


@pytest.mark.parametrize("arch", ARCHES.values(), ids=ARCHES)
def test_the_proof_of_kvm_passes_on_a_cpu_that_runs(arch):
    needs(arch.qemu)
    assert asyncio.run(accelerator.runs_firmware(Hardware(arch, "tcg", is_own=True), timeout=60))


def build(folder, image, account=OWNER):
    with Cache(folder / "cache", print) as cache:
        asyncio.run(own_image.ensure_own_image(LabOptions(image=str(image)), account, cache, print))


def test_image_that_stops_is_refused_with_its_console_and_not_cached(tmp_path, monkeypatch):
    needs(ARCHES["x86_64"].qemu)
    monkeypatch.setattr(own_image, "FIRST_BOOT_SECONDS", 60)
    # Its boot code only switches it off, through ACPI: mov dx, 0x604; mov ax, 0x2000; out dx, ax; hlt
    with pytest.raises(RigError, match=r"(?s)stopped before.*halted"):
        build(tmp_path, make_card(tmp_path, boot_code=bytes.fromhex("ba0406 b80020 ef f4")))
    assert [path.name for path in (tmp_path / "cache").glob("image-*/*")] == ["lock"]


def test_image_that_never_answers_is_refused_in_time(tmp_path, monkeypatch):
    needs(ARCHES["x86_64"].qemu)
    monkeypatch.setattr(own_image, "FIRST_BOOT_SECONDS", 0.3)
    with pytest.raises(RigError, match=r"(?s)no login.*DHCP.*power on"):
        # Its boot code only halts.
        build(tmp_path, make_card(tmp_path, boot_code=bytes.fromhex("f4 ebfd")))


@pytest.mark.parametrize(("head", "message"), [(b"LUKS\xba\xbe", "encrypted root"), (b"XFSB", "no ext4 root")])
def test_a_root_that_takes_no_key_is_refused_before_any_boot(tmp_path, head, message):
    image = make_card(tmp_path, PI_OS)
    with image.open("r+b") as file:
        file.seek(3 * MIB)
        file.write(head)
    with pytest.raises(InputError, match=message):
        build(tmp_path, image, Account())


def test_snapshot_follows_the_images_contents_but_not_its_date(tmp_path):
    def key(content):
        (tmp_path / "image").write_bytes(content)
        with Cache(tmp_path / "cache", print) as cache:
            return own_image.image_key(asyncio.run(own_image.image_digest(tmp_path / "image", cache, print)), "7.2")

    assert key(b"one") == key(b"one") != key(b"two")
