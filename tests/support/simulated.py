"""A simulated device behind an emulated plug, for planting fates that the lab cannot be told to have.

A fate may hold: `damage` (examination lines after a cut), `retry` ("fails" or "heals"), `ladder` ("fails" or
"cannot update"), `last_words` (of a retry that fails), `obstacles`, `cautions`, `no_mirror`,
`dead_boots`, `dies_at_reboot`, `damaged_by_reboot`, `failing_updates` (their numbers), `quirks` (lines that every
examination shows), `always` (damaged from the start), `unwired`, `os`, `package_seconds`, `up_to_date`, `free_mib`,
`until_rebooted` (examination lines after a rewind),
`boot_id`, `boot_seconds`, `rewind` ("fails") and `drops` (for each verb, how many connections break after a cut).
"""

import json
import shlex
import sys
from pathlib import Path

from support.plugs import EmulatedPlug


class SimulatedDevice:
    """With `strip` it takes the outlet that has its folder's name, and has no plug of its own."""

    def __init__(self, folder, kind="xor", strip=None, **fate):
        self.folder, self._is_wired = folder, not fate.get("unwired")
        folder.mkdir(parents=True)
        (folder / "fate.json").write_text(json.dumps(fate))
        self.ssh = folder / "ssh"
        program = [sys.executable, "-IS", str(Path(__file__).with_name("simulated_ssh.py"))]
        self.ssh.write_text(f'#!/bin/sh\nexec {shlex.join(program)} "$@"\n')
        self.ssh.chmod(0o755)
        if strip:
            self.plug = strip
            next(outlet for outlet in strip.outlets if outlet.alias == folder.name).on_switch = self._switched
            return
        self.plug = EmulatedPlug(kind, on_switch=self._switched)
        answer = self.plug.device.handle

        def metered(request):
            self.plug.outlets[0].watts = 3 + 2 * (self._is_wired and (folder / "loaded").exists())
            return answer(request)

        self.plug.device.handle = metered

    def __enter__(self):
        self.plug.__enter__()
        return self

    def __exit__(self, *exception):
        self.plug.__exit__(*exception)

    @property
    def was_touched(self):
        return (self.folder / "contacts").exists() or bool(self.plug.log)

    @property
    def variables(self):
        outlet = {"outlet": self.folder.name} if self.plug.device.is_strip else {}
        return {
            "ansible_host": str(self.folder),
            "ansible_ssh_executable": str(self.ssh),
            "testbed_allow_power_cut": True,
            "testbed_power": self.plug.options | outlet | {"off_seconds": 0.1},
            "testbed_restore": {"command": f"rm -f {shlex.quote(str(self.folder))}/state-*"},
            "resilience_trials": 1,
            "resilience_boot_timeout": 1,
        }

    def commands(self, before_off=":", before_on=":"):
        """testbed_power for a command switch in the plug's place."""
        enter = f"cd {shlex.quote(str(self.folder))}"
        return {
            "off_command": f"{enter} && {before_off} && touch off && printf x | tee -a power-ons >>state-cuts",
            "on_command": f"{enter} && {before_on} && rm -f off",
            "state_command": f"{enter} && test ! -e off",
            "off_seconds": 0.1,
            "timeout": 8,
        }

    def _switched(self, on):
        if not self._is_wired:
            return
        for name in ("power-ons", "state-cuts") if on else ("off",):
            with (self.folder / name).open("a") as file:
                file.write("x")
        if on:
            (self.folder / "off").unlink()
