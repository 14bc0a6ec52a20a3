"""The device as provisioning sees it: a root shell, and a list of what was changed."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...module_utils._errors import InputError, RigError
from .._device.reboot import reboot
from .._device.shell import Result, Shell
from .._updaters.client import UpdaterClient

REBOOT_SECONDS = 600
_PRELUDE = (
    # NixOS keeps PATH and NIX_PATH there, and sudo drops them.
    "[ ! -e /etc/set-environment ] || . /etc/set-environment\n"
    'export LC_ALL=C DEBIAN_FRONTEND=noninteractive PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"\n'
    "umask 022; set -e\n"
)


@dataclass
class ManagedDevice:
    shell: Shell
    disconnect: Callable[[], None]
    tell: Callable[[str], None]
    check_mode: bool = False
    is_controller: bool = False
    wants_diffs: bool = False
    changes: list[str] = field(default_factory=list)
    diffs: list[dict[str, str]] = field(default_factory=list)

    def attempt(self, script: str) -> Result:
        """Runs a script, and leaves its exit status to the caller."""
        return self.shell(_PRELUDE + script)

    def updater_client(self, updater: str, parts: Sequence[str] = ()) -> UpdaterClient:
        return UpdaterClient(updater, lambda script: self.attempt(f"set +e\n{script}"), parts=parts)

    def succeeds(self, script: str) -> bool:
        return self.attempt(script).status == 0

    def which_succeed(self, commands: Mapping[str, str]) -> dict[str, bool]:
        """Tries named commands in one round trip."""
        script = "\n".join(f"if {{ {test}; }} >/dev/null 2>&1; then echo {name}; fi" for name, test in commands.items())
        passed = self.run(script)
        return {name: name in passed for name in commands}

    def run(self, script: str, purpose: str = "read the device's state") -> list[str]:
        return require_success(self.attempt(script), purpose)

    def announce_change(self, change: str) -> bool:
        """Records and prints a change. Returns False in check mode, where the change must not be made."""
        self.changes.append(change)
        self.tell(f"{'would' if self.check_mode else 'will'} {change}")
        return not self.check_mode

    def change(self, change: str, script: str) -> None:
        if self.announce_change(change):
            self.run(script, change)

    def note_diffs(self, files: Mapping[str, str | None]) -> None:
        """Records for --diff how these files are about to change. None stands for a file that is removed."""
        if not self.wants_diffs:
            return
        for path, before in self.read_all(files).items():
            if before != files[path]:
                headers = {"before_header": path, "after_header": path}
                self.diffs.append({**headers, "before": before or "", "after": files[path] or ""})

    def read(self, path: str) -> str | None:
        return self.read_all([path])[path]

    def read_all(self, paths: Collection[str]) -> dict[str, str | None]:
        """Reads files byte for byte, so that a copy differs only where it is edited. None where there is no file."""
        if not paths:
            return {}
        lines = self.run(
            f"for path in {shlex.join(paths)}; do\n"
            'if [ -e "$path" ]; then od -An -v -tx1 "$path"; else echo none; fi; echo /; done'
        )
        dumps = " ".join(lines).split("/")[:-1]
        return {
            path: None if "none" in dump else bytes.fromhex(dump).decode(errors="surrogateescape")
            for path, dump in zip(paths, dumps, strict=True)
        }

    def exists(self, path: str) -> bool:
        return self.succeeds(f"test -e {shlex.quote(path)}")

    def require_reboot(self, reason: str) -> None:
        """Refuses a device that cannot be rebooted. Call this before the change that needs the reboot."""
        if self.is_controller:
            raise InputError(
                f"The device must reboot {reason}, but it is the controller. Run the playbook from another machine."
            )
        if self.succeeds("systemd-detect-virt --container"):
            raise InputError(
                f"The device must reboot {reason}, but it is a container, which runs its host's kernel. "
                "Use a real device or a lab guest, or set kernel_series: keep."
            )

    def reboot(self) -> None:
        if self.announce_change("reboot"):
            self.run("sync")
            reboot(self.attempt, self._order_reboot, self.disconnect, REBOOT_SECONDS)

    def _order_reboot(self) -> None:
        status, _, stderr = self.attempt("systemctl reboot")
        # From 128 up, the shutdown ended the command.
        if 0 < status < 128:
            raise InputError(f"The device refuses to reboot: {stderr.strip()} Reboot it yourself, and run this again.")


def require_success(result: Result, purpose: str, advice: str = "") -> list[str]:
    """Returns a script's output. If the script failed, the error quotes its last lines."""
    if result.status:
        last_lines = result.stderr.strip().splitlines()[-8:] or result.lines[-8:]
        cause = " ".join(" ".join(last_lines).split()).rstrip(".") or "no output"
        raise RigError(f"Could not {purpose} (exit status {result.status}): {cause}. {advice}".strip())
    return result.lines


def writing(path: str, content: str | None, *, is_program: bool = False) -> str:
    """A script that replaces a file in one step and keeps its mode, or removes it if there is no content."""
    if content is None:
        return f"rm -f {shlex.quote(path)}\n"
    mode = 'chmod 755 "$file.edgelab"; ' if is_program else ""
    return (
        f"mkdir -p {shlex.quote(str(PurePosixPath(path).parent))}; file=$(readlink -f {shlex.quote(path)})\n"
        '[ ! -e "$file" ] || [ -f "$file" ] || { echo "$file is not a regular file" >&2; exit 1; }\n'
        '[ ! -e "$file" ] || cp -p "$file" "$file.edgelab"\n'
        f'printf %s {shlex.quote(content)} >"$file.edgelab"; {mode}sync "$file.edgelab"; mv "$file.edgelab" "$file"\n'
    )
