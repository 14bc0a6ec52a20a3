"""Keeps a user's command, and the secrets that it may hold, out of what is shown or stored."""

from __future__ import annotations

import re

_MASK = "********"
# A value after "=" or ":", and a word with a digit or an inner capital. Plain words stay, so that errors can be read.
_LIKELY_SECRET = re.compile(r"""(?<=[=:])[^\s'"@/&;|)]{4,}|(?=[\w+-]*(?:\d|\B[A-Z]))\w[\w+-]{5,}""")


def without_command(output: str, command: str) -> str:
    """Masks a command's own lines in its output, and those of its words that may be passwords or tokens."""
    lines = [line.strip() for line in command.splitlines() if " " in line.strip()]
    for secret in sorted({*lines, *_LIKELY_SECRET.findall(command)}, key=len, reverse=True):
        output = output.replace(secret, _MASK)
    return output
