"""Validates testbed_workload."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._errors import InputError
from ...module_utils._programs import run_program
from ...module_utils._secrets import without_command
from .._paths import FILES
from .._values import one_of, refuse, text

_FOLDER = "/var/lib/edgelab-workload"
#: Each built-in workload's options, with their choices. The first is the default.
_BUILT_IN: dict[str, dict[str, tuple[str, ...]]] = {
    "card": {},
    "sqlite": {
        "journal_mode": ("wal", "delete", "truncate", "persist", "memory", "off"),
        "synchronous": ("full", "extra", "normal", "off"),
    },
}


@dataclass(frozen=True)
class Workload:
    #: For the records. A user's commands may hold secrets, so this has only their digest.
    title: str
    command: str
    verify: str
    runs_on: str = "device"
    #: Removes a built-in workload's files.
    cleanup: str | None = None
    #: Whether `verify` follows each line with a tab and the kind of loss.
    reports_kinds: bool = False

    def masked(self, output: str) -> str:
        """Masks the secrets that the output of a user's own commands may hold."""
        return output if self.cleanup else without_command(output, f"{self.command}\n{self.verify}")


def read_workload(name: str, value: object) -> Workload:
    if not isinstance(value, Mapping):
        if not isinstance(value, str) or value not in _BUILT_IN:
            # A command may hold a password, so the value is left out.
            raise InputError(f"{name} is not understood. Set it to sqlite, card, or {{command: ..., verify: ...}}.")
        return _built_in(name, {"name": value})
    return _built_in(name, value) if "name" in value else _custom(name, value)


def _built_in(name: str, options: Mapping[str, object]) -> Workload:
    kind = one_of(sorted(_BUILT_IN))(f"{name}.name", options["name"])
    _refuse_unknown(name, options, ["name", "folder", *_BUILT_IN[kind]])
    chosen = {}
    for option, choices in _BUILT_IN[kind].items():
        value = options.get(option, choices[0])
        # YAML reads a bare off as false.
        chosen[option] = one_of(choices)(f"{name}.{option}", "off" if value is False else str(value).lower())
    folder = text(f"{name}.folder", options.get("folder", _FOLDER))
    if not folder.startswith("/"):
        refuse(f"{name}.folder", folder, "an absolute path on the device")
    settings = "".join(f"{key.upper()}={shlex.quote(it)}\n" for key, it in {**chosen, "folder": folder}.items())
    script = settings + (FILES / "workloads" / f"{kind}.sh").read_text(encoding="utf-8")
    title = ", ".join([kind, *(f"{option}={value}" for option, value in chosen.items())])
    if folder != _FOLDER:
        title += f", in {folder}"
    cleanup = f"{script}clean_up; rmdir {_FOLDER} 2>/dev/null; sync"
    return Workload(title, f"{script}write", f"{script}verify", cleanup=cleanup, reports_kinds=kind == "card")


def _custom(name: str, options: Mapping[str, object]) -> Workload:
    _refuse_unknown(name, options, ["command", "verify", "runs_on"])
    command, verify = (_script(f"{name}.{key}", options.get(key)) for key in ("command", "verify"))
    runs_on = one_of(("device", "controller"))(f"{name}.runs_on", options.get("runs_on", "device"))
    digest = hashlib.sha256(f"{command}\0{verify}".encode()).hexdigest()
    return Workload(f"own {digest[:8]}", command, verify, runs_on)


def _script(name: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{name} is missing. A workload of your own needs two shell commands: command and verify.")
    script = value.removeprefix("\ufeff").replace("\r\n", "\n")
    # Linux passes on no argument above 128 KiB, and quoting makes it longer.
    if len(script.encode()) > 16_000 or "\0" in script:
        raise InputError(f"{name} is binary, or longer than 16,000 bytes. Put it in a file, and run that.")
    syntax = run_program("sh", "-n", stdin=script)
    if syntax.returncode:
        raise InputError(
            f"{name} is not POSIX sh ({without_command(syntax.stderr.strip(), script)}). Correct that line."
        )
    return script


def _refuse_unknown(name: str, options: Mapping[str, object], known: Sequence[str]) -> None:
    for key in options:
        if key not in known:
            raise InputError(f"{name} has the unknown key {key!r}. Use only: {', '.join(known)}.")
