import asyncio
import gzip
import io
import lzma
import os
import shutil
import subprocess
import zipfile

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import sparse, unpack
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.partitions import partitions_of
from support.cards import MIB, PI_OS, make_card, needs_disk_tools

pytestmark = needs_disk_tools


def qcow2(image, *options):
    subprocess.run(["qemu-img", "convert", "-O", "qcow2", *options, image, image.with_name("qcow2")], check=True)
    return image.with_name("qcow2").read_bytes()


def zipped(content, others=(), method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        archive.writestr("README.txt", "Flash it.")
        archive.writestr("folder/card.img", content)
        for name, other in dict(others).items():
            archive.writestr(name, other)
    return packed.getvalue()


DECOMPRESSORS = {
    "raw": bytes,
    "xz": lambda content: lzma.compress(content, preset=0),
    "gz": lambda content: gzip.compress(content, 1),
    "zst": lambda content: subprocess.check_output(["zstd", "-c"], input=content),
    "zst --long": lambda content: subprocess.check_output(["zstd", "-c", "--long=28"], input=content),
    "pzstd": lambda content: subprocess.check_output(["pzstd", "-c"], input=content),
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


@pytest.mark.parametrize("packer", ["gz", "zst", "qcow2"])
def test_unpacking_stops_while_a_reserve_is_free_and_leaves_nothing(packer, card, tmp_path, monkeypatch):
    """The partition table promises 11 MiB, and much more follows."""
    (image := tmp_path / "given").write_bytes(card.read_bytes() + b"x" * 80 * MIB)
    image.write_bytes(qcow2(image, "-c") if packer == "qcow2" else DECOMPRESSORS[packer](image.read_bytes()))
    (cache := tmp_path / "cache").mkdir()
    usage, seen = shutil.disk_usage(cache), []

    def disk_usage(_):
        seen.append(unpack._RESERVE_BYTES + 20 * MIB - sum(file.stat().st_blocks * 512 for file in cache.iterdir()))
        return usage._replace(free=seen[-1])

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    with pytest.raises(InputError, match=r"more data than fits.*0\.6 GB free.*XDG_CACHE_HOME"):
        asyncio.run(unpack.copy_image(image, cache / "disk", print))
    assert list(cache.iterdir()) == []
    assert packer == "qcow2" or min(seen) > unpack._RESERVE_BYTES - sparse.PIECE_BYTES


def test_holes_of_a_huge_image_take_no_time_and_no_room(card, tmp_path, monkeypatch):
    image, disk = tmp_path / "given", tmp_path / "disk"
    with image.open("wb") as file:
        file.write(card.read_bytes())
        file.seek((1 << 39) + 5000)
        file.write(b"far")
        file.truncate(1 << 40)
    usage = shutil.disk_usage(tmp_path)._replace(free=1 << 30)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    asyncio.run(asyncio.wait_for(unpack.copy_image(image, disk, print), 20))
    assert disk.stat().st_size == 1 << 40
    with disk.open("rb") as file:
        assert os.pread(file.fileno(), 5, (1 << 39) + 4999) == b"\0far\0"


@pytest.mark.parametrize("packer", ["raw", "gz", "zip"])
def test_cancelled_unpacking_leaves_nothing(packer, card, tmp_path, monkeypatch):
    monkeypatch.setattr(sparse, "_PROGRESS_SECONDS", -1)
    monkeypatch.setattr(sparse, "PIECE_BYTES", MIB)
    with pytest.raises(asyncio.CancelledError):
        copy(tmp_path, DECOMPRESSORS[packer](card.read_bytes()), lambda _: asyncio.current_task().cancel())
    assert not (tmp_path / "disk").exists()


@pytest.mark.parametrize("name", ["other.img", "other.qcow2", "other.img.gz"])
def test_zip_with_two_images_is_refused_with_both_names(name, card, tmp_path):
    others = {"other.img": card.read_bytes(), "other.qcow2": qcow2(card), "other.img.gz": b"\x1f\x8b" + bytes(MIB)}
    with pytest.raises(InputError, match=rf"2 disk images: folder/card\.img.*{name}\. Unzip"):
        copy(tmp_path, zipped(card.read_bytes(), {name: others[name]}))


def test_other_files_in_a_zip_are_passed_over(card, tmp_path):
    disk = card.read_bytes()
    others = {"__MACOSX/folder/._card.img": b"\0\5\x16\7", "card.img.sha256": "0" * 64, "empty/": "", "mbr": disk[:512]}
    others |= {"boot.img": disk[MIB : 3 * MIB], "manual.pdf": b"%PDF" + bytes(len(disk))}
    assert copy(tmp_path, zipped(disk, others)) == disk


def test_zip_that_cannot_be_unpacked_in_pieces_is_refused(card, tmp_path):
    with pytest.raises(InputError, match=r"bzip2.*Unzip it first"):
        copy(tmp_path, zipped(card.read_bytes(), method=zipfile.ZIP_BZIP2))


def test_progress_of_a_raw_image_rises(card, tmp_path, monkeypatch):
    monkeypatch.setattr(sparse, "_PROGRESS_SECONDS", -1)
    monkeypatch.setattr(sparse, "PIECE_BYTES", 6 * MIB)
    copy(tmp_path, card.read_bytes(), (said := []).append)
    assert [line.split()[1] for line in said] == ["50%", "100%"]


def test_a_partition_is_copied_without_its_holes_or_its_neighbours(tmp_path):
    start, size = 63 * 512, 1 << 39
    with (tmp_path / "disk").open("wb") as disk, (tmp_path / "part").open("wb") as part:
        os.pwrite(disk.fileno(), b"<a", start - 1)
        os.pwrite(disk.fileno(), b"z>", start + size - 1)
        part.truncate(size)
    asyncio.run(asyncio.wait_for(sparse.copy_range(tmp_path / "disk", start, size, tmp_path / "part", 0), 20))
    with (tmp_path / "part").open("rb") as part:
        assert (os.pread(part.fileno(), 2, 0), os.pread(part.fileno(), 9, size - 2)) == (b"a\0", b"\0z")


def test_unpacking_shows_progress(card, tmp_path, monkeypatch):
    monkeypatch.setattr(sparse, "_PROGRESS_SECONDS", -1)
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
