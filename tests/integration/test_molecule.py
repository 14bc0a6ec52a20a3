"""Runs the quick molecule scenarios."""

import pytest
from support.containers import MISSING_TOOLS
from support.scenarios import QUICK, run_scenario

PUBLIC_ROLES = ("harden", "kernel", "stack", "suit")


@pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")
@pytest.mark.parametrize(
    "scenario", [pytest.param(name, marks=[pytest.mark.quick] if name in PUBLIC_ROLES else []) for name in QUICK]
)
def test_scenario(scenario, tmp_path):
    run_scenario(scenario, tmp_path)
