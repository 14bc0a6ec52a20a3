"""The verb export runs here, on a folder that stands for the device's root."""

import io
import subprocess
import tarfile

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.packages import KeptPackages
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import STATE_FOLDER, assemble


@pytest.mark.parametrize("is_at_hand", [True, False])
def test_a_file_that_the_controller_has_is_kept_without_being_sent(tmp_path, is_at_hand):
    frozen = tmp_path / f"root{STATE_FOLDER}/new"
    frozen.mkdir(parents=True)
    (frozen / "libfoo_1+deb13u1~2.deb").write_text("large")
    (frozen / "Packages").write_text("index")
    (tmp_path / "downloaded").write_text("large")
    (tmp_path / "updater.sh").write_text("")
    sent = []

    def run(call):
        script = assemble(str(tmp_path / "updater.sh"), {"ROOT": str(tmp_path / "root")}, call)
        return subprocess.run(["sh"], input=script.encode(), capture_output=True, check=True).stdout

    def export(archive, left_out):
        content = run(" ".join(["export", *left_out]))
        archive.write(content)
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            sent.extend(tar.getnames())

    packages = KeptPackages(tmp_path, run("digest").decode().split()[1])
    packages.store(export, [tmp_path / "downloaded"] if is_at_hand else [])
    assert [file.path for file in packages.verify()] == ["Packages", "libfoo_1+deb13u1~2.deb"]
    assert ("new/libfoo_1+deb13u1~2.deb" in sent) != is_at_hand
