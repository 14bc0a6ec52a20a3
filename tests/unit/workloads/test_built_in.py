"""The built-in workloads, with the real sqlite3 and dd. Their files are damaged afterwards as a disk could."""

import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._workloads.verify import prove
from support.workloads import LINK, acknowledged_by, judged, local

PAGE, SLOTS = 4096, 4096


@pytest.fixture(autouse=True)
def no_sync(tmp_path, monkeypatch):
    """A sync would flush the whole machine."""
    (tmp_path / "sync").symlink_to("/bin/true")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")


@pytest.mark.parametrize("journal_mode", ["wal", "delete"])
def test_sqlite_finds_lost_rows_and_an_unreadable_database(tmp_path, journal_mode):
    folder = tmp_path / "it's here"
    workload = local({"name": "sqlite", "journal_mode": journal_mode, "folder": str(folder)})
    acknowledged, database = acknowledged_by(workload, tmp_path, 20), folder / "edgelab.sqlite"
    assert prove(workload, LINK, acknowledged)["lost"] == 0
    statements = "PRAGMA journal_mode; DELETE FROM writes WHERE id IN (3, 7)"
    assert subprocess.check_output(["sqlite3", database, statements], text=True) == f"{journal_mode}\n"
    assert judged(workload, acknowledged)["lost"] == 2
    database.write_bytes(database.read_bytes()[:PAGE] + b"\xff" * PAGE)
    assert "unreadable" in judged(workload, acknowledged)
    database.unlink()
    assert judged(workload, acknowledged)["lost"] == len(acknowledged.times)


def test_card_tells_lost_torn_and_damaged_pages_apart(tmp_path):
    workload = local({"name": "card", "folder": str(tmp_path / "data")})
    acknowledged, file = acknowledged_by(workload, tmp_path, 10), tmp_path / "data/edgelab.pages"
    assert (prove(workload, LINK, acknowledged)["lost"], file.stat().st_size) == (0, PAGE * SLOTS)
    starts = [int(line) % SLOTS * PAGE for line in acknowledged.lines()]
    with file.open("r+b") as pages:
        for offset, data in [(starts[0] + 700, b"\n"), (starts[1] + 20, b"\0"), (starts[5], bytes(512))]:
            pages.seek(offset)
            pages.write(data)
        for start in starts[7:10]:
            pages.seek(start)
            pages.write(bytes(PAGE))
    assert judged(workload, acknowledged)["kinds"] == {"damaged": 2, "torn": 1, "lost": 3}
    subprocess.run(["sh", "-c", workload.cleanup], check=True)
    assert (file.exists(), judged(workload, acknowledged)["lost"]) == (False, len(starts))
