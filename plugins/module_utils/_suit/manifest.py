"""Writes a manifest for one image, and checks a manifest's conditions on a device."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import cbor2

from .envelope import RefusedError, digest_of, refusing_malformed_input

_VERSION, _SEQUENCE_NUMBER, _COMMON, _VALIDATE, _LOAD, _INVOKE, _PAYLOAD_FETCH, _INSTALL = 1, 2, 3, 7, 8, 9, 16, 20
_COMPONENTS, _SHARED = 2, 4
# Each of the first three is both a parameter and the condition that tests it.
_VENDOR, _CLASS, _IMAGE, _SIZE, _URI = 1, 2, 3, 14, 21
_SET_COMPONENT, _OVERRIDE, _FETCH, _RUN = 12, 20, 21, 23
_REPORT_ALL, _REPORT_FAILURE = 15, 2
_CONDITION_FAILURES = {
    _VENDOR: "the update is for another vendor's devices",
    _CLASS: "the update is for another class of device",
    _IMAGE: "the image is not the one that was signed",
}


class ImageDigest(NamedTuple):
    sha256: bytes
    size: int

    @classmethod
    def read(cls, file: Path) -> ImageDigest:
        with file.open("rb") as opened:
            return cls(hashlib.file_digest(opened, "sha256").digest(), opened.tell())


class DeviceClass(NamedTuple):
    vendor_id: uuid.UUID
    class_id: uuid.UUID

    @classmethod
    def named(cls, vendor: str, device_class: str) -> DeviceClass:
        """Reads a vendor and a device class.

        Each is a UUID, or a name that one is derived from as the specification recommends.
        """
        vendor_id = _identifier(uuid.NAMESPACE_DNS, vendor)
        return cls(vendor_id, _identifier(vendor_id, device_class))


def _identifier(space: uuid.UUID, name: str) -> uuid.UUID:
    try:
        return uuid.UUID(name)
    except ValueError:
        return uuid.uuid5(space, name)


def _parameters(device: DeviceClass, image: ImageDigest) -> dict[int, object]:
    identifiers = {_VENDOR: device.vendor_id.bytes, _CLASS: device.class_id.bytes}
    return {**identifiers, _IMAGE: digest_of(image.sha256), _SIZE: image.size}


def write(sequence_number: int, device: DeviceClass, image: ImageDigest, uri: str | None = None) -> bytes:
    shared = [_OVERRIDE, _parameters(device, image), _VENDOR, _REPORT_ALL, _CLASS, _REPORT_ALL]
    common = {_COMPONENTS: [[b"\0"]], _SHARED: cbor2.dumps(shared)}
    manifest = {_VERSION: 1, _SEQUENCE_NUMBER: sequence_number, _COMMON: cbor2.dumps(common)}
    manifest[_VALIDATE] = cbor2.dumps([_IMAGE, _REPORT_ALL])
    if uri:
        manifest[_INSTALL] = cbor2.dumps([_OVERRIDE, {_URI: uri}, _FETCH, _REPORT_FAILURE, _IMAGE, _REPORT_ALL])
    return cbor2.dumps(manifest)


def sequence_number_of(manifest: Mapping[int, Any]) -> int:
    number = manifest.get(_SEQUENCE_NUMBER)
    if manifest.get(_VERSION) != 1 or type(number) is not int or number < 0:
        raise RefusedError("the manifest is not of version 1, or has no sequence number")
    return number


def check_conditions(manifest: Mapping[int, Any], device: DeviceClass, image: ImageDigest) -> None:
    """Runs the manifest's conditions. An unknown command may be a condition too, so it causes a refusal."""
    actual, stated, tested = _parameters(device, image), {}, set()
    with refusing_malformed_input():
        common = cbor2.loads(manifest[_COMMON])
        if len(common[_COMPONENTS]) != 1:
            raise RefusedError("the manifest has several components, and only one can be checked")
        sequences = [manifest[key] for key in (_PAYLOAD_FETCH, _INSTALL, _VALIDATE, _LOAD, _INVOKE) if key in manifest]
        if not all(isinstance(sequence, bytes) for sequence in sequences):
            raise RefusedError("some commands have been severed from the manifest")
        commands = [item for sequence in (common[_SHARED], *sequences) for item in cbor2.loads(sequence)]
        for command, argument in zip(commands[::2], commands[1::2], strict=True):
            if command == _OVERRIDE:
                stated.update(argument)
            elif command in _CONDITION_FAILURES:
                is_other_size = command == _IMAGE and stated.get(_SIZE, image.size) != image.size
                if stated.get(command) != actual[command] or is_other_size:
                    raise RefusedError(_CONDITION_FAILURES[command])
                tested.add(command)
            elif command not in (_SET_COMPONENT, _FETCH, _RUN):
                raise RefusedError(f"the manifest has the command {command!r:.20}, which cannot be checked")
    if tested != _CONDITION_FAILURES.keys():
        raise RefusedError("the manifest does not test the vendor, the class and the image")
