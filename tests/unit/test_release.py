"""The files that name the collection's version agree with galaxy.yml."""

import re

from ansible_collections.edgelab.testbed.plugins.plugin_utils._paths import collection_version
from support.playbooks import CHECKOUT


def test_the_changelogs_newest_release_is_this_version():
    releases = re.findall(r"(?m)^## (\d+\.\d+\.\d+)$", (CHECKOUT / "CHANGELOG.md").read_text())
    assert releases[0] == collection_version()


def test_the_execution_environment_installs_this_version():
    definition = (CHECKOUT / "examples/execution-environment.yml").read_text()
    assert f"edgelab-testbed-{collection_version()}.tar.gz" in definition
