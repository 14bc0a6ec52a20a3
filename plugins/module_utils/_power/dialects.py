"""The raw requests of the two families, for one outlet.

python-kasa's own calls will not do here: they retry unseen, cache the relay's state and have no countdown.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import kasa
from kasa.interfaces import Energy
from kasa.iot.modules import Emeter

Json = dict[str, Any]


@dataclass(frozen=True)
class Countdown:
    id: str
    switches_on: bool
    remaining: int
    """Seconds; 0 when it is not running."""


def kasa_result(reply: Json, module: str, method: str) -> Json:
    """One method's part of a reply. python-kasa leaves a raw request's errors in it."""
    if module not in reply:
        raise kasa.DeviceError("the reply is not a Kasa plug's")
    result: Json = reply[module].get(method, reply[module])
    if result.get("err_code"):
        raise kasa.DeviceError(f"{method} gave error {result['err_code']}: {result.get('err_msg')}")
    return result


class KasaDialect:
    def __init__(self, device: kasa.Device, outlet: kasa.Device, transport: str) -> None:
        self._protocol = device.protocol
        # XOR finds that a plug has hung up only by sending, and then connects again with no pause and no login.
        self._retries = 1 if transport == "xor" else 0
        self._child = None if outlet is device else outlet.device_id.partition("_")[2]
        self._context = {"context": {"child_ids": [self._child]}} if self._child else {}
        # An outlet lists no modules until it has been polled in full.
        self.meter: Energy | None = Emeter(outlet, "emeter") if outlet.has_emeter else None

    async def _request(self, module: str, method: str, arguments: Json, whole_strip: bool = False) -> Json:
        request = ({} if whole_strip else self._context) | {module: {method: arguments}}
        return kasa_result(await self._protocol.query(request, retry_count=self._retries), module, method)

    async def is_on(self) -> bool:
        info = await self._request("system", "get_sysinfo", {}, whole_strip=True)
        if self._child is None:
            return bool(info["relay_state"])
        return bool({child["id"]: child["state"] for child in info["children"]}[self._child])

    async def switch(self, on: bool) -> None:
        await self._request("system", "set_relay_state", {"state": int(on)})

    async def countdown(self) -> Countdown | None:
        for rule in (await self._request("count_down", "get_rules", {}))["rule_list"]:
            return Countdown(rule["id"], bool(rule["act"]), rule.get("remain", rule["delay"]) if rule["enable"] else 0)
        return None

    async def start_countdown(self, seconds: int, old: Countdown | None) -> None:
        if old:
            await self.stop_countdown(old)
        await self._request("count_down", "add_rule", {"enable": 1, "delay": seconds, "act": 1, "name": "edgelab"})

    async def stop_countdown(self, rule: Countdown) -> None:
        await self._request("count_down", "delete_all_rules", {})


class TapoDialect:
    def __init__(self, outlet: kasa.Device) -> None:
        # The protocol of a strip's outlet addresses that outlet by itself.
        self._protocol = outlet.protocol
        self.meter: Energy | None = outlet.modules.get(kasa.Module.Energy)

    async def _request(self, method: str, arguments: Json | None = None) -> Json:
        return (await self._protocol.query({method: arguments}, retry_count=0))[method] or {}

    async def is_on(self) -> bool:
        return bool((await self._request("get_device_info"))["device_on"])

    async def switch(self, on: bool) -> None:
        await self._request("set_device_info", {"device_on": on})

    async def countdown(self) -> Countdown | None:
        for rule in (await self._request("get_countdown_rules", {"start_index": 0}))["rule_list"]:
            return Countdown(rule["id"], bool(rule["desired_states"]["on"]), rule["remain"] if rule["enable"] else 0)
        return None

    async def start_countdown(self, seconds: int, old: Countdown | None) -> None:
        rule = {"enable": True, "delay": seconds, "remain": seconds, "desired_states": {"on": True}}
        if old:
            await self._request("edit_countdown_rule", {**rule, "id": old.id})
        else:
            await self._request("add_countdown_rule", rule)

    async def stop_countdown(self, rule: Countdown) -> None:
        stopped = {"id": rule.id, "enable": False, "delay": rule.remaining or 60, "desired_states": {"on": True}}
        await self._request("edit_countdown_rule", stopped)
