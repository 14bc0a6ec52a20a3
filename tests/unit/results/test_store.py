from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.writer import RecordWriter
from support import records as made_up


def record(**fields):
    return made_up.record("stop", fault="rig", reason="No plug.") | fields


def test_writers_that_race_lose_no_record(tmp_path):
    folder, records = RunFolder.create(tmp_path, "run"), [record(reason="x" * 20_000) for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one: folder.append([one]), records))
    assert len(folder.records_file.read_text().splitlines()) == 40
    assert {it["id"] for it in folder.records()} == {it["id"] for it in records}


def test_a_users_records_are_stored_once_each(tmp_path):
    folder, ours, theirs = RunFolder.create(tmp_path, "run"), record(), {"id": "1", "kind": "mine"}
    folder.append([ours])
    folder.append_missing([ours, theirs, theirs])
    folder.append_missing([ours, theirs])
    assert len(folder.records_file.read_text().splitlines()) == 2


@pytest.mark.parametrize("host", ["pi", "pï"])
def test_a_writer_parses_only_the_lines_of_its_own_host(tmp_path, host):
    folder, own = RunFolder.create(tmp_path, "run"), record(host=host)
    unreadable = record(host="other", fault=1)
    folder.append([unreadable, own, record(host="other", label=host), record(host=host, site="elsewhere")])
    assert RecordWriter(folder, "site", host, None, None).records == [own]


def test_a_torn_line_does_not_take_the_next_record_with_it(tmp_path):
    folder, first, second = RunFolder.create(tmp_path, "run"), record(), record()
    folder.append([first])
    with folder.records_file.open("a") as file:
        file.write('{"schema": 1, "id": "to')
    folder.append([second])
    assert folder.records() == [first, second]


def test_runs_that_start_together_get_a_folder_each(tmp_path):
    assert len({RunFolder.create(tmp_path, None).path for _ in range(3)}) == 3


def test_no_name_leads_out_of_the_run(tmp_path):
    folder = RunFolder.create(tmp_path, "run")
    for host in ("../pi", "..", "é" * 50):
        folder.write_facts(host, [])
        assert folder.logs(host).resolve().parent == folder.path / "logs"
    with pytest.raises(InputError, match="plain name"):
        RunFolder.create(tmp_path, "../run")
