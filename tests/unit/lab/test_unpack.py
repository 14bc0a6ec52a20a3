import asyncio
import gzip
import io
import lzma
import shutil
import subprocess
import zipfile

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import unpack
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.partitions import partitions_of
from support.cards import MIB, PI_OS, make_card, needs_disk_tools

pytestmark = needs_disk_tools


def qcow2(image, *options):
    subprocess.run(["qemu-img", "convert", "-O", "qcow2", *options, image, image.with_name("qcow2")], check=True)
    return image.with_name("qcow2").read_bytes()


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "Flash it.")
        archive.writestr("folder/card.img", content)
    return packed.getvalue()


DECOMPRESSORS = {
    "raw": bytes,
    "xz": lambda content: lzma.compress(content, preset=0),
    "gz": lambda content: gzip.compress(content, 1),
    "zst": lambda content: subprocess.check_output(["zstd", "-c"], input=content),
    "zip": zipped,
}


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    return make_card(tmp_path_factory.mktemp("card"), PI_OS, {})


def copy(folder, content, say=print):
    (folder / "given").write_bytes(content)
    asyncio.run(unpack.copy_image(folder / "given", folder / "disk", say))
    assert (folder / "given").read_bytes() == content
    return (folder / "disk").read_bytes()


@pytest.mark.parametrize("packer", DECOMPRESSORS)
def test_each_format_gives_the_same_sparse_disk(packer, card, tmp_path):
    assert copy(tmp_path, DECOMPRESSORS[packer](card.read_bytes())) == card.read_bytes()
    assert (tmp_path / "disk").stat().st_blocks * 512 < 3 * MIB


@pytest.mark.parametrize("packer", ["raw", "gz"])
def test_so_does_qcow2(packer, card, tmp_path):
    assert copy(tmp_path, DECOMPRESSORS[packer](qcow2(card))) == card.read_bytes()


@pytest.mark.parametrize("packer", DECOMPRESSORS)
def test_a_truncated_download_is_refused(packer, card, tmp_path):
    whole = DECOMPRESSORS[packer](card.read_bytes())
    with pytest.raises(InputError, match=r"truncated.*again"):
        copy(tmp_path, whole[: len(whole) * 2 // 3])


def test_so_is_a_truncated_qcow2_and_a_whole_archive_of_half_a_disk(card, tmp_path):
    for content in (qcow2(card)[: -3 << 16], gzip.compress(card.read_bytes()[: 5 * MIB])):
        with pytest.raises(InputError, match="truncated"):
            copy(tmp_path, content)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda _: b"", "unknown format"),
        (lambda _: b"<html>404</html>", "unknown format.*zip"),
        (lambda _: bytes(450) + b"\xee" + bytes(59) + b"\x55\xaa" + b"\xff" * 512, "unknown format"),
        (lambda disk: disk[MIB : 3 * MIB], r"one partition \(fat16\).*whole card"),
        (lambda disk: lzma.compress(disk[3 * MIB :], preset=0), r"one partition \(ext4\)"),
        (lambda disk: disk[:0x8000] + b"\1CD001" + disk[0x8006:], "an ISO, which installs"),
    ],
    ids=["empty", "a web page", "garbled GPT", "boot partition", "root partition", "hybrid ISO"],
)
def test_what_is_no_disk_is_refused_before_it_is_unpacked(make, message, card, tmp_path):
    with pytest.raises(InputError, match=message):
        copy(tmp_path, make(card.read_bytes()))
    assert not (tmp_path / "disk").exists()


def test_too_little_room_is_found_beforehand(card, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=MIB)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(InputError, match=r"unpacks to.*XDG_CACHE_HOME"):
        copy(tmp_path, DECOMPRESSORS["xz"](card.read_bytes()))
    assert not (tmp_path / "disk").exists()


def test_unpacking_shows_progress(card, tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, "_PROGRESS_SECONDS", -1)
    copy(tmp_path, DECOMPRESSORS["xz"](card.read_bytes()), (said := []).append)
    assert said == ["unpacking: 100% read, 0.0 GB of the disk so far"]


def test_image_with_a_backing_file_is_refused(card, tmp_path):
    with pytest.raises(InputError, match="depends on another file"):
        copy(tmp_path, qcow2(card, "-B", card, "-F", "raw"))


@pytest.mark.parametrize(("as_card", "size"), [(True, 8 << 30), (False, (4 << 30) + 1024)])
def test_a_dump_of_any_size_fits_the_board(tmp_path, as_card, size):
    (tmp_path / "disk").write_bytes(bytes(1001))
    unpack.enlarge(tmp_path / "disk", as_card=as_card)
    assert (tmp_path / "disk").stat().st_size == size


@pytest.mark.parametrize("label", ["dos", "gpt"])
def test_both_tables_are_read(label, tmp_path):
    assert partitions_of(make_card(tmp_path, label=label)) == [(MIB, 2 * MIB), (3 * MIB, 8 * MIB)]
