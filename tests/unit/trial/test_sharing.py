import threading

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.sharing import share


def test_the_workers_are_busy_at_once_and_each_job_is_done_once():
    meeting, done = threading.Barrier(2, timeout=60), []

    def work(job, worker):
        meeting.wait()
        done.append((job, worker))

    share(range(6), "ab", work)
    assert sorted(job for job, _ in done) == list(range(6))
    assert sorted(worker for _, worker in done) == list("aaabbb")


def test_an_error_is_raised_and_stops_the_jobs_that_are_left():
    begun = []

    def work(job, worker):
        begun.append(job)
        raise ValueError(job)

    with pytest.raises(ValueError, match="0"):
        share(range(6), "a", work)
    assert begun == [0]
