"""The filters of a device's status."""

import pytest
from unit.updaters.filters import Case

RELEASES = "6.6.51+rpt-rpi-2712\n6.6.51+rpt-rpi-v8\n6.12.25+rpt-rpi-v8\n6.12.25+rpt-rpi-2712\n6.17.1-300.fc43.aarch64\n"
CASES = [
    Case(
        "__newest_kernel_of_flavour 6.6.51+rpt-rpi-v8",
        "another board's is passed over",
        RELEASES,
        "6.12.25+rpt-rpi-v8\n",
    ),
    Case("__newest_kernel_of_flavour 6.16.8-200.fc43.aarch64", "a build number", RELEASES, "6.17.1-300.fc43.aarch64\n"),
    Case("__newest_kernel_of_flavour 6.1.0-own", "a kernel that no package brought", RELEASES),
    Case(
        "__self_repairs_in_json",
        "a failure with no step, and a name that JSON would need escaped",
        input="""
        2026-12-01T03:14:15Z NOT sound after 9 s; repairs: none
        2026-12-01T04:00:00Z sound after 70 s; repairs: rescue,start a"b\\.service
        """,
        output="""
        {"time":"2026-12-01T03:14:15Z","sound":false,"repairs":[]}
        {"time":"2026-12-01T04:00:00Z","sound":true,"repairs":["rescue","start ab.service"]}
        """,
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_filter(case, tmp_path):
    assert case.run("status", tmp_path) == case.expected()
