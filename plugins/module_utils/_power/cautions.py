"""Finds the settings with which a plug would spoil a run by itself."""

from __future__ import annotations

import kasa

from .connect import describe


def check_tapo_settings(name: str, device: kasa.Device, outlet: kasa.Device) -> list[str]:
    """Returns warnings about Auto-Off and Auto-Update, which the Kasa protocol does not show.

    This sends no request, since opening the plug has fetched both settings.
    """
    found = []
    try:
        auto_off = outlet.modules.get(kasa.Module.AutoOff)
        if auto_off and auto_off.enabled:
            found.append(
                f"The {name} switches itself off {auto_off.delay} min after it is switched on, which would cut the "
                "power unplanned. Turn off Auto-Off in its app."
            )
    except kasa.KasaException as error:
        found.append(_unknown_setting(name, "Auto-Off", error))
    try:
        firmware = device.modules.get(kasa.Module.Firmware)
        if firmware and firmware.auto_update_enabled:
            found.append(
                f"The {name} updates its firmware by itself, which restarts it and can change how it is reached. "
                "Turn off Auto-Update in its app."
            )
    except kasa.KasaException as error:
        found.append(_unknown_setting(name, "Auto-Update", error))
    return found


def _unknown_setting(name: str, setting: str, error: kasa.KasaException) -> str:
    return f"The {name} did not say whether {setting} is on: {describe(error)}. See in its app that it is off."
