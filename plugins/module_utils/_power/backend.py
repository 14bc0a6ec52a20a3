"""The interface that each way of switching power implements."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from .options import PowerOptions


@dataclass(frozen=True)
class OutletName:
    alias: str
    id: str


@dataclass(frozen=True)
class Meter:
    watts: float | None
    volts: float | None
    amps: float | None
    kwh: float | None


@dataclass(frozen=True)
class Reading:
    is_on: bool
    model: str
    firmware: str
    transport: str
    outlet: OutletName
    meter: Meter | None
    meter_fault: str | None = None
    """Why a meter that is there gave nothing."""


class Backend(Protocol):
    """On, off and state. Every call is bounded, and fails with RigError."""

    name: str
    """How messages refer to it."""
    pinned: PowerOptions
    """Options that lead straight back to this very outlet."""
    has_meter: bool

    def is_on(self) -> bool: ...

    def read(self) -> Reading: ...

    def cautions(self) -> list[str]:
        """Returns warnings about settings that would spoil a run without stopping it."""

    def send(self, on: bool) -> None:
        """Command the relay, with retries and without reading back."""

    def send_off_now(self) -> None:
        """Switches off at once, with no retry. After a failure the state is unknown."""

    def arm(self, seconds: int) -> bool:
        """Have the supply switch itself on in about `seconds`. Return whether it will; never fail."""

    def disarm(self) -> None:
        """Undo `arm`; never fail."""

    def close(self) -> None: ...
