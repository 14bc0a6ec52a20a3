"""The suite of runtimes, after Kaiser et al., and Larrea and Barbalace."""

# ruff: noqa: PTH111, PTH113 - pathlib's versions raise on an unknown ~user or a forbidden folder
from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import InputError
from .._paths import FILES
from .._records.metrics import LINUX_VM, SERVERKERNEL, Metric
from .._values import items, refuse, text
from .._variables import read_variable
from .guest_sources import linux_kernel, lwip
from .job import COMPILER, Job, Setup, read_labelled_lines

_SOURCES = FILES / "measure"
_CLIENT = Setup("sending the client", ("true",), lambda: [_SOURCES / "runtimes", _SOURCES / "workload.c"])
_WORKLOAD = Setup("building the workload", ("build", "workload"))
_TASKS = Setup("building the tasks", ("build", "md5.task", "echo.task"), lambda: [_SOURCES / "serverkernel"])
_LWIP = Setup(
    "sending lwIP and the library OS", ("unpack_lwip",), lambda: [lwip(), _SOURCES / "unikernel"], takes_file=True
)
_KERNEL = Setup("sending the Linux VM's kernel", ("true",), files_for_machine=lambda machine: [linux_kernel(machine)])


class _Runtime(NamedTuple):
    #: A function of files/measure/runtimes.sh, and the arguments that follow the test and its size.
    call: tuple[str, ...]
    setups: tuple[Setup, ...]
    needs: tuple[str, ...]


class _Test(NamedTuple):
    #: A function of files/measure/runtimes/client.py, and its argument.
    name: str
    size: int
    category: str
    figures: Sequence[str]


def _unikernel(program: str) -> _Runtime:
    build = Setup(f"building the {program} as a unikernel", ("build", f"{program}.unikernel"))
    return _Runtime(("in_unikernel", program), (_LWIP, build), (*COMPILER, "qemu"))


def _linux_vm(program: str) -> _Runtime:
    pack = Setup(f"packing the {program} as a Linux VM", ("pack_linux_vm", program))
    return _Runtime(("in_linux_vm", program), (_KERNEL, pack), (*COMPILER, "qemu", "cpio"))


def _at_each_power_of_ten(what: str, most: int) -> list[str]:
    return [f"{what} time for {10**power}" for power in range(len(str(most)))]


def _workload_tests(is_quick: bool) -> Iterator[_Test]:
    for count in (1, 3) if is_quick else (1, 5, 10, 20, 30):
        yield _Test("start", count, "start", [f"start of {count}"])
    repeats, doublings = (100, 2) if is_quick else (1000, 8)
    yield _Test("steps", repeats // 10, "steps", ["processing", "CPU per request", "memory"])
    yield _Test("footprint", 128, "footprint", ["smallest memory"])
    yield _Test("md5", 1000 * repeats, "md5", ["MD5 wall time", "MD5 CPU time"])
    yield _Test("latency", repeats, "network", ["request", *_at_each_power_of_ten("request", repeats)])
    yield _Test("echo", repeats, "network", ["UDP echo"])
    yield _Test("receive", doublings, "network", [f"receiving {91 << power} kB" for power in range(doublings + 1)])


def _serverkernel_tests(is_quick: bool) -> Iterator[_Test]:
    hashes, echoes = (100_000, 1000) if is_quick else (1_000_000, 100_000)
    md5 = [*_at_each_power_of_ten("MD5 CPU", hashes), *_at_each_power_of_ten("MD5 outside", hashes)]
    yield _Test("md5_task", hashes, SERVERKERNEL, md5)
    yield _Test("echo_task", echoes, SERVERKERNEL, _at_each_power_of_ten("UDP echo", echoes))


def _applies(test: _Test, runtime: _Runtime) -> bool:
    if runtime.call[0] == "at_endpoint":
        return test.name == "echo"
    return test.name != "footprint" or "qemu" in runtime.needs


def _job(name: str, runtime: _Runtime, test: _Test) -> Job:
    metrics = tuple(
        Metric(test.category, f"{name} {figure}", "MiB" if "memory" in figure else "ms", "lower", name)
        for figure in test.figures
    )
    function, *arguments = runtime.call
    return Job(
        metrics[0].name if len(metrics) == 1 else f"{name} {test.name.replace('_', ' ')}",
        metrics,
        "runtimes",
        name,
        (function, test.name, str(test.size), *arguments),
        read_labelled_lines(metrics),
        ("python", *runtime.needs),
        (_CLIENT, *runtime.setups),
        repeats=test.name != "footprint",
    )


def jobs(variables: Mapping[str, object], is_quick: bool) -> list[Job]:
    runtimes = {
        "native": _Runtime(("in_process",), (_WORKLOAD,), COMPILER),
        "container": _Runtime(("in_container",), (_WORKLOAD,), (*COMPILER, "container_engine")),
    }
    own = _users_runtimes(variables, taken=runtimes)
    # A user's image replaces a built-in guest of its name.
    guests = {LINUX_VM: _linux_vm("workload"), "unikernel": _unikernel("workload")}
    runtimes |= {name: guest for name, guest in guests.items() if name not in map(str.lower, own)} | own
    servers = {LINUX_VM: _linux_vm("server"), SERVERKERNEL: _unikernel("server")}
    return [
        _job(name, runtime, test)
        for name, runtime in runtimes.items()
        for test in _workload_tests(is_quick)
        if _applies(test, runtime)
    ] + [
        _job(name, server._replace(setups=(_TASKS, *server.setups)), test)
        for test in _serverkernel_tests(is_quick)
        for name, server in servers.items()
    ]


def _users_runtimes(variables: Mapping[str, object], taken: Iterable[str]) -> dict[str, _Runtime]:
    found: dict[str, _Runtime] = {}
    for variable, read in (("runtimes_images", _image), ("runtimes_echo_endpoints", _endpoint)):
        for name, value in _by_name(variable, read_variable(variables, variable)).items():
            if name.lower() in map(str.lower, (*taken, *found)):
                raise InputError(f"{variable} has the name {name}, which another runtime has. Rename it.")
            found[name] = read(f"{variable}.{name}", value)
    return found


def _by_name(name: str, value: Mapping[str, object]) -> Mapping[str, object]:
    if not all(isinstance(key, str) and re.fullmatch(r"\w[\w.-]*", key) for key in value):
        refuse(name, value, "a mapping from one-word names, as in docs/how-to/runtimes.md")
    return value


def _image(name: str, value: object) -> _Runtime:
    if not isinstance(value, Mapping) or set(value) != {"files", "options"}:
        refuse(name, value, "files and options, such as {files: [build/app.img], options: -kernel app.img}")
    files = [Path(os.path.expanduser(file)).absolute() for file in items(f"{name}.files", value["files"])]
    if len({file.name for file in files}) < len(files) or not all(
        os.path.isfile(it) and os.access(it, os.R_OK) for it in files
    ):
        refuse(f"{name}.files", value["files"], "files on the controller that you can read, each with its own name")
    try:
        options = shlex.split(text(f"{name}.options", value["options"]))
    except ValueError:
        refuse(f"{name}.options", value["options"], "QEMU's options, with every quote closed")
    folder = name.partition(".")[2]
    setup = Setup(f"sending {folder}", ("keep_image", folder, *(file.name for file in files)), lambda: files)
    return _Runtime(("in_qemu", f"image-{folder}", *options), (setup,), ("qemu",))


def _endpoint(name: str, value: object) -> _Runtime:
    found = re.fullmatch(r"(?:\[([\da-fA-F:.]+)\]|(\w[\w.-]*)):(\d{1,5})", str(value))
    if not found or not 0 < int(found[3]) < 65536:
        refuse(name, value, "a host and a UDP port, such as board.site.example:7")
    return _Runtime(("at_endpoint", found[1] or found[2], found[3]), (), ())
