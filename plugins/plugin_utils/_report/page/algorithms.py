"""What an algorithm's name says: its family, and its NIST security level."""

from __future__ import annotations

import re

_CLASSICAL = ("RSA", "ECDH", "ECDSA", "Ed25519")
#: Each level, and the last number in the names of the parameter sets that claim it.
_LEVELS = {
    1: (1, 2, 128, 512, 640, 348864),
    2: (44, 761),
    3: (3, 65, 192, 768, 976, 460896),
    5: (5, 87, 256, 1024, 1344, 6688128, 6960119, 8192128),
}


def family_of(name: str) -> str:
    return name if name in _CLASSICAL else re.split(r"-?\d|-(?:SHA|L\d|P-|OAEP)", name)[0]


def security_level(name: str) -> int | None:
    """Returns None for a classical algorithm, which a quantum computer breaks at any size."""
    numbers = re.findall(r"\d{1,9}", name)
    if family_of(name) in _CLASSICAL or not numbers:
        return None
    return next((level for level, sizes in _LEVELS.items() if int(numbers[-1]) in sizes), None)
