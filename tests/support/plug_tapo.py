"""An emulated Tapo P110 or P304M."""

import base64
import time

from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.plug.device import (
    DEVICE_ID,
    FIRMWARE,
    MAC,
    VOLTS,
)
from support.plug_kasa import Device

UNSPECIFIC_ERROR = -1001
UNKNOWN_METHOD = -1002
# What a meter has been reported to answer while the clock is unset.
JSON_DECODE_FAILED = -1003
TABLE_FULL = -1802
METER_METHODS = ("get_energy_usage", "get_current_power", "get_emeter_data")
OUTLET_COMPONENTS = [{"id": name, "ver_code": 2} for name in ("device", "energy_monitoring", "auto_off", "firmware")]
STRIP_COMPONENTS = [{"id": name, "ver_code": 2} for name in ("device", "child_device", "firmware")]


class TapoDevice(Device):
    def __init__(self, outlets):
        super().__init__(outlets)
        # By outlet.
        self.auto_off_minutes = {}
        self.updates_itself = False
        self.unknown_methods = set()

    def handle(self, request):
        if self.has_passing_error():
            return {"error_code": UNSPECIFIC_ERROR}
        return self._answer(request, None if self.is_strip else self.outlets[0])

    def _answer(self, request, outlet):
        method, params = request.get("method"), request.get("params") or {}
        if method == "multipleRequest":
            result = {"responses": [{"method": r["method"], **self._answer(r, outlet)} for r in params["requests"]]}
        elif method == "control_child":
            (child,) = (each for each in self.outlets if self.ids[each] == params["device_id"])
            result = {"responseData": self._answer(params["requestData"], child)}
        elif method in self.unknown_methods:
            result = UNKNOWN_METHOD
        elif method in METER_METHODS and self.faults.meter_fails:
            result = JSON_DECODE_FAILED
        elif method == "get_auto_update_info":
            result = {"enable": self.updates_itself, "time": 180, "random_range": 120}
        elif method == "set_device_info":
            self.command_relays([outlet] if outlet else self.outlets, params["device_on"])
            result = {}
        elif outlet and "countdown" in str(method) and not self.faults.no_countdown:
            result = self._countdown(method, params, outlet)
        else:
            result = (self._outlet_facts(outlet) if outlet else self._strip_facts()).get(method, UNKNOWN_METHOD)
        return {"error_code": result} if isinstance(result, int) else {"error_code": 0, "result": result}

    def _info(self, alias, device_id):
        return {
            "device_id": device_id,
            "model": "P304M" if self.is_strip else "P110",
            "type": "SMART.TAPOPLUG",
            "fw_ver": FIRMWARE,
            "hw_ver": "1.0",
            "mac": MAC.replace(":", "-"),
            "nickname": base64.b64encode(alias.encode()).decode(),
        }

    def _outlet_info(self, outlet):
        child = {"category": "plug.powerstrip.sub-plug"} if self.is_strip else {}
        state = {"device_on": outlet.on, "auto_off_status": "off"}
        return {**self._info(outlet.alias, self.ids[outlet]), **child, **state}

    def _outlet_facts(self, outlet):
        milliwatts = round(outlet.load * 1000)
        return {
            "component_nego": {"component_list": OUTLET_COMPONENTS},
            "get_device_info": self._outlet_info(outlet),
            "get_auto_off_config": {
                "enable": outlet in self.auto_off_minutes,
                "delay_min": self.auto_off_minutes.get(outlet, 120),
            },
            "get_device_time": {"timestamp": int(time.time()), "time_diff": 0, "region": "UTC"},
            "get_energy_usage": {"current_power": milliwatts, "today_energy": 0, "month_energy": 0},
            "get_current_power": {"current_power": round(outlet.load)},
            "get_emeter_data": {
                "power_mw": milliwatts,
                "voltage_mv": round(VOLTS * 1000),
                "current_ma": round(milliwatts / VOLTS),
                "energy_wh": 0,
            },
        }

    def _strip_facts(self):
        page = {"start_index": 0, "sum": len(self.outlets)}
        components = [{"device_id": self.ids[each], "component_list": OUTLET_COMPONENTS} for each in self.outlets]
        return {
            "component_nego": {"component_list": STRIP_COMPONENTS},
            "get_device_info": self._info("strip", DEVICE_ID),
            "get_child_device_list": {**page, "child_device_list": [self._outlet_info(o) for o in self.outlets]},
            "get_child_device_component_list": {**page, "child_component_list": components},
        }

    def _countdown(self, method, params, outlet):
        if method == "get_countdown_rules":
            rules = [{**outlet.rule, "remain": outlet.remaining()}] if outlet.rule else []
            return {"countdown_rule_max_count": 1, "rule_list": rules}
        if method == "add_countdown_rule" and outlet.rule:
            return TABLE_FULL
        outlet.start_countdown({**params, "id": "C1"}, params["desired_states"]["on"])
        return {"id": "C1"}
