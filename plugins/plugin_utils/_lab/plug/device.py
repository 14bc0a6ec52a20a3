"""An emulated Kasa plug, independent of the transport that carries its requests.

The emulation follows what python-kasa expects, so it exercises our code and proves nothing about real firmware.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

DEVICE_ID = "8006" + "E" * 36
MAC = "02:00:00:00:00:01"
FIRMWARE = "1.0.0 Build 000000 emulated"
VOLTS = 230.0
SYSTEM_INFO = {
    "sw_ver": FIRMWARE,
    "hw_ver": "2.0",
    "type": "IOT.SMARTPLUGSWITCH",
    "mac": MAC,
    "deviceId": DEVICE_ID,
    "hwId": "0" * 32,
    "oemId": "0" * 32,
    "feature": "TIM:ENE",
    "rssi": -40,
    "led_off": 0,
    "updating": 0,
}
UNKNOWN_MODULE = {"err_code": -1, "err_msg": "module not support"}


class Outlet:
    """One relay, with its meter and its countdown. `on_switch` is called when the relay really moves."""

    def __init__(self, alias: str, on: bool = True, on_switch: Callable[[bool], None] | None = None) -> None:
        self.alias = alias
        self.watts = 0.0
        self.rule: Json | None = None
        self.on = on
        self.on_switch = on_switch
        self._timer: asyncio.TimerHandle | None = None

    @property
    def load(self) -> float:
        return self.watts if self.on else 0.0

    def switch(self, on: bool) -> None:
        if on != self.on:
            self.on = on
            if self.on_switch:
                self.on_switch(on)

    def start_countdown(self, rule: Json, on: bool) -> None:
        self.stop_countdown()
        self.rule = rule
        if rule["enable"]:
            self._timer = asyncio.get_running_loop().call_later(rule["delay"], self._fire, on)

    def stop_countdown(self) -> None:
        """Stop the timer, and leave its rule in the table."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self.rule:
            self.rule["enable"] = False

    def remaining(self) -> int:
        return round(self._timer.when() - asyncio.get_running_loop().time()) if self._timer else 0

    def _fire(self, on: bool) -> None:
        self.stop_countdown()
        self.switch(on)


class KasaPlug:
    """Answers requests as an HS110 does."""

    def __init__(self, outlet: Outlet) -> None:
        self._outlet = outlet

    def handle(self, request: Json) -> Json:
        return {name: self.answer_module(name, calls) for name, calls in request.items() if name != "context"}

    def answer_module(self, name: str, calls: Json) -> Json:
        modules = {"system": self._system, "emeter": self._meter, "time": self._clock, "count_down": self._countdown}
        if name not in modules:
            return UNKNOWN_MODULE
        replies = {method: modules[name](method, arguments or {}) for method, arguments in calls.items()}
        return {
            method: {"err_code": -2, "err_msg": "member not support"} if reply is None else {"err_code": 0, **reply}
            for method, reply in replies.items()
        }

    def _system(self, method: str, arguments: Json) -> Json | None:
        if method == "set_relay_state":
            self._outlet.switch(bool(arguments["state"]))
            return {}
        if method == "get_sysinfo":
            relay = {"alias": self._outlet.alias, "relay_state": int(self._outlet.on), "on_time": 0}
            return {**SYSTEM_INFO, **relay, "model": "HS110(emulated)", "dev_name": "Emulated Smart Plug"}
        return None

    def _meter(self, method: str, arguments: Json) -> Json | None:
        milliwatts = self._outlet.load * 1000
        replies: dict[str, Json] = {
            "get_realtime": {
                "power_mw": round(milliwatts),
                "voltage_mv": round(VOLTS * 1000),
                "current_ma": round(milliwatts / VOLTS),
                "total_wh": 0,
            },
            "get_daystat": {"day_list": []},
            "get_monthstat": {"month_list": []},
        }
        return replies.get(method)

    def _clock(self, method: str, arguments: Json) -> Json | None:
        now = dict(zip(("year", "month", "mday", "hour", "min", "sec"), time.gmtime(), strict=False))
        replies: dict[str, Json] = {"get_time": now, "get_timezone": {"index": 38}}
        return replies.get(method)

    def _countdown(self, method: str, arguments: Json) -> Json | None:
        outlet = self._outlet
        if method == "get_rules":
            rule = outlet.rule
            return {"rule_list": [rule | {"enable": int(rule["enable"]), "remain": outlet.remaining()}] if rule else []}
        if method == "add_rule":
            if outlet.rule:
                return {"err_code": -10, "err_msg": "table is full"}
            outlet.start_countdown({**arguments, "id": "C1"}, bool(arguments["act"]))
            return {"id": "C1"}
        if method == "delete_all_rules":
            outlet.stop_countdown()
            outlet.rule = None
            return {}
        return None
