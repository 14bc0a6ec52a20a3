import asyncio
import shutil

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import image
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import ARCHES
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.cache import Cache
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.hardware import Hardware
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.options import LabOptions
from ansible_collections.edgelab.testbed.plugins.plugin_utils._paths import cache_root

ARCH = ARCHES["x86_64"]


def key(update="quick", accelerator="tcg", qemu="7.2"):
    return image.guest_key(LabOptions(update=update), Hardware(ARCH, accelerator), qemu)


async def build(folder):
    await asyncio.sleep(0)
    (folder / "disk").write_text("built")


def test_key_follows_update_accelerator_and_qemu():
    assert len({key(), key(), key(update="full"), key(accelerator="kvm"), key(qemu="8.2")}) == 4


@pytest.mark.parametrize("recipe", ["base.sh", "disk.sh", "overlay/etc/fstab", "guests/apt/setup.sh"])
def test_key_follows_the_recipes_contents_but_not_their_place(recipe, tmp_path, monkeypatch):
    before, base = key(), image.base_key(ARCH)
    monkeypatch.setattr(image, "RECIPES", shutil.copytree(image.RECIPES, tmp_path / "elsewhere"))
    assert key() == before
    (image.RECIPES / recipe).write_text("changed")
    assert key() != before
    assert (image.base_key(ARCH) != base) == (recipe == "base.sh")


def test_key_follows_a_recipe_that_is_borrowed_from_another_guest(tmp_path, monkeypatch):
    monkeypatch.setattr(image, "RECIPES", shutil.copytree(image.RECIPES, tmp_path / "elsewhere"))
    (image.RECIPES / "guests/apt/setup.sh").write_text("sh /lab/guests/dnf/payload.sh")
    before = key()
    (image.RECIPES / "guests/dnf/payload.sh").write_text("changed")
    assert key() != before


def test_cache_follows_xdg_unless_it_is_relative(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache_root() == tmp_path / "xdg/edgelab-testbed"
    monkeypatch.setenv("XDG_CACHE_HOME", "xdg")
    assert cache_root() == tmp_path / ".cache/edgelab-testbed"


def test_two_runs_build_once(tmp_path):
    builds = []

    async def counted(folder):
        builds.append(folder)
        await build(folder)

    async def both():
        with Cache(tmp_path, print) as one, Cache(tmp_path, print) as two:
            return await asyncio.gather(one.entry("guest", "a", counted), two.entry("guest", "a", counted))

    assert [(entry / "disk").read_text() for entry in asyncio.run(both())] == ["built", "built"]
    assert len(builds) == 1


def test_failed_build_leaves_nothing(tmp_path):
    async def failing(folder):
        await build(folder)
        raise RigError("no archive")

    with Cache(tmp_path, print) as cache, pytest.raises(RigError):
        asyncio.run(cache.entry("guest", "a", failing))
    assert [path.name for path in (tmp_path / "guest").iterdir()] == ["lock"]


def test_outdated_entry_is_pruned_once_no_run_uses_it(tmp_path):
    with Cache(tmp_path, print) as newer:
        with Cache(tmp_path, print) as older:
            outdated = asyncio.run(older.entry("guest", "a", build))
            unrelated = asyncio.run(older.entry("other", "a", build))
            asyncio.run(newer.entry("guest", "b", build))
            assert outdated.exists()
        asyncio.run(newer.entry("guest", "b", build))
    assert sorted(path.name for path in outdated.parent.iterdir()) == ["b", "lock"]
    assert unrelated.exists()


def test_unwritable_cache_names_the_variable(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RigError, match="XDG_CACHE_HOME"):
        asyncio.run(Cache(tmp_path / "file/cache", print).entry("guest", "a", build))
