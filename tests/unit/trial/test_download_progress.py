from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.ssh import Line
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.download_progress import DownloadProgress

SOURCE = "http://deb.example/debian trixie/main arm64"


def test_a_package_is_named_every_few_seconds_and_a_large_one_always():
    told = []
    progress = DownloadProgress(told.append)
    for second, text in [
        (100, "Get:1 http://deb.example/debian trixie InRelease [140 kB]"),
        (101, f"Get:2 {SOURCE} Packages [9607 kB]"),
        (102, f"Get:1 {SOURCE} libc6 arm64 2.41-12 [2483 kB]"),
        (103, f"Get:2 {SOURCE} bash arm64 5.2-2 [1400 kB]"),
        (104, f"Get:3 {SOURCE} linux-image-6.12 arm64 6.12.1-1 [94.1 MB]"),
        (115, f"Get:4 {SOURCE} tar arm64 1:1.35 [800 kB]"),
    ]:
        progress.feed(Line(second, text, is_stderr=True))
    assert [line.removeprefix("freezing the update: ") for line in told] == [
        "package 1 is libc6, with 2483 kB",
        "package 3 is linux-image-6.12, with 94.1 MB",
        "package 4 is tar, with 800 kB",
    ]
