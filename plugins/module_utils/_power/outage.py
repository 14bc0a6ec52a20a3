"""One power cut, after which the power comes back however the cutting process ends."""

from __future__ import annotations

import contextlib
import math
import os
import time
from typing import Self

from .._errors import RigError
from .backend import Backend
from .guard import RETRY_SECONDS, Guard
from .relay import switch, wait_for_state

CUT_TRIES = 4
RESTORE_TRIES = 3
# The countdown is a last resort, not a clock: it must not end an outage early, and short ones never fire.
COUNTDOWN_MARGIN_SECONDS = 60


class Outage:
    def __init__(self, backend: Backend, controller: int) -> None:
        self.countdown = False
        """Whether the plug will switch itself on if nobody else does."""
        self._backend = backend
        self._controller = controller
        self._tried_countdown = False

    def __enter__(self) -> Self:
        self._guard = Guard(self._backend.pinned)
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._restore()
        except BaseException:
            self._guard.hand_over()
            raise
        self._guard.release()

    def ready(self) -> None:
        """Prepares the cut. Call this 1 to 3 seconds before it, so that the cut finds a live connection to the plug."""
        self._backend.is_on()
        self._guard.engage()
        self._arm()
        if not self.countdown:
            self._backend.is_on()  # A failed attempt may have cost the connection.

    def cut(self) -> float:
        """Switch off at once. Return time.monotonic() of the send that took effect, as far as is known."""
        self._guard.engage()
        for _ in range(CUT_TRIES):
            if os.getppid() != self._controller:
                raise RigError(f"The controller has gone, so the {self._backend.name} is not switched off.")
            sent = time.monotonic()
            try:
                self._backend.send_off_now()
            except RigError as error:
                failure = error
                # Only the relay can tell a lost request from a lost reply.
                if self._backend.is_on():
                    continue
            # A command spends its time on starting and logging in, and switches last.
            return time.monotonic() if self._backend.pinned.commands else sent
        raise RigError(f"The power was not cut in {CUT_TRIES} tries. {failure}")

    def confirm(self, sent: float) -> float:
        """Waits until the relay reads off. Takes the time that `cut` returned, and corrects it for a slow switch."""
        still_on = wait_for_state(self._backend, False)
        # The relay command may have cancelled the countdown, and a late cut may have used up its margin.
        self._arm()
        # A plug switches at once, and may only report it late.
        return max(sent, still_on) if self._backend.pinned.commands else sent

    def _arm(self) -> None:
        self._tried_countdown = True
        self.countdown = self._backend.arm(math.ceil(self._backend.pinned.off_seconds) + COUNTDOWN_MARGIN_SECONDS)

    def _restore(self) -> None:
        try:
            self._switch_on()
        except RigError as error:
            raise RigError(
                f"The power may still be off. {error} After a cut, a guard process keeps trying for "
                f"{RETRY_SECONDS} s; if it fails too, switch the plug on by hand."
            ) from error
        if self._tried_countdown:
            self._backend.disarm()
        self.countdown = False

    def _switch_on(self) -> None:
        for _ in range(RESTORE_TRIES - 1):
            with contextlib.suppress(RigError):
                return switch(self._backend, True)
            # A refused connection fails at once, and a plug that is rejoining Wi-Fi needs time.
            time.sleep(self._backend.pinned.timeout)
        return switch(self._backend, True)
