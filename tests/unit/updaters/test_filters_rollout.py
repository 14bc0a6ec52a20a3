"""The filters of a rollout."""

import pytest
from unit.updaters.filters import Case

CASES = [
    Case(
        "__beyond_baseline",
        "an old version and a tested one pass, and another does not",
        input="""
        now foo 2
        now bar 1
        now other 3
        package foo 1
        package bar 1
        package other 1
        pending foo 1 2
        pending other 1 2
        """,
        output="other 3\n",
    ),
    Case(
        "__short_of_room",
        "needs on one filesystem add up",
        input="""
        61440 /dev/root 900000 797600 102400 89% /
        51200 /dev/root 900000 797600 102400 89% /
        51200 /dev/mmcblk0p1 500000 397600 102400 80% /boot
        """,
        output="/ has 100 MB free, and the rollout needs 111 MB\n",
    ),
    Case("__summarize_flaws cat", "three at most", "a;b\nc\nd\ne\n", "a;b; c; d\n"),
    Case("__summarize_flaws cat", "none", "", "none\n"),
    Case("__summarize_flaws exit", "silence is no proof", "", "it could not be judged\n"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_filter(case, tmp_path):
    assert case.run("rollout", tmp_path) == case.expected()
