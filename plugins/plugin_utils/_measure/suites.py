"""Turns the variables of `benchmark`, `pqc` and `runtimes` into the jobs to run."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .._values import refuse
from .._variables import read_variable
from . import packages, phoronix, pqc, runtimes
from .job import Job, select

#: The least and the most samples of a metric.
_SAMPLES = {"thesis": (3, 10), "quick": (2, 3)}


@dataclass(frozen=True)
class Suite:
    name: str
    profile: str
    jobs: list[Job]
    #: On the device; None for the login's home.
    folder: str | None

    @property
    def samples(self) -> tuple[int, int]:
        return _SAMPLES[self.profile]

    @property
    def size(self) -> int:
        return sum(len(job.metrics) for job in self.jobs)

    def download(self) -> None:
        for setup in dict.fromkeys(setup for job in self.jobs for setup in job.setups):
            setup.files()


def read_suite(name: str, variables: Mapping[str, object]) -> Suite:
    profile = read_variable(variables, f"{name}_profile")
    is_quick, variable = profile == "quick", f"{name}_select"
    words = list(read_variable(variables, variable))
    if name == "pqc":
        return Suite(name, profile, pqc.with_liboqs(select(pqc.jobs(is_quick), variable, words)), None)
    if name == "runtimes":
        return Suite(name, profile, select(runtimes.jobs(variables, is_quick), variable, words), None)
    engines = {"phoronix": phoronix.jobs, "packages": packages.jobs}
    engine = read_variable(variables, "benchmark_engine") or ("packages" if is_quick else "phoronix")
    jobs = select([*engines[engine](is_quick), packages.boot_job()], variable, words)
    return Suite(name, profile, jobs, read_variable(variables, "benchmark_dir", _folder))


def _folder(name: str, value: object) -> str:
    # Phoronix and the makefiles that it runs quote no paths.
    if not re.fullmatch(r"/[\w./+-]*", str(value)):
        refuse(name, value, "an absolute path on the device with no spaces or quotes, such as /mnt/data")
    return str(value)
