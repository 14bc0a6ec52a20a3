"""Runs the quick molecule scenarios."""

import pytest
from support.containers import MISSING_TOOLS
from support.scenarios import QUICK, run_scenario


@pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")
@pytest.mark.parametrize("scenario", QUICK)
def test_scenario(scenario, tmp_path):
    run_scenario(scenario, tmp_path)
