"""Runs a script on a connection that has no standard input, by sending the script in the arguments of commands."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable

from ...module_utils._errors import RigError
from .._device.shell import Result

#: Dropbear refuses a command of more than 9000 bytes, and become adds its own.
SSH_PIECE_BYTES = 7000
#: Linux allows one argument 128 kB.
LOCAL_PIECE_BYTES = 120_000
_ERRORS = "edgelab-script-errors"
_PLAIN = re.compile(r"[\w ./:=,;|&<>(){}\[\]*?#@%+-]", re.ASCII)


def run_as_arguments(execute: Callable[[str], Result], script: str, piece_bytes: int) -> Result:
    pieces = _encoded_pieces(script, piece_bytes)
    run = f'/bin/sh -c "$(printf %b "{pieces[0]}")"' if len(pieces) == 1 else _upload(execute, pieces)
    # A terminal would mix the two streams.
    status, lines, stderr = execute(
        f"{{ errors=$({{ {run}; }} 2>&1 >&3 3>&-); }} 3>&1; status=$?; "
        f'printf "\\n%s\\n%s" {_ERRORS} "$errors"; exit $status'
    )
    output, ended, errors = "\n".join(lines).partition(f"\n{_ERRORS}")
    return Result(status, output.splitlines(), errors.removeprefix("\n") if ended else stderr)


def no_shell_error(answer: Result) -> RigError:
    said = " ".join([*answer.lines, answer.stderr]).strip() or f"exit status {answer.status}"
    return RigError(
        f"Cannot run a shell on the device: {said}. "
        "Check ansible_user, ansible_become_method and ansible_become_password."
    )


def _upload(execute: Callable[[str], Result], pieces: list[str]) -> str:
    """Returns the command that runs the script and removes it."""
    made = execute("mktemp")
    if made.status or not made.lines:
        raise no_shell_error(made)
    file = shlex.quote(made.lines[-1])
    for piece in pieces:
        if (sent := execute(f'printf %b "{piece}" >>{file}')).status:
            raise no_shell_error(sent)
    return f"{{ rm {file}; /bin/sh -s; }} <{file}"


def _encoded_pieces(text: str, size: int) -> list[str]:
    """Splits and encodes text for printf's %b, with nothing left that a shell or more quotes would touch."""
    pieces = [""]
    for byte in text.encode(errors="surrogateescape"):
        if len(pieces[-1]) > size:
            pieces.append("")
        pieces[-1] += chr(byte) if _PLAIN.match(chr(byte)) else f"\\0{byte:03o}"
    return pieces
