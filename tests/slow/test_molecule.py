"""Runs the molecule scenarios that provision several containers."""

import pytest
from support.containers import MISSING_TOOLS
from support.scenarios import SLOW, run_scenario


@pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")
@pytest.mark.parametrize("scenario", SLOW)
def test_scenario(scenario, tmp_path):
    run_scenario(scenario, tmp_path)
