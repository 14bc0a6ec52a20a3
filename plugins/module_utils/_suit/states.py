"""The states of the module suit_manifest."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cbor2

from .._errors import InputError
from . import manifest
from .envelope import RefusedError, seal, unseal
from .files import locked, replace, sign_with
from .manifest import DeviceClass, ImageDigest
from .signatures import COSE_IDS, PrivateKey, algorithm_of, generate

Options = Mapping[str, Any]


def ensure_state(options: Options, check_mode: bool) -> dict[str, Any]:
    # Ansible lets a null pass for an option that is required.
    needed = {"key": ["private_key", "algorithm"], "signed": ["path", "private_key", "image", "sequence_number"]}
    names = needed.get(options["state"], ["path", "public_key"])
    if options["image"] is not None:
        names = [*names, "vendor", "device_class"]
    for name in names:
        if options[name] in (None, ""):
            raise InputError(f"{name} is empty. Give it a value.")
    if options["state"] == "verified":
        return _verify(options)
    return (_make_key if options["state"] == "key" else _sign)(options, check_mode)


def _key_facts(key: PrivateKey) -> dict[str, Any]:
    return {"algorithm": key.algorithm, "signatures_left": key.signatures_left}


def _make_key(options: Options, check_mode: bool) -> dict[str, Any]:
    file, public = Path(options["private_key"]).resolve(), Path(options["private_key"] + ".pub")
    with locked(file):
        is_new = not file.exists()
        key = PrivateKey(generate(options["algorithm"]) if is_new else file.read_bytes())
        if key.algorithm != options["algorithm"]:
            raise InputError(f"{file} is a key for {key.algorithm}, and is never overwritten. Choose another path.")
        if public.exists() and public.read_bytes() != key.public:
            raise InputError(f"{public} belongs to another key, which devices may trust. Choose another path.")
        changed = not public.exists()
        if is_new and not check_mode:
            replace(file, key.stored, 0o600)
        if changed and not check_mode:
            replace(public, key.public)
    return {"changed": changed, **_key_facts(key)}


def _sign(options: Options, check_mode: bool) -> dict[str, Any]:
    path, key_file, number = Path(options["path"]).resolve(), Path(options["private_key"]), options["sequence_number"]
    if not 0 <= number < 2**64:
        raise InputError(f"sequence_number is {number}. Set it to a whole number from 0 to 2**64 - 1.")
    key, device = PrivateKey(key_file.read_bytes()), DeviceClass.named(options["vendor"], options["device_class"])
    wanted = manifest.write(number, device, ImageDigest.read(Path(options["image"])), options["uri"])
    changed = not _is_up_to_date(path, wanted, key.public)
    if changed and not check_mode:
        replace(path, seal(wanted, COSE_IDS[key.algorithm][0], functools.partial(sign_with, key_file)))
        key = PrivateKey(key_file.read_bytes())
    return {"changed": changed, "sequence_number": number, **_key_facts(key)}


def _is_up_to_date(path: Path, wanted: bytes, public_key: bytes) -> bool:
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or correct path.")
    present = path.read_bytes() if path.exists() else b""
    if present and not present.startswith(b"\xd8\x6b"):
        raise InputError(f"{path} is not a SUIT envelope, and is not overwritten. Correct path.")
    try:
        return unseal(present, public_key) == dict(cbor2.loads(wanted))
    except RefusedError:
        return False


def _verify(options: Options) -> dict[str, Any]:
    public_key, least = Path(options["public_key"]).read_bytes(), options["newer_than"]
    try:
        found = unseal(Path(options["path"]).read_bytes(), public_key)
        number = manifest.sequence_number_of(found)
        if least is not None and number <= least:
            raise RefusedError(f"the update's sequence number is {number}, which is not above {least}")
        if options["image"]:
            device = DeviceClass.named(options["vendor"], options["device_class"])
            manifest.check_conditions(found, device, ImageDigest.read(Path(options["image"])))
    except RefusedError as error:
        raise RefusedError(f"{options['path']} is refused: {error}.") from None
    return {"changed": False, "algorithm": algorithm_of(public_key), "sequence_number": number}
