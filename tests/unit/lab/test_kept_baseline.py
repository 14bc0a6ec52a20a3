"""A folder plays the image's package source."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import proxy
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.cache import Cache
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.kept_baseline import KeptBaseline

ADDRESS = "http://mirror.example/InRelease"


@pytest.fixture
def lab(tmp_path):
    """A baseline that has been kept under the settings "these"."""
    names = ("source", "store", "start", "captured", "notes")
    source, store, start, captured, notes = folders = [tmp_path / name for name in names]
    for folder in folders:
        folder.mkdir()
    (store / proxy.SOURCES).write_text(json.dumps({"http://mirror.example/": f"{source.as_uri()}/"}))
    for file in (source / "InRelease", proxy.file_for(captured, ADDRESS)):
        file.write_text("Monday's packages")
    proxy.file_for(captured, ADDRESS).with_suffix(proxy.RELEASE_ADDRESS).write_text(ADDRESS)
    (start / "disk").write_text("at the baseline")
    image = SimpleNamespace(folder=tmp_path / "cache/image/key", identity="one build")
    with Cache(tmp_path / "cache", print) as cache:
        kept = KeptBaseline(cache, image, store)
        assert asyncio.run(kept.find("these")) is None
        asyncio.run(kept.keep("these", start, captured, notes))
        assert asyncio.run(kept.find("these")) is None
        kept.approve()
        yield SimpleNamespace(
            approve=kept.approve, find=lambda it: asyncio.run(kept.find(it)), release=source / "InRelease", image=image
        )


def test_it_is_found_with_the_same_settings_alone(lab):
    assert lab.find("others") is None
    assert (lab.find("these") / "start/disk").read_text() == "at the baseline"


def test_it_is_found_again_only_after_another_clean_control(lab):
    assert lab.find("these")
    assert lab.find("these") is None
    lab.approve()
    assert lab.find("these")


def test_it_is_not_used_once_a_source_has_changed(lab):
    lab.release.write_text("Tuesday's packages")
    assert lab.find("these") is None


def test_it_is_not_used_when_a_source_cannot_be_asked(lab):
    lab.release.unlink()
    assert lab.find("these") is None


def test_it_is_not_used_with_another_build_of_the_image(lab):
    lab.image.identity = "another"
    assert lab.find("these") is None
