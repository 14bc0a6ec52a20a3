"""Puts a device back in its starting state, and proves it."""

from __future__ import annotations

import subprocess

from ...module_utils._errors import RigError
from ...module_utils._power.turns import baton
from .._updaters.lines import after, read_examinations
from .device import LONG_SECONDS
from .experiment import Experiment
from .recovery import Recovery

_COMMAND_SECONDS = 3600


def restore(experiment: Experiment, recovery: Recovery) -> None:
    """By the user's command, or by rewinding the update. Either way the device answers afterwards."""
    if command := experiment.bench.restore_command:
        _run_command(command, experiment.bench.host, recovery)
    recovery.watch.supply.switch(True)
    boot_id = recovery.watch.wait()
    if boot_id is None:
        raise RigError(f"It does not answer, so it is not in its starting state: {experiment.link.complaint}")
    if not command:
        _rewind(experiment, recovery, boot_id)


def _run_command(command: str, host: str, recovery: Recovery) -> None:
    log = recovery.device.log
    print("--- restore command", file=log, flush=True)
    try:
        # It outlives a controller that is killed, and a resumed run must not start a second one beside it.
        with baton(f"{host} {command}", _COMMAND_SECONDS) as held:
            arguments = ["sh", "-c", 'sh -c "$0" </dev/null; exit $?', command]
            status = subprocess.call(
                arguments, stdin=held or subprocess.DEVNULL, stdout=log, stderr=log, timeout=_COMMAND_SECONDS
            )
    except subprocess.TimeoutExpired:
        raise RigError(f"The command in testbed_restore did not end within an hour. See {log.name}.") from None
    if status:
        raise RigError(f"The command in testbed_restore failed with status {status}. See {log.name}.")


def _rewind(experiment: Experiment, recovery: Recovery, boot_id: str) -> None:
    trials = experiment.trials()
    if experiment.design.resumes or (trials and trials[-1]["outcome"] in ("missed", "rig_error")):
        # An update or a rewind may have broken off, and nothing has repaired it.
        recovery.device.repair()
    output = recovery.device.run("rewind", seconds=LONG_SECONDS)
    if output.status:
        raise RigError(f"The update could not be rewound: {output.error}. See {recovery.device.log.name}.")
    if recovery.reboot(boot_id).boot_id is None:
        raise RigError("It did not come back after the update was rewound. Flash it again.")


def verify_start(experiment: Experiment, recovery: Recovery) -> None:
    """Also leaves the disk synced, so that the cut can damage nothing but the update."""
    book, device = experiment.notebook, recovery.device
    if experiment.bench.restore_command:
        device.load_frozen(experiment.archive)
    lines = device.run(f"await {book.grace:.0f} {book.boot_timeout:.0f}", "baseline", "examine", "digest").lines
    seen = read_examinations(lines)[-1]
    differences = [f"{code} {detail}" for code, detail in seen.findings]
    differences += sorted(set(after("package", lines)) ^ set(after("package", book.expected.baseline)))
    if after("digest", lines) != [book.digest]:
        differences.append("the frozen update has changed")
    if differences:
        raise RigError(
            f"After the restore it differs from its baseline: {'; '.join(differences[:5])}. "
            "Flash it again, or correct testbed_restore."
        )
