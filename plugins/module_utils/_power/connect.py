"""Finds the transport that a plug speaks, or explains why none worked."""

from __future__ import annotations

import asyncio
import math
import socket
from dataclasses import dataclass, replace
from typing import cast

import kasa
from kasa.device_factory import get_device_class_from_sys_info, get_protocol
from kasa.exceptions import SMART_RETRYABLE_ERRORS, UnsupportedEncryptionError
from kasa.smart import SmartDevice

from .._errors import EdgelabError, InputError, RigError
from .dialects import Json, kasa_result
from .options import PowerOptions, broadcast_error

KASA, TAPO = "IOT.SMARTPLUGSWITCH", "SMART.TAPOPLUG"
DISCOVERY_SECONDS = 2
FIRST_READ_TRIES = 3
BUSY_SECONDS = 1
THIRD_PARTY = "Turning on Third-Party Compatibility in the Tapo or Kasa app may help."


@dataclass(frozen=True)
class Route:
    transport: str
    family: str
    port: int
    login_version: int | None = None
    https: bool = False


ROUTES = (
    Route("xor", KASA, 9999),
    Route("klap", TAPO, 80, 2),
    Route("klap", KASA, 80, 2),
    Route("klap", KASA, 80, 1),
    Route("aes", TAPO, 80, 2),
    Route("aes", TAPO, 80, 1),
    Route("klap", TAPO, 4433, 2, https=True),
)


def resolve(host: str) -> str:
    try:
        address = socket.gethostbyname(host)
    except OSError as error:
        raise RigError(f"Cannot find the plug {host}: {error}. Check the name, or give its address.") from error
    if address == "0.0.0.0" or 224 <= int(address.partition(".")[0]) <= 239 or _is_broadcast(address):
        raise broadcast_error(host)
    return address


def _is_broadcast(address: str) -> bool:
    """Whether the address is a broadcast address.

    Only the kernel knows the subnets. Connecting a UDP socket asks it, and sends nothing.
    """
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.connect((address, 9))
        except OSError as error:
            return isinstance(error, PermissionError)
    return False


def describe(error: BaseException) -> str:
    """Put an error into words. python-kasa often keeps the real reason in the chain of causes."""
    while error.__cause__ is not None and str(error.__cause__):
        error = error.__cause__
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, EOFError):
        return "the plug closed the connection"
    return " ".join(str(error).split())[:200] or type(error).__name__


async def connect(options: PowerOptions, address: str) -> tuple[kasa.Device, Route]:
    """Try each transport over TCP. Only an authenticated read counts as success."""
    closed: dict[int, str | None] = {}
    failures: list[tuple[Route, Exception]] = []
    for route in _routes(options):
        if route.port not in closed:
            closed[route.port] = await _why_closed(address, route.port, options.timeout)
        if closed[route.port]:
            continue
        try:
            return await _open(options, address, route), route
        except Exception as error:  # A reply in another protocol can break the library in any way.
            failures.append((route, error))
    raise await _explain(options, address, closed, failures)


def _routes(options: PowerOptions) -> list[Route]:
    routes = [route for route in ROUTES if options.transport in ("auto", route.transport)]
    if options.port is None:
        return routes
    if options.password or options.credentials_hash:
        # A web server may sit on an XOR request until the timeout.
        routes.sort(key=lambda route: route.transport == "xor")
    return [replace(route, port=options.port) for route in routes]


async def _why_closed(address: str, port: int, timeout: float) -> str | None:
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(address, port), timeout)
    except ConnectionRefusedError:
        return "connection refused"
    except OSError as error:
        return describe(error)
    writer.close()
    return None


async def _open(options: PowerOptions, address: str, route: Route) -> kasa.Device:
    login = kasa.Credentials(options.username or "", options.password or "")
    config = kasa.DeviceConfig(
        address,
        timeout=math.ceil(options.timeout),
        port_override=route.port,
        credentials=None if options.credentials_hash else login,
        credentials_hash=options.credentials_hash,
        connection_type=kasa.DeviceConnectionParameters.from_values(
            route.family, route.transport.upper(), login_version=route.login_version, https=route.https
        ),
    )
    protocol = get_protocol(config)
    if protocol is None:
        raise kasa.KasaException("python-kasa lacks this transport")
    try:
        device: kasa.Device
        if route.family == KASA:
            info = await _first_read(protocol, KASA)
            device = get_device_class_from_sys_info(info)(address, protocol=protocol)
            device.update_from_discover_info(info)
        else:
            await _first_read(protocol, TAPO)
            device = SmartDevice(address, protocol=cast(kasa.SmartProtocol, protocol))
        # Device.connect would also poll the meter of every outlet, which some strips cannot keep up with.
        await asyncio.wait_for(device.update(update_children=False), 4 * options.timeout + 2)
    except BaseException:
        await protocol.close()
        raise
    return device


async def _first_read(protocol: kasa.BaseProtocol, family: str) -> Json:
    """Makes the first read.

    All tries share one protocol object, which learns from an error that the plug disconnects.
    """
    for _ in range(FIRST_READ_TRIES - 1):
        try:
            return await _identify(protocol, family)
        except kasa.AuthenticationError:
            raise
        except kasa.TimeoutError:
            break  # Silence is slow, and gets only one more try.
        except kasa.KasaException as error:
            if _is_transient(error):
                await asyncio.sleep(BUSY_SECONDS)
    return await _identify(protocol, family)


async def _identify(protocol: kasa.BaseProtocol, family: str) -> Json:
    if family == TAPO:
        return await protocol.query({"get_device_info": None}, retry_count=0)
    reply = await protocol.query({"system": {"get_sysinfo": {}}}, retry_count=0)
    kasa_result(reply, "system", "get_sysinfo")
    return reply


def _is_transient(error: Exception) -> bool:
    return isinstance(error, kasa.DeviceError) and error.error_code in SMART_RETRYABLE_ERRORS


def _errors_after_login(failures: list[tuple[Route, Exception]]) -> dict[str, str]:
    """For each family, the error of a login version that was not refused, on the transport that refused another.

    A plug speaks one login version and refuses the rest, so those refusals say nothing of the password.
    """
    refused = next((route for route, error in failures if isinstance(error, kasa.AuthenticationError)), None)
    faults: dict[str, str] = {}
    for route, error in failures:
        if not refused or (route.transport, route.port, route.https) != (
            refused.transport,
            refused.port,
            refused.https,
        ):
            continue
        # AES sends its login as a request, so any lasting error may be its answer to a wrong one.
        if _is_transient(error) or (route.transport == "klap" and not isinstance(error, kasa.AuthenticationError)):
            faults.setdefault("Kasa" if route.family == KASA else "Tapo", describe(error))
    return faults


async def _explain(
    options: PowerOptions, address: str, closed: dict[int, str | None], failures: list[tuple[Route, Exception]]
) -> EdgelabError:
    plug = f"The plug {options.host}"
    if not failures:
        ports = "; ".join(f"port {port}: {reason}" for port, reason in closed.items())
        return RigError(
            f"{plug} cannot be reached ({ports}). Check its power, its address and any firewall. "
            "A firmware update can move a plug to another port and transport, so try leaving both out."
        )
    if any(isinstance(error, kasa.UnsupportedDeviceError) and route.transport == "xor" for route, error in failures):
        return InputError(f"The device {options.host} is not a plug or a strip. Check the host.")
    if scheme := await _unsupported_encryption(options, address):
        return RigError(
            f"{plug} uses {scheme} encryption, which python-kasa cannot speak. {THIRD_PARTY} "
            "Turn off automatic firmware updates too, since an update brings this change."
        )
    if faults := _errors_after_login(failures):
        detail = "; ".join(f"as a {family} plug: {fault}" for family, fault in faults.items())
        return RigError(
            f"{plug} answered and then failed ({detail}). Try again. If it goes on failing, "
            "stop other programs that poll it, and check its Wi-Fi."
        )
    refusals = [error for _, error in failures if isinstance(error, kasa.AuthenticationError)]
    if not refusals:
        reasons = {route.transport: describe(error) for route, error in reversed(failures)}
        tried = "; ".join(f"{transport}: {reason}" for transport, reason in reversed(reasons.items()))
        return RigError(f"{plug} did not answer as a Kasa or Tapo plug ({tried}). Check its host, port and transport.")
    codes = {f"{error.error_code.name} ({error.error_code.value})" for error in refusals if error.error_code}
    code = f" with error {', '.join(sorted(codes))}" if codes else ""
    if not options.password and not options.credentials_hash:
        return InputError(f"{plug} wants a login{code}. Give the TP-Link account's username and password.")
    return RigError(
        f"{plug} refused the login{code}, under every login version. Check the TP-Link account's username and "
        "password (both are case-sensitive); a credentials_hash fits only the transport that it was made for. "
        f"Some firmware refuses correct credentials too. {THIRD_PARTY}"
    )


async def _unsupported_encryption(options: PowerOptions, address: str) -> str | None:
    """Ask this one address over UDP, which is the only place where a plug names its encryption."""
    seconds = math.ceil(min(options.timeout, DISCOVERY_SECONDS))
    try:
        device = await kasa.Discover.discover_single(address, port=options.port, discovery_timeout=seconds)
    except UnsupportedEncryptionError as error:
        return error.encryption_type
    except (kasa.KasaException, OSError):
        return None
    if device:
        await device.disconnect()
    return None
