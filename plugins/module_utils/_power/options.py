"""The options of a power supply, checked before anything is switched."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import NamedTuple

from .._errors import InputError

TRANSPORTS = ("auto", "xor", "klap", "aes")
COMMANDS = ("on_command", "off_command", "state_command")
HOST_NAME = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", re.ASCII)


class Commands(NamedTuple):
    on: str
    off: str
    state: str
    #: Where they run, which for the guard would otherwise be elsewhere.
    folder: str


@dataclass(frozen=True)
class PowerOptions:
    host: str
    port: int | None = None
    outlet: str | None = None
    transport: str = "auto"
    timeout: float = 5.0
    off_seconds: float = 5.0
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    credentials_hash: str | None = field(default=None, repr=False)
    #: In place of a plug.
    commands: Commands | None = field(default=None, repr=False)


def parse_switch(raw: Mapping[str, object]) -> PowerOptions:
    """Check testbed_power: a plug, or three commands."""
    if not any(name in raw for name in COMMANDS):
        return parse_power(raw)
    if extra := sorted(key_name(key) for key in raw if key not in (*COMMANDS, "timeout", "off_seconds")):
        raise InputError(f"Commands take the place of a plug, and go with timeout and off_seconds, not {extra[0]}.")
    if missing := [name for name in COMMANDS if not (isinstance(raw.get(name), str) and str(raw[name]).strip())]:
        raise InputError(f"Give {missing[0]} too, as text. A switch is believed only when its state is read back.")
    on, off, state = (str(raw[name]) for name in COMMANDS)
    return PowerOptions(
        host="",
        timeout=_seconds(raw, "timeout", 20, maximum=60),
        off_seconds=_seconds(raw, "off_seconds", PowerOptions.off_seconds, maximum=3600),
        commands=Commands(on, off, state, str(Path.cwd())),
    )


def parse_power(raw: Mapping[str, object]) -> PowerOptions:
    """Check the options of smart_plug, less `state`. A null counts as left out."""
    if not isinstance(raw, Mapping):
        raise InputError("The plug's options must be a mapping, such as {host: plug-01.site.example}.")
    known = [option.name for option in fields(PowerOptions) if option.name != "commands"]
    if unknown := sorted(key_name(key) for key in raw if key not in known):
        raise InputError(f"Unknown plug option: {', '.join(unknown)}. The options are {', '.join(known)}.")
    if isinstance(raw.get("outlet"), int):
        raise InputError(
            "The plug's outlet must be an alias or an id, not a number, because firmware reorders outlets. "
            "Leave it out to have them listed, and quote an alias that is made of digits."
        )
    options = PowerOptions(
        host=_host(_text(raw, "host")),
        port=_port(raw.get("port")),
        outlet=_text(raw, "outlet"),
        transport=_text(raw, "transport") or PowerOptions.transport,
        timeout=_seconds(raw, "timeout", PowerOptions.timeout, maximum=60),
        off_seconds=_seconds(raw, "off_seconds", PowerOptions.off_seconds, maximum=3600),
        username=_text(raw, "username"),
        password=_text(raw, "password"),
        credentials_hash=_text(raw, "credentials_hash"),
    )
    if options.transport not in TRANSPORTS:
        raise InputError(f"The plug's transport must be one of {', '.join(TRANSPORTS)}, not {options.transport!r}.")
    if bool(options.username) != bool(options.password):
        raise InputError("The plug's username and password go together. Give both, or neither.")
    if options.password and options.credentials_hash:
        raise InputError("Give the plug either a username and password or a credentials_hash, not both.")
    return options


def key_name(key: object) -> str:
    """A key as an error may show it. With no space after the colon, YAML takes `password:secret` for one key."""
    name, *rest = re.split(r"[\s:=]", str(key), maxsplit=1)
    return f"{name} (it needs a colon and a space before its value)" if rest else name


def broadcast_error(host: str) -> InputError:
    return InputError(f"The plug's host {host} is a broadcast, multicast or wildcard address. Give the plug's own.")


def _text(raw: Mapping[str, object], name: str) -> str | None:
    value = raw.get(name)
    if value is None:
        return None
    # The value may be a secret, so the messages leave it out.
    if not isinstance(value, str):
        raise InputError(f"The plug's {name} must be text. Put it in quotes.")
    if not value:
        raise InputError(f"The plug's {name} is empty. Give it a value, or leave it out.")
    return str(value)


def _host(host: str | None) -> str:
    if host is None:
        raise InputError("The plug has no host. Give its name or address, such as host: plug-01.site.example.")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        pass
    else:
        if address.is_multicast or address.is_unspecified or host == "255.255.255.255":
            raise broadcast_error(host)
    if not HOST_NAME.fullmatch(host):
        raise InputError("The plug's host must be a bare name or IPv4 address. A port goes in the port option.")
    return host


def _port(value: object) -> int | None:
    if value is None:
        return None
    if not re.fullmatch(r"[0-9]{1,5}", str(value)) or not 0 < int(str(value)) < 65536:
        raise InputError(f"The plug's port must be a whole number from 1 to 65535, not {value!r}.")
    return int(str(value))


def _seconds(raw: Mapping[str, object], name: str, default: float, maximum: int) -> float:
    value = raw.get(name)
    if value is None:
        return default
    try:
        seconds = float(str(value))
    except ValueError:
        seconds = 0
    if not 0 < seconds <= maximum:
        raise InputError(f"The plug's {name} must be a number of seconds above 0 and up to {maximum}, not {value!r}.")
    return seconds
