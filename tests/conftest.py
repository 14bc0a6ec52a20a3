import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.shared import PHORONIX

# An ordinary user's path lacks the disk tools.
os.environ["PATH"] += ":/usr/sbin:/sbin"

# These start first, in this order. Started last, each would leave the other workers idle.
LONGEST = [
    "unit/trial/test_outcomes.py",
    "integration/test_installed.py",
    "integration/test_measure.py",
    "integration/test_runtimes.py",
    "integration/updaters/test_damage.py",
    "integration/updaters/test_harm.py",
    "integration/updaters/test_intent.py",
    "integration/provision/test_kernel.py",
    "integration/test_resilience.py",
    "integration/provision/test_stack.py",
    "integration/test_molecule.py",
    "integration/test_harden.py",
    "integration/test_update.py",
    "integration/test_update_unattended.py",
    "integration/test_update_twin.py",
    "integration/updaters/test_rollout.py",
    "integration/provision/test_nixos.py",
    "integration/updaters/test_cut_repair.py",
    "integration/updaters/test_apt.py",
    "integration/updaters/test_pacman.py",
    "slow/test_arm64.py",
]
NOT_OURS = (str(PHORONIX), "SUIT_SPEC")


def pytest_collection_modifyitems(items):
    ranks = {Path(__file__).parent / name: rank for rank, name in enumerate(LONGEST)}
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a test that cannot run is a failure, unless it lacks files that the project may not carry."""
    report = yield
    if report.skipped and os.environ.get("CI") and not any(it in report.longrepr[-1] for it in NOT_OURS):
        report.outcome = "failed"
        report.longrepr = f"Could not run, which CI does not allow: {report.longrepr[-1]}"
    return report


# The same examples on every run, however busy the machine is.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
