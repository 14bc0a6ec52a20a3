"""The second engine: the distro's own packages with the thesis's arguments, and two small programs of ours."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import replace

from .._paths import FILES
from .._records.metrics import CIPHERS, TESTS, Metric
from .job import COMPILER, Figures, Job, NoFigureError, Output, Setup, read_labelled_lines

_NUMBER = r"(\d+(?:\.\d+)?)"
_FIO = (
    "fio --name=test --ioengine=io_uring --force_async=4 --iodepth=64 --direct=1 --bs=4k --numjobs=1 --time_based "
    "--disable_lat=1 --disable_clat=1 --disable_slat=1 --disk_util=0 --output-format=json"
)
_ONLY_IN_BOTAN_2 = ("KASUMI", "CAST-256")
_BOTAN_2_DRIVER = Setup("sending the driver for Botan 2", ("true",), lambda: [FILES / "measure/botan2.c"])
_MEMORY_BUILD = Setup("building the memory benchmark", ("memory_build",), lambda: [FILES / "measure/memory.c"])
_BOOT = Metric("boot", "Boot time", "s", "lower")


def jobs(is_quick: bool) -> list[Job]:
    return [_job(test.metric, is_quick) for test in TESTS]


def boot_job() -> Job:
    def read(output: Output) -> Figures:
        return Figures({_BOOT: [output.number(r"^(\d+)$") / 1e6]})

    return Job(_BOOT.name, (_BOOT,), "systemd", "systemd", ("boot_time",), read, repeats=False)


def _job(metric: Metric, is_quick: bool) -> Job:
    def packaged(command: str, read: Callable[[Output], float], mebibytes: int = 1) -> Job:
        tool = command.split()[0]
        call = ("packaged", *command.split())
        return Job(metric.name, (metric,), "packages", tool, call, _single_figure(metric, read), (tool,), (), mebibytes)

    match metric.name:
        case name if name in CIPHERS:
            pattern = rf"^{re.escape(name)}(?: \[\w+\])? encrypt buffer size \d+ bytes: {_NUMBER} MiB/sec"
            milliseconds = "300" if is_quick else "15000"
            job = packaged(f"botan speed --verbose --msec={milliseconds} {name}", _number_reader(pattern))
            if name in _ONLY_IN_BOTAN_2:
                needs = ("botan", *COMPILER, "botan2_headers")
                return replace(job, call=("botan2_speed", name, milliseconds), needs=needs, setups=(_BOTAN_2_DRIVER,))
            return job
        case name if name.endswith((" Integer", " Float")) or name.startswith("Cache"):
            call = ("memory", name, "0.5" if is_quick else "20")
            read = read_labelled_lines([metric])
            return Job(name, (metric,), "packages", "edgelab-memory", call, read, COMPILER, (_MEMORY_BUILD,))
        case "Copy128MiB" | "Copy128MiB-FixedSize":
            command = f"mbw -q -n{10 if is_quick else 100} -t{2 if 'Fixed' in metric.name else 0} 128"
            return packaged(command, _number_reader(rf"^AVG\s.*Copy: {_NUMBER} MiB/s"))
        case "DiskSeqRead" | "DiskSeqWrite":
            # Phoronix calls the same quantity MB/s.
            metric, direction = metric._replace(unit="MiB/s"), metric.name.removeprefix("DiskSeq").lower()
            length = "--size=64m --runtime=1" if is_quick else "--size=1g --runtime=60 --ramp_time=5 --startdelay=20"
            return packaged(
                f"{_FIO} --rw={direction} {length}", lambda output: _fio(output, direction), 80 if is_quick else 1100
            )
        case "1000 files-1MB":
            # Phoronix runs twenty loops, and scores only the first.
            files = 100 if is_quick else 1000
            command = f"fs_mark -d files -L 1 -s 1048576 -n {files}"
            return packaged(command, _number_reader(rf"Files/sec.*\n\s*\d+\s+\d+\s+\d+\s+{_NUMBER}"), files + 50)
        case "Unpack Kernel":
            return Job(
                metric.name,
                (metric,),
                "packages",
                "tar",
                ("unpack_kernel", "Documentation" if is_quick else ""),
                _single_figure(metric, lambda output: output.seconds),
                ("xz", "kernel_source"),
                mebibytes=150 if is_quick else 2200,
            )
    skip_reason = "no distro packages the tool; benchmark_engine: phoronix measures it"
    return Job(metric.name, (metric,), "packages", "", skip_reason=skip_reason)


def _single_figure(metric: Metric, read: Callable[[Output], float]) -> Callable[[Output], Figures]:
    return lambda output: Figures({metric: [read(output)]})


def _number_reader(pattern: str) -> Callable[[Output], float]:
    return lambda output: output.number(pattern)


def _fio(output: Output, direction: str) -> float:
    """Reads fio's JSON, which follows its notes."""
    try:
        return float(json.loads(output.text[output.text.index("{") :])["jobs"][0][direction]["bw_bytes"]) / 2**20
    except (ValueError, LookupError):
        raise NoFigureError(f"the tool printed no figure: {output.error_summary}") from None
