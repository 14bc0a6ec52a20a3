import os

import pytest
from hypothesis import HealthCheck, settings


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a test that cannot run is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Could not run, which CI does not allow: {report.longrepr[-1]}"
    return report


# The same examples on every run, however busy the machine is.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
