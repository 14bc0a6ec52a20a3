"""An edit to the kept command line reaches the stock one, and loses no edit to that."""

import subprocess

import pytest
from support.playbooks import CHECKOUT

SCRIPT = """
for part in "$1"/*/usr/local/lib/edgelab-harden/fat.sh "$1"/*/usr/local/lib/edgelab-harden/card.sh; do . "$part"; done
CARD=$PWD KEPT=$PWD/edgelab RUN=$PWD; flush() { :; }; log() { echo "$*"; }
mkdir edgelab; echo $SELECTION >config.txt; echo root=a >edgelab/cmdline.txt; (cd edgelab; md5sum cmdline.txt >md5sums)
echo "$2" >cmdline.txt; echo root=a quiet >edgelab/cmdline.txt
adopt_edit
"""


@pytest.mark.parametrize(("stock", "copies"), [("root=a", []), ("root=a quiet", []), ("root=b", ["root=b\n"])])
def test_the_stock_command_line_is_copied_only_if_an_edit_to_it_would_be_lost(tmp_path, stock, copies):
    command = ["sh", "-c", SCRIPT, "sh", CHECKOUT / "roles/harden/files", stock]
    logged = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert (tmp_path / "cmdline.txt").read_text() == "root=a quiet\n"
    assert [copy.read_text() for copy in tmp_path.glob("*.replaced")] == copies
    assert ("both command lines were edited" in logged) == bool(copies)
