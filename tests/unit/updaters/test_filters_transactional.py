"""The filter of the transactional-update updater."""

import pytest
from unit.updaters.filters import Case

CASES = [
    Case(
        "read_plan",
        "packages only, with edition told from edition-old",
        input="""
        <?xml version='1.0'?>
        <stream>
        <message type="info">Computing distribution upgrade...</message>
        <install-summary download-size="13000" space-usage-diff="200" packages-to-change="3">
        <to-remove>
        <solvable type="package" name="utils" edition="1-1" arch="noarch" repository="@System"/>
        </to-remove>
        <to-upgrade>
        <solvable type="package" name="agent" edition="2-1" arch="noarch" edition-old="1-1" arch-old="aarch64">
        <description>An agent</description></solvable>
        <solvable type="product" name="MicroOS" edition="20251009-0" arch="aarch64" edition-old="20250901-0"/>
        </to-upgrade>
        <to-install>
        <solvable type="package" name="libstdc++6" edition="1:15.2-1.1" arch="aarch64" repository="oss"/>
        </to-install>
        </install-summary>
        </stream>
        """,
        output="""
        pending utils 1-1 - noarch
        pending agent 1-1 2-1 noarch
        pending libstdc++6 - 1:15.2-1.1 aarch64
        """,
    ),
    Case("read_plan", "nothing to do", input='<stream>\n<message type="info">Nothing to do.</message>\n</stream>\n'),
    Case(
        "whole_update baseline offered",
        "every package ends as on the bench, and only one that the bench lacked goes by the mirror",
        files={
            "baseline": """
            tested a 1 2
            tested absent 1 2
            tested new - 1
            tested gone 1 -
            bench a 1
            bench same 1
            bench behind 1
            """,
            "offered": "pending a 0 3 noarch\npending same 1 2 noarch\npending extra 1 2 noarch\n",
        },
        input="a 0\ngone 1\nsame 1\nbehind 0\nextra 1\n",
        output="pending a 0 2\npending behind 0 1\npending extra 1 2\npending gone 1 -\npending new - 1\n",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_filter(case, tmp_path):
    assert case.run("transactional", tmp_path) == case.expected()
