"""Makes a guest of a user's own disk image: a cached copy, with a snapshot after its first boot."""

from __future__ import annotations

import asyncio
import hashlib
import json
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...module_utils._errors import InputError, RigError
from .._paths import cache_key
from . import network
from .accelerator import choose_accelerator
from .arch import ARCHES, BY_NAME, host_arch
from .cache import Cache
from .capture import Capture
from .firmware import boot_partition
from .hardware import BOARDS, GENERIC, Hardware
from .host import require_run_tools, run
from .image import Image
from .layout import Layout, find_layout
from .login import SETTLE, Account, GuestLogin
from .machine import Machine
from .options import LabOptions
from .partitions import head_of, kind_of, partitions_of
from .root import Root, find_root
from .unpack import check_image, copy_image, enlarge
from .way_in import make_key, make_way_in

FIRST_BOOT_SECONDS = 1800
_MOST_BOOTS = 6
_TELL_SECONDS = 20
#: What decides how the copy is changed, and which hardware its saved memory fits.
_RECIPES = [Path(__file__).with_name(f"{name}.py") for name in ("arch", "capture", "hardware", "network", "way_in")]


@dataclass
class Notes:
    """What the build has found and done."""

    arch: str
    accelerator: str
    firmware: str
    board: str
    why: str
    added: list[str] = field(default_factory=list)
    #: The login, if it is the lab's.
    user: str | None = None
    sudo_password: str | None = None

    def image(self, folder: Path, given: Account) -> Image:
        arch = BY_NAME[self.arch]
        require_run_tools(arch)
        if self.firmware == "uefi" and not Path(arch.uefi.firmware).exists():
            raise RigError(f"The image boots by UEFI. Run: sudo apt-get install {arch.uefi.package}")
        hardware = Hardware(arch, self.accelerator, self.firmware, is_own=True, board=BOARDS[self.board])
        ours = Account(self.user, str(folder / "key"), sudo_password=self.sudo_password, is_the_labs=True)
        capture = Capture(folder / "sources")
        return Image(
            folder, hardware, ours if self.user else given, self.added, capture if capture.store.exists() else None
        )


def image_key(image: Path, *facts: object) -> str:
    """The image's name in the cache. It comes from the contents, since a download changes the date."""
    with image.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return cache_key([*_RECIPES, *(Path(arch.uefi.firmware) for arch in ARCHES.values())], digest, SETTLE, *facts)


async def ensure_own_image(options: LabOptions, given: Account, cache: Cache, say: Callable[[str], None]) -> Image:
    source = Path(str(options.image))
    check_image(source)
    accelerator = await choose_accelerator(host_arch())

    async def build(out: Path) -> None:
        say(f"unpacking {source} (once for each version of it)")
        await copy_image(source, out / "disk", say)
        root = find_root(out / "disk")
        needs_root = given.is_empty or options.capture_update
        if needs_root and root is None:
            _refuse_unreadable_root(source, out / "disk")
        asked = BY_NAME.get(str(options.arch)), BOARDS.get(str(options.board))
        layout = find_layout(source, out / "disk", root, *asked)
        runs_natively = layout.arch.is_native and layout.board == GENERIC
        notes = Notes(
            layout.arch.name, accelerator if runs_natively else "tcg", layout.firmware, layout.board.name, layout.why
        )
        if root and (needs_root or layout.board != GENERIC):
            await _adapt(root, layout, options, given, notes)
        enlarge(out / "disk", as_card=layout.board.disk_interface == "sd")
        _introduce(notes, say)
        await _boot_for_snapshot(notes.image(out, given), say)
        (out / "notes.json").write_text(json.dumps(asdict(notes)))
        built.append(out)

    built: list[Path] = []
    wishes = options.arch, options.board, options.capture_update, given.is_empty
    versions = [(await run(it.qemu, "--version", timeout=30)).stdout for it in ARCHES.values() if shutil.which(it.qemu)]
    key = await asyncio.to_thread(image_key, source, *versions)
    name = f"image-{cache_key([], str(source), *wishes)}-{accelerator}"
    folder = await cache.entry(name, key, build, is_stale=lambda folder: Capture(folder / "sources").is_stale)
    notes = Notes(**json.loads((folder / "notes.json").read_text()))
    if not built:
        _introduce(notes, say)
    image = notes.image(folder, given)
    if image.capture and image.capture.day:
        say(f"its update is the one captured on {image.capture.day}; for today's, delete {folder.parent}")
    return image


def _introduce(notes: Notes, say: Callable[[str], None]) -> None:
    model = ", through a model of the Pi's firmware" if notes.firmware == "pi" else ""
    say(f"it runs on the board {notes.board} ({notes.arch}{model}): {notes.why}")
    for change in notes.added:
        say(f"added to the lab's copy: {change}")


def _refuse_unreadable_root(source: Path, disk: Path) -> None:
    kinds = {kind_of(head_of(disk, partition)) for partition in partitions_of(disk)}
    if "luks" in kinds:
        raise InputError(
            f"The image {source} has an encrypted root, which the lab cannot unlock. Use a build without encryption. "
            "If it unlocks itself, name its login in an inventory, and its update in testbed_lab.update_source."
        )
    raise InputError(
        f"The image {source} has no ext4 root that debugfs can read, so the lab cannot add a login or a proxy. "
        "Name its login in an inventory, and its update in testbed_lab.update_source."
    )


async def _adapt(root: Root, layout: Layout, options: LabOptions, given: Account, notes: Notes) -> None:
    folder = root.disk.parent
    if await root.settle():
        notes.added.append("e2fsck's repairs to its root filesystem")
    if options.capture_update:
        notes.added += Capture(folder / "sources").prepare(root)
    if given.is_empty:
        key = make_key(folder / "key").with_suffix(".pub").read_text().strip()
        way = make_way_in(boot_partition(root.disk), root, key)
        notes.user, notes.sudo_password = way.user, way.sudo_password
        notes.added += way.added
    if given.is_empty or layout.board != GENERIC:
        notes.added += network.connect(root, is_pi=layout.firmware == "pi")


async def _boot_for_snapshot(image: Image, say: Callable[[str], None]) -> None:
    say(f"its first boot is {image.hardware.how}, and may take {FIRST_BOOT_SECONDS // 60:.0f} minutes")
    machine, login = Machine(image.hardware, image.folder), GuestLogin(image.folder, image.account)
    telling = asyncio.create_task(_tell_progress(machine, say))
    try:
        machine.switch(True)
        # A first boot may resize the disk, replace the host key and reboot. It is over when it stays the same boot.
        boots: list[str] = []
        while len(boots) < 2 or boots[-1] != boots[-2]:
            if len(boots) > _MOST_BOOTS:
                raise RigError(f"The image keeps rebooting. Its console ends:\n{machine.console.tail}")
            boots.append(await login.wait(machine, SETTLE, FIRST_BOOT_SECONDS, is_first_boot=True))
        await machine.save()
    finally:
        telling.cancel()
        await machine.close()


async def _tell_progress(machine: Machine, say: Callable[[str], None]) -> None:
    started = time.monotonic()
    while True:
        await asyncio.sleep(_TELL_SECONDS)
        say(f"booting, {time.monotonic() - started:.0f} s so far: {machine.console.last_line or 'a silent console'}")
