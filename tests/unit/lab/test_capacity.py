import os

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.capacity import Capacity, measure_capacity

GB = 1 << 30


@pytest.mark.parametrize(
    ("room", "devices", "copies"),
    [
        (Capacity(8, 64 * GB, 500 * GB), 1, 8),
        (Capacity(8, 64 * GB, 500 * GB), 3, 2),
        (Capacity(2, 64 * GB, 500 * GB), 7, 1),
        (Capacity(8, 5 * GB, 500 * GB), 1, 2),
        (Capacity(8, 64 * GB, 20 * GB), 1, 3),
        (Capacity(8, GB, GB), 1, 1),
    ],
)
def test_the_scarcest_of_cores_memory_and_disk_decides(room, devices, copies):
    assert room.copies(devices, 2 * GB, 2 * GB) == copies


def test_only_guests_beyond_the_cores_are_a_crowd():
    assert [Capacity(2, GB, GB).crowding(guests) for guests in (1, 2, 5)] == [1, 1, 2.5]


@pytest.mark.parametrize(("quota", "cores"), [("50000 100000", 1), ("max 100000", len(os.sched_getaffinity(0)))])
def test_a_container_gets_only_its_share(tmp_path, quota, cores):
    (tmp_path / "cpu.max").write_text(f"{quota}\n")
    (tmp_path / "memory.max").write_text("1000\n")
    assert measure_capacity(tmp_path, tmp_path)[:2] == (cores, 1000)
