import os

import pytest
from hypothesis import HealthCheck, settings
from support.shared import PHORONIX

# Started last, these would leave the other core idle for minutes.
LONGEST = ("test_installed.py", "test_measure.py", "test_arm64.py")
NOT_OURS = (str(PHORONIX), "SUIT_SPEC")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST)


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
