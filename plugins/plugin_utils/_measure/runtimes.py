"""The suite of runtimes, after Kaiser et al., and Larrea and Barbalace."""

# ruff: noqa: PTH111, PTH113 - pathlib's versions raise on an unknown ~user or a forbidden folder
from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...module_utils._errors import InputError
from .._paths import FILES
from .._records.metrics import Metric
from .._values import items, refuse, text
from .._variables import read_variable
from .job import Job, Setup, read_labelled_lines

_CLIENT = Setup("sending the client", ("true",), lambda: [FILES / "measure/runtimes_client.py"])
_BUILD = Setup("building the workload", ("workload_build",), lambda: [FILES / "measure/workload.c"])


#: A function of files/measure with its last arguments, and the step that it needs first.
_Runtime = tuple[tuple[str, ...], Setup]


def _tests(is_quick: bool) -> Iterator[tuple[str, int, str, Sequence[str]]]:
    """Yields each test of the client with its size, its category and the names of its figures."""
    for count in (1, 3) if is_quick else (1, 5, 10, 20, 30):
        yield "start", count, "start", [f"start of {count}"]
    repeats, doublings = (100, 2) if is_quick else (1000, 8)
    yield "steps", repeats // 10, "steps", ["processing", "CPU per request", "memory"]
    yield "md5", 1000 * repeats, "md5", ["MD5 wall time", "MD5 CPU time"]
    yield "latency", repeats, "network", ["request"]
    yield "echo", repeats, "network", ["UDP echo"]
    yield "receive", doublings, "network", [f"receiving {91 << power} kB" for power in range(doublings + 1)]


def jobs(variables: Mapping[str, object], is_quick: bool) -> list[Job]:
    found: list[Job] = []
    runtimes: dict[str, _Runtime] = {"native": (("in_process",), _BUILD), "container": (("in_container",), _BUILD)}
    for variable, read in (("runtimes_images", _image), ("runtimes_echo_endpoints", _endpoint)):
        for name, value in _by_name(variable, read_variable(variables, variable)).items():
            if name.lower() in map(str.lower, runtimes):
                raise InputError(f"{variable} has the name {name}, which another runtime has. Rename it.")
            runtimes[name] = read(f"{variable}.{name}", value)
    for name, ((function, *arguments), setup) in runtimes.items():
        needs = ("python", "gcc", "glibc_headers") if setup == _BUILD else ("python",)
        for test, size, category, parts in _tests(is_quick):
            if function != "at_endpoint" or test == "echo":
                metrics = tuple(
                    Metric(category, f"{name} {it}", "MiB" if it == "memory" else "ms", "lower", name) for it in parts
                )
                call = (function, test, str(size), *arguments)
                title = metrics[0].name if len(parts) == 1 else f"{name} {test}"
                found.append(
                    Job(title, metrics, "runtimes", name, call, read_labelled_lines(metrics), needs, (_CLIENT, setup))
                )
    return found


def _by_name(name: str, value: Mapping[str, object]) -> Mapping[str, object]:
    if not all(isinstance(key, str) and re.fullmatch(r"\w[\w.-]*", key) for key in value):
        refuse(name, value, "a mapping from one-word names, as in docs/runtimes.md")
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
    return ("in_qemu", folder, *options), setup


def _endpoint(name: str, value: object) -> _Runtime:
    found = re.fullmatch(r"(?:\[([\da-fA-F:.]+)\]|(\w[\w.-]*)):(\d{1,5})", str(value))
    if not found or not 0 < int(found[3]) < 65536:
        refuse(name, value, "a host and a UDP port, such as board.site.example:7")
    return ("at_endpoint", found[1] or found[2], found[3]), _CLIENT
