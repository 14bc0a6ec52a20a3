"""Gives a device the command suit-install, and the public key whose updates it is to trust."""

from __future__ import annotations

import base64
import hashlib
import importlib.util
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path

from ...module_utils._errors import InputError
from ...module_utils._suit import signatures
from .._values import refuse, text
from .._variables import read_variable
from .device import ManagedDevice, writing

_COMMAND, _SETTINGS, _STATE = "/usr/local/sbin/suit-install", "/etc/suit-install.json", "/var/lib/suit-install"


def read_settings(variables: Mapping[str, object]) -> dict[str, object]:
    key = text("suit_public_key", variables.get("suit_public_key"))
    try:
        public_key = Path(key).expanduser().read_bytes()
    except (OSError, RuntimeError):
        refuse("suit_public_key", key, "the path of a public key on the controller")
    settings: dict[str, object] = {"algorithm": signatures.algorithm_of(public_key), "public_key": public_key.hex()}
    settings["first_sequence_number"] = read_variable(variables, "suit_sequence_number")
    return settings | {name: text(f"suit_{name}", variables.get(f"suit_{name}")) for name in ("vendor", "device_class")}


def install(device: ManagedDevice, settings: Mapping[str, object]) -> str:
    modules = ["cbor2"] if settings["algorithm"] == signatures.LMS else ["cbor2", "cryptography"]
    if not device.succeeds(f"python3 -c 'import {', '.join(modules)}; from hashlib import file_digest'"):
        packages = " and ".join(f"python3-{name}" for name in modules)
        raise InputError(f"suit-install needs Python 3.11 on the device, with {packages}. Install them.")
    program, wanted = _zip_application(), json.dumps(settings, indent=2) + "\n"
    if not device.succeeds(f"echo '{hashlib.sha256(program).hexdigest()}  {_COMMAND}' | sha256sum -c"):
        draft = f"{_COMMAND}.edgelab"
        script = f"mkdir -p {Path(_COMMAND).parent}; echo {base64.b64encode(program).decode()} | base64 -d >{draft}"
        device.change("install suit-install", f"{script}; chmod 755 {draft}; sync {draft}; mv {draft} {_COMMAND}")
    if not device.exists(f"{_STATE}/sequence"):
        first = settings["first_sequence_number"]
        device.change(f"start the sequence number at {first}", writing(f"{_STATE}/sequence", f"{first}\n"))
    if device.read(_SETTINGS) != wanted:
        device.note_diffs({_SETTINGS: wanted})
        device.change(f"write {_SETTINGS}", writing(_SETTINGS, wanted))
    return f"has suit-install, for updates that are signed with {settings['algorithm']}"


def _zip_application() -> bytes:
    """Builds suit-install, the same byte for byte each time. The archive has pyhsslms, which no distro packages."""
    if not ((found := importlib.util.find_spec("pyhsslms")) and found.origin):
        raise InputError("The controller lacks pyhsslms. Run: pip install -r requirements.txt")
    ours = Path(signatures.__file__).parent
    files = {"__main__.py": b"from edgelab._suit.install import main\nmain()\n", "edgelab/__init__.py": b""}
    files["edgelab/_errors.py"] = ours.with_name("_errors.py").read_bytes()
    for name, folder in (("edgelab/_suit", ours), ("pyhsslms", Path(found.origin).parent)):
        files |= {f"{name}/{file.name}": file.read_bytes() for file in sorted(folder.glob("*.py"))}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return b"#!/usr/bin/env python3\n" + buffer.getvalue()
