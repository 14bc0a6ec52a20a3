import asyncio
import os
import time

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import image_digest, sparse
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.cache import Cache

MIB = 1 << 20


@pytest.fixture
def image(tmp_path, monkeypatch):
    """A small image, whose every piece is reported."""
    monkeypatch.setattr(sparse, "_PROGRESS_SECONDS", -1)
    monkeypatch.setattr(sparse, "PIECE_BYTES", MIB)
    (tmp_path / "image").write_bytes(b"x" * 2 * MIB)
    return tmp_path / "image"


def digest(image, say=print):
    with Cache(image.with_name("cache"), say) as cache:
        return asyncio.run(asyncio.wait_for(image_digest.image_digest(image, cache, say), 20))


def write_sparse(path, size, data):
    with path.open("wb") as file:
        file.truncate(size)
        for offset, content in data.items():
            os.pwrite(file.fileno(), content, offset)
    return path


@pytest.mark.parametrize("data", [{}, {0: b"a", 70_000: b"b" * MIB, 3 * MIB - 1: b"cd"}, {5 * MIB + 6: b"e"}])
def test_holes_and_written_zeros_give_one_digest(image, data):
    with_holes = digest(write_sparse(image, 5 * MIB + 7, data))
    image.write_bytes(image.read_bytes())
    assert digest(image) == with_holes


def test_content_position_and_size_each_change_the_digest_of_a_huge_image(image):
    size = 1 << 40
    layouts = [(size, {MIB: b"a"}), (size, {MIB: b"b"}), (size, {size // 2: b"a"}), (size + 1, {MIB: b"a"})]
    assert len({digest(write_sparse(image, *layout)) for layout in layouts}) == len(layouts)


def test_reading_shows_progress_and_can_be_cancelled(image):
    def say(text):
        said.append(text)
        asyncio.current_task().cancel()

    said = []
    with pytest.raises(asyncio.CancelledError):
        digest(image, say)
    assert said == ["checking whether the image has changed: 50% read"]


def test_unchanged_file_is_read_once_and_a_change_that_keeps_its_date_is_seen(image, monkeypatch):
    monkeypatch.setattr(image_digest, "_SETTLED_NS", 0)
    first, before = digest(image), image.stat()
    assert digest(image, pytest.fail) == first
    time.sleep(0.05)
    image.write_bytes(b"y" * 2 * MIB)
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digest(image) != first


def test_digest_of_a_file_that_has_just_changed_is_not_remembered(image, monkeypatch):
    monkeypatch.setattr(image_digest, "_SETTLED_NS", 600 * 10**9)
    digest(image)
    assert not image.with_name("cache").exists()


def test_file_that_is_being_written_is_refused(image):
    with pytest.raises(InputError, match="changed while it was read"):
        digest(image, lambda _: os.truncate(image, 3 * MIB))
