"""Where a run's results go."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from .._variables import read_variable

#: ansible-runner names the folder here that it sends back from a job.
RUNNER_ARTIFACTS = "AWX_ISOLATED_DATA_DIR"
RESULTS_VARIABLES = ("testbed_results_dir", "testbed_run")


def read_results(variables: Mapping[str, object]) -> tuple[Path, str | None]:
    """The folder that holds all runs, and this run's name if it was given one."""
    folder = read_variable(variables, "testbed_results_dir") or Path(os.environ.get(RUNNER_ARTIFACTS, ""), "results")
    return Path(folder).expanduser().absolute(), read_variable(variables, "testbed_run")
