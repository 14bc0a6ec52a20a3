"""The command suit-install, which runs an installer only for an update that is authentic, new and for this device."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .._errors import EdgelabError
from .envelope import RefusedError, unseal
from .files import locked, replace
from .manifest import DeviceClass, ImageDigest, check_conditions, sequence_number_of

SETTINGS = Path("/etc/suit-install.json")
SEQUENCE = Path("/var/lib/suit-install/sequence")


def install(settings: dict[str, str], sequence: Path, envelope: Path, image: Path, command: Sequence[str]) -> int:
    """Verifies an update, and runs its installer.

    The number rises before the installer starts, so that no cut leaves a new system behind an old number.
    """
    manifest = unseal(envelope.read_bytes(), bytes.fromhex(settings["public_key"]))
    number = sequence_number_of(manifest)
    with locked(sequence):
        if not (known := re.fullmatch(rb"(\d+)( unfinished)?\s*", sequence.read_bytes())):
            raise RefusedError(f"{sequence} is damaged. Write the installed update's sequence number to it")
        if number < int(known[1]) or (number == int(known[1]) and not known[2]):
            raise RefusedError(f"the update's sequence number is {number}, and this device has had {int(known[1])}")
        check_conditions(
            manifest, DeviceClass.named(settings["vendor"], settings["device_class"]), ImageDigest.read(image)
        )
        replace(sequence, b"%d unfinished\n" % number)
        if not (status := subprocess.run(command).returncode):
            replace(sequence, b"%d\n" % number)
    return status


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit("Usage: suit-install ENVELOPE IMAGE COMMAND...")
    _, envelope, image, *command = sys.argv
    try:
        sys.exit(install(json.loads(SETTINGS.read_text()), SEQUENCE, Path(envelope), Path(image), command))
    except RefusedError as error:
        sys.exit(f"suit-install: refused: {error}.")
    except (EdgelabError, OSError) as error:
        sys.exit(f"suit-install: {error}")
