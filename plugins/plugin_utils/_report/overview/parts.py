"""The shape of the report's first screen."""

from __future__ import annotations

from typing import TypedDict


class Step(TypedDict):
    text: str
    command: str | None


class Overview(TypedDict):
    headline: str
    tested: list[str]
    happened: list[str]
    next: list[Step]


def step(text: str, command: str | None = None) -> Step:
    return {"text": text, "command": command}
