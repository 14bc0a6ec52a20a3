"""Filesystems that e2fsprogs and mtools make and change, against the folders that a sweep shows of them."""

import os
import random
import shutil
import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.copying_mirrors import FatMirror
from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.disk import Disk, Mount, read_mounts, write_state
from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.ext4 import UnreadableError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.ext4_mirror import Ext4Mirror
from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.states import State, Write

SIZE = 16 << 20
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
pytestmark = pytest.mark.skipif(
    not (shutil.which("debugfs", path=PATH) and shutil.which("mformat")), reason="e2fsprogs or mtools is missing"
)


def run(*command, stdin=b""):
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def debugfs(image, *commands):
    return run("debugfs", "-w", "-f", "-", image, stdin="\n".join(commands).encode())


def contents(folder):
    return {
        str(path.relative_to(folder)): path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
        if path.name != "lost+found"
    }


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    (many := tmp_path / "source/many").mkdir(parents=True)
    for number in range(400):
        (many / f"file-{number}").write_text(str(number))
    (many / "short").symlink_to("/etc/passwd")
    (many / "long").symlink_to("x" * 200)
    (many / os.fsdecode(b"odd \xff\n$(name)")).touch()
    # With this many pieces, its extents no longer fit in the inode.
    with (many.parent / "holes").open("wb") as file:
        for number in range(40):
            file.seek(number * 20_000)
            file.write(random.Random(number).randbytes(5000))
    return many.parent


def image_of(source, *options):
    image = source.with_name("image")
    run("mke2fs", "-q", "-t", "ext4", *options, "-d", source, image, f"{SIZE >> 20}M")
    return image


@pytest.mark.parametrize("options", [("-b", "1024"), ("-b", "4096"), ("-O", "^64bit,^metadata_csum")])
def test_every_file_is_read_as_it_was_written(source, tmp_path, options):
    image = image_of(source, *options)
    subprocess.run(["e2fsck", "-fyD", image], capture_output=True)
    Ext4Mirror(image, tmp_path / "shown").refresh([])
    assert contents(tmp_path / "shown") == contents(source)


def test_a_layout_that_is_not_read_is_refused(source, tmp_path):
    with pytest.raises(UnreadableError, match="inline_data"):
        Ext4Mirror(image_of(source, "-O", "inline_data"), tmp_path / "shown").refresh([])


def test_the_journal_is_replayed_and_the_volume_is_left_as_it_was(source, tmp_path):
    image = image_of(source, "-b", "4096")
    block = int(debugfs(image, "bmap /many/file-7 0").split()[-1])
    (tmp_path / "block").write_bytes(b"J" * 4096)
    debugfs(image, "journal_open", f"journal_write -b {block} {tmp_path}/block", "journal_close")
    before = image.read_bytes()
    Ext4Mirror(image, tmp_path / "shown").refresh([])
    assert ((tmp_path / "shown/many/file-7").read_text(), image.read_bytes() == before) == ("J", True)


def test_a_disk_moves_forth_and_back_and_a_tear_leaves_no_trace(source, tmp_path):
    start, end, log_file = image_of(source, "-b", "4096"), tmp_path / "end", tmp_path / "end"
    shutil.copy(start, end)
    debugfs(end, "rm /many/file-1", "mkdir /new", "zap_block -f /many/file-2 -p 65 0")
    old, new = start.read_bytes(), end.read_bytes()
    log = [Write(at, 4096, at) for at in range(0, SIZE, 4096) if old[at : at + 4096] != new[at : at + 4096]]
    first, last = State(0, "start", 0, 0, 0, 0), State(9, "flush", len(log), len(log), 0, 0)
    (tmp_path / "scratch").mkdir()
    disk = Disk(start, log_file, log, [Mount("/", "ext4", 0, SIZE, "", "/")], tmp_path / "scratch")
    disk.show(first)
    assert sorted(disk.show(last)) == ["/many/file-1", "/many/file-2", "/new"]
    assert (disk.folders["/"] / "many/file-2").read_text() == "A"
    for number in range(1, 9):
        try:
            disk.show(State(number, "torn", 0, len(log), 0, 0))
        except UnreadableError:
            continue
    disk.show(first)
    assert contents(disk.folders["/"]) == contents(source)
    write_state(start, log_file, log, last, tmp_path / "boot")
    assert (tmp_path / "boot").read_bytes() == new


def test_a_root_that_is_a_folder_of_its_partition_is_shown_as_the_device_mounts_it(source, tmp_path):
    deployment = "/ostree/deploy/debian/deploy/abc.0"
    for path in (f"{deployment}/etc/passwd", "/boot/entry"):
        (file := source / path[1:]).parent.mkdir(parents=True)
        file.write_text(path)
    image = image_of(source)
    parts = {"/": deployment, "/boot": "/boot", "/sysroot": "/"}
    (tmp_path / "scratch").mkdir()
    mounts = [Mount(target, "ext4", 0, SIZE, "", part) for target, part in parts.items()]
    disk = Disk(image, image, [], mounts, tmp_path / "scratch")
    assert {"/etc/passwd", "/boot/entry", "/sysroot/many/file-1"} <= set(disk.show(State(0, "start", 0, 0, 0, 0)))
    assert (disk.folders["/"] / "etc/passwd").read_text() == f"{deployment}/etc/passwd"
    assert (disk.folders["/sysroot"] / "ostree/deploy").is_dir()


def test_a_replay_that_cannot_be_undone_leaves_no_trace_either(source, tmp_path, monkeypatch):
    start = image_of(source, "-b", "4096")
    block = int(debugfs(start, "bmap /many/file-7 0").split()[-1])
    (tmp_path / "block").write_bytes(b"J" * 4096)
    debugfs(start, "journal_open", f"journal_write -b {block} {tmp_path}/block", "journal_close")
    (tmp_path / "scratch").mkdir()
    disk = Disk(start, start, [], [Mount("/", "ext4", 0, SIZE, "", "/")], tmp_path / "scratch")
    (tmp_path / "e2undo").symlink_to(shutil.which("false"))
    with monkeypatch.context() as broken:
        broken.setenv("PATH", f"{tmp_path}:{PATH}")
        disk.show(State(0, "start", 0, 0, 0, 0))
    disk.show(State(0, "start", 0, 0, 0, 0))
    assert (tmp_path / "scratch/at-0").read_bytes() == start.read_bytes()


def test_a_fat_partition_shows_what_changed(tmp_path):
    image = tmp_path / "fat"
    run("mformat", "-C", "-f", "1440", "-i", image)
    mirror = FatMirror(image, tmp_path / "shown")
    for name, text in (("cmdline.txt", b"old"), ("vmlinuz", b"kernel"), ("cmdline.txt", b"new")):
        run("mcopy", "-o", "-i", image, "-", f"::{name}", stdin=text)
        assert mirror.refresh([]) == [f"/{name}"]
    assert contents(tmp_path / "shown") == {"cmdline.txt": b"new", "vmlinuz": b"kernel"}


def test_a_root_that_cannot_be_read_is_refused_with_its_kind():
    lines = ["device /dev/vda2 254:2 2048 4096", "mount 1 0 254:2 / / rw - xfs /dev/vda2 rw"]
    with pytest.raises(InputError, match="xfs on /dev/vda2"):
        read_mounts(lines)
    assert read_mounts([line.replace("xfs", "ext4") for line in lines]) == [
        Mount("/", "ext4", 1 << 20, 2 << 20, "", "/")
    ]


def test_the_root_of_a_device_with_an_overlay_is_the_filesystem_beneath_it():
    lines = [
        "device /dev/vda2 254:2 2048 4096",
        "mount 1 3 254:2 / /media/root-ro ro - ext4 /dev/vda2 ro",
        "mount 2 3 0:21 / /media/root-rw rw - tmpfs tmpfs-root rw",
        "mount 3 0 0:22 / / rw - overlay overlayroot rw,lowerdir=/media/root-ro",
    ]
    assert read_mounts(lines) == [Mount("/", "ext4", 1 << 20, 2 << 20, "", "/")]
