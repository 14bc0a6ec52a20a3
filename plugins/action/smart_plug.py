"""Runs the smart_plug module on the controller."""

from __future__ import annotations

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any

from ..module_utils._errors import InputError
from ..module_utils._power.controller import exit_with_controller
from ..module_utils._power.options import parse_power
from ..module_utils._power.supply import Supply
from ..plugin_utils._ansible.action import Action, TaskResult
from ..plugin_utils._records.records import now, timestamp


class ActionModule(Action):
    def perform(self, arguments: dict[str, Any]) -> TaskResult:
        exit_with_controller()
        state = _parse_state(arguments.pop("state", None))
        with Supply(parse_power(arguments)) as supply:
            reading = supply.read()
            before = "on" if reading.is_on else "off"
            result: dict[str, Any] = {"changed": state not in (None, before)}
            if result["changed"] and self.diff_mode:
                result["diff"] = {"before": {"state": before}, "after": {"state": state}}
            if result["changed"] and not self.check_mode:
                if state == "cycled":
                    result |= _cycle(supply)
                    reading = supply.read()
                else:
                    result[f"switched_{state}_at"] = now()
                    reading = supply.switch(state == "on")
        return result | asdict(reading)


def _cycle(supply: Supply) -> TaskResult:
    countdown = supply.cycle()
    on = datetime.now(UTC)
    off = on - timedelta(seconds=supply.options.off_seconds)
    return {"countdown": countdown, "switched_off_at": timestamp(off), "switched_on_at": timestamp(on)}


def _parse_state(state: object) -> str | None:
    # YAML reads unquoted on and off as booleans.
    if isinstance(state, bool):
        return "on" if state else "off"
    if state is None:
        return None
    if state not in ("on", "off", "cycled"):
        raise InputError(f"The plug's state must be on, off or cycled, not {state!r}. Leave it out to read the plug.")
    return str(state)
