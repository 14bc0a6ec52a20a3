"""What a step of a rollout has to say of one device."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .._records.kinds import Head, KnownPlan, RolloutPlanFields, UpdateRecord
from .device import RolloutState


@dataclass
class Verdict:
    status: str
    reason: str
    #: The id of the tested update that is meant for it.
    update: str | None = None
    #: Why it needs a reboot.
    reboot_pending: str | None = None
    stops_rollout: bool = False
    in_progress: bool = False
    is_planned: bool = False
    #: Whether it waits for its wave.
    is_ready: bool = False
    #: Whether an earlier run left it unfinished or failed, so that it goes first.
    is_again: bool = False
    #: Whether it goes first though its update is to begin anew.
    goes_first: bool = False
    #: Whether the update's versions are to be remembered as failed.
    blames_versions: bool = False
    #: Whether the device has been watched on the update's versions, and was well.
    clears_versions: bool = False
    plan: RolloutPlanFields | None = None

    def record(self, head: Head[Literal["update"]], tested_run: str) -> UpdateRecord:
        plan: KnownPlan = {"plan": self.plan} if self.plan else {}
        return {
            **head,
            **plan,
            "status": self.status,
            "reason": self.reason,
            "tested_run": tested_run,
            "update": self.update,
            "reboot_pending": self.reboot_pending,
            "stops_rollout": self.stops_rollout,
            "in_progress": self.in_progress,
            "planned": self.is_planned,
        }


def reboot_reason(state: RolloutState) -> str | None:
    return state.awaits_reboot or (state.condition["reboot_reason"] if state.condition else None)
