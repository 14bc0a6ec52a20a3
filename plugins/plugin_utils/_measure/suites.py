"""Turns the variables of `benchmark`, `pqc` and `runtimes` into the jobs to run."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._errors import RigError
from .._values import refuse
from .._variables import read_variable
from . import packages, phoronix, pqc, runtimes
from .job import Job, Setup, select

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

    def download(self) -> dict[str, str]:
        """Returns the reason for each job, by its title, whose sources cannot be had. Fails if that leaves no test."""
        failure_of = functools.cache(_download_failure)
        failures = {job.title: why for job in self.jobs if (why := next(filter(None, map(failure_of, job.setups)), ""))}
        tests = [job.title for job in self.jobs if not job.skip_reason and job.metrics[0].category != "boot"]
        if failures and len(failures) == len(tests):
            raise RigError(failures[tests[0]])
        return failures


def _download_failure(setup: Setup) -> str | None:
    try:
        setup.files()
    except RigError as error:
        return str(error)
    return None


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
