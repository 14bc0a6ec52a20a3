"""Adds strips and injected faults to the lab's emulated Kasa plug."""

import time
from dataclasses import dataclass

from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.plug.device import (
    DEVICE_ID,
    SYSTEM_INFO,
    UNKNOWN_MODULE,
    KasaPlug,
    Outlet,
)

FAILED = {"err_code": -1001, "err_msg": "emulated failure"}


class StickableOutlet(Outlet):
    stuck = False

    def switch(self, on):
        if not self.stuck:
            super().switch(on)


@dataclass
class Faults:
    """What goes wrong. The counts run down."""

    #: These two apply to relay commands only.
    lost_requests: int = 0
    lost_replies: int = 0
    #: Requests of any kind that get an error and have no effect.
    passing_errors: int = 0
    meter_fails: bool = False
    no_countdown: bool = False
    relay_cancels_countdown: bool = False


@dataclass(frozen=True)
class RelayCommand:
    time: float
    """time.monotonic() at receipt."""
    alias: str
    on: bool


class Lost(Exception):
    """The request or its reply never arrives: the transport must stay silent."""


class Device:
    """What the Kasa and Tapo families share. One outlet makes a plug, several a strip."""

    def __init__(self, outlets):
        self.outlets = list(outlets)
        self.ids = {outlet: f"{DEVICE_ID}{index:02d}" for index, outlet in enumerate(outlets)}
        self.is_strip = len(outlets) > 1
        self.faults = Faults()
        self.log: list[RelayCommand] = []

    def has_passing_error(self):
        if not self.faults.passing_errors:
            return False
        self.faults.passing_errors -= 1
        return True

    def command_relays(self, outlets, on):
        received = time.monotonic()
        if self.faults.lost_requests:
            self.faults.lost_requests -= 1
            raise Lost
        for outlet in outlets:
            self.log.append(RelayCommand(received, outlet.alias, on))
            if self.faults.relay_cancels_countdown:
                outlet.stop_countdown()
            outlet.switch(on)
        if self.faults.lost_replies:
            self.faults.lost_replies -= 1
            raise Lost


class KasaDevice(Device):
    """An HS110 or an HS300."""

    def handle(self, request):
        modules = {name: calls for name, calls in request.items() if name != "context"}
        if self.has_passing_error():
            return dict.fromkeys(modules, FAILED)
        wanted = request.get("context", {}).get("child_ids")
        # A strip applies a command that names no outlet to all of them.
        outlets = [outlet for outlet in self.outlets if wanted is None or self.ids[outlet] in wanted]
        return {name: self._answer_module(name, calls, outlets) for name, calls in modules.items()}

    def _answer_module(self, name, calls, outlets):
        if name == "count_down" and self.faults.no_countdown:
            return UNKNOWN_MODULE
        if not outlets:
            return {"err_code": -14, "err_msg": "entry not exist"}
        if name == "emeter" and self.faults.meter_fails:
            return dict.fromkeys(calls, FAILED)
        if "set_relay_state" in calls:
            self.command_relays(outlets, bool(calls["set_relay_state"]["state"]))
            return {"set_relay_state": {"err_code": 0}}
        if "get_sysinfo" in calls and self.is_strip:
            return {"get_sysinfo": {"err_code": 0, **self._strip_info()}}
        return KasaPlug(outlets[0]).answer_module(name, calls)

    def _strip_info(self):
        children = [{"id": self.ids[it], "alias": it.alias, "state": int(it.on), "on_time": 0} for it in self.outlets]
        return {**SYSTEM_INFO, "model": "HS300(emulated)", "alias": "strip", "children": children}
