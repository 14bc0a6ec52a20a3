"""Examines states without booting them: the updater script runs here, with the guest's own tools, in a sandbox."""

from __future__ import annotations

import shlex
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._errors import RigError
from .._lab.host import explain_namespaces
from .._updaters.lines import Examination, Finding, read_examinations
from .disk import Disk, describe_missing_content
from .ext4 import UnreadableError
from .states import State
from .tools import run_tool, run_tool_or_fail

_ROOT, _MEMORY = "/run/state", "/run/edgelab-memory"
#: Files in these folders come and go in any running system.
_VOLATILE = ("/var/", "/tmp/", "/run/", "/home/", "/root/")
_UNSHARE = ("unshare", "--map-root-user", "--mount", "--net", "--ipc", "--pid", "--kill-child")
_ENVIRONMENT = "PATH=/usr/local/bin:/usr/bin:/bin:/nix/var/nix/profiles/system/sw/bin HOME=/root"


@dataclass(frozen=True)
class ScanResult:
    findings: tuple[Finding, ...]
    versions: str
    #: A file that changed on the way to this state.
    changed: str | None = None


class Examiner:
    """Examines states with the tools of the undamaged starting disk, so that no damaged program is run."""

    def __init__(self, disk: Disk, script: Callable[..., str], start: State, end: State, scratch: Path) -> None:
        self._disk, self._script = disk, script("examine", ROOT=_ROOT)
        self._memory = scratch / "memory"
        self._memory.mkdir()
        self._without_content: dict[str, str] = {}
        self._expected: set[Finding] = set()
        self._unavailable: set[str] = set()
        self.examinations = 0
        try:
            disk.show(start)
            self._tools = {target: _linked_copy(folder, scratch) for target, folder in disk.folders.items()}
            self._record_expected_findings()
            self._removed_by_update = {path for path in disk.show(end) if describe_missing_content(disk.folders, path)}
        except UnreadableError as error:
            raise RigError(
                f"The device's disk cannot be read even with no cut: {error}. Use the playbook resilience instead."
            ) from None
        self._last: ScanResult | None = self._record_expected_findings()

    @property
    def skipped_probes(self) -> list[str]:
        return sorted(self._unavailable)

    def examine(self, state: State) -> ScanResult:
        """Examines a state. A state whose files are all those of the one before has the same findings."""
        try:
            changed = self._disk.show(state)
        except UnreadableError as error:
            self._last = None
            return ScanResult((Finding("filesystem_errors", str(error)),), "")
        if self._last and not changed:
            return self._last
        seen = self._run()
        seen.fail_skipped_probes(self._unavailable)
        findings = seen.findings
        named = {finding.detail.partition(" is ")[0] for finding in findings}
        findings += [
            Finding("file_vanished", f"{path} {how}") for path, how in self._vanished(changed) if path not in named
        ]
        notable = min(changed, key=lambda path: path.startswith(_VOLATILE), default=None)
        self._last = ScanResult(tuple(it for it in findings if it not in self._expected), seen.versions, notable)
        return self._last

    def _record_expected_findings(self) -> ScanResult:
        """Examines the disk before the update or after it. The findings of those states are ignored in all others."""
        seen = self._run()
        if failed := [finding.detail for finding in seen.findings if finding.code in ("probe_failed", "tool_broken")]:
            raise RigError(f"The updater cannot examine a disk that is not running: {failed[0]}. Make it use $ROOT.")
        self._expected |= set(seen.findings)
        self._unavailable |= set(seen.skipped)
        return ScanResult((), seen.versions)

    def _vanished(self, changed: list[str]) -> list[tuple[str, str]]:
        """Returns the files that have content before and after the update, but not now. No package need own them."""
        for path in changed:
            self._without_content.pop(path, None)
            if (
                path.startswith(_VOLATILE)
                or path in self._removed_by_update
                or describe_missing_content(self._tools, path)
            ):
                continue
            if how := describe_missing_content(self._disk.folders, path):
                self._without_content[path] = how
        return sorted(self._without_content.items())

    def _run(self) -> Examination:
        self.examinations += 1
        done = run_tool(*sandbox(self._tools, self._disk.folders, self._memory), stdin=self._script)
        if done.stderr.startswith("unshare:"):
            raise RigError(explain_namespaces(done.stderr.strip()))
        if "Exec format error" in done.stderr and not done.stdout:
            raise RigError(
                "The guest's programs do not run here. Run: sudo apt-get install qemu-user-static binfmt-support"
            )
        lines = done.stdout.splitlines()
        return read_examinations(lines if "examined" in lines else [*lines, f"error {done.stderr.strip()[-200:]}"])[-1]


def sandbox(tools: Mapping[str, Path], state: Mapping[str, Path], memory: Path) -> list[str]:
    """Returns the command for a sandboxed shell that reads its script from standard input.

    `tools` and `state` map mount points to folders. In `memory`, each examination leaves the list of verified files for
    the next.
    """
    steps = [f"cd {shlex.quote(str(tools['/']))}", "mkdir -p run tmp dev proc"]
    # In a sticky folder, which is tmpfs's default, ">/dev/null" is refused to all but the owner: the real root.
    steps += [f"mount -t tmpfs -o mode=755 sweep {name}" for name in ("run", "tmp", "dev")]
    steps += [f": >dev/{name}; mount --bind /dev/{name} dev/{name}" for name in ("null", "zero", "urandom")]
    steps += ["mount -t proc proc proc || true", "ln -s /proc/self/fd dev/fd", f"mkdir .{_ROOT} .{_MEMORY}"]
    binds = [(folder, f".{target}") for target, folder in tools.items() if target != "/"]
    binds += [(folder, f".{_ROOT}{target}") for target, folder in state.items()]
    binds += [(memory, f".{_MEMORY}")]
    # A mount point that a state lacks is the examination's to find.
    steps += [f"{shlex.join(['mount', '--bind', str(folder), place])} || true" for folder, place in binds]
    steps += [f'exec env -i {_ENVIRONMENT} "$(command -v chroot)" . /bin/sh -s']
    return [*_UNSHARE, "sh", "-ec", "\n".join(steps)]


def _linked_copy(folder: Path, scratch: Path) -> Path:
    """Copies a mirror. A mirror replaces a file and never rewrites it, so hard links are enough."""
    copy = Path(tempfile.mkdtemp(dir=scratch)) / "tree"
    run_tool_or_fail("cp", "-al", folder, copy)
    return copy
