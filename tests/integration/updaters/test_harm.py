"""A few of the benchmark's seeded states. A needless visit fails them too."""

import pytest
from support.containers import MISSING_TOOLS
from support.harm.states import SCENARIOS, try_state
from support.harm.systems import SYSTEMS

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")


@pytest.mark.parametrize("scenario", dict.fromkeys(SCENARIOS))
@pytest.mark.parametrize("name", SYSTEMS)
def test_no_change_of_the_owners_is_altered_and_the_damage_is_repaired_or_named(name, scenario):
    verdict = try_state(SYSTEMS[name], "test", SCENARIOS.index(scenario))
    assert verdict.faults == [], verdict
    assert "needs a visit" not in verdict.statuses, verdict
