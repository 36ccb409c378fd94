import threading
import weakref

import numpy as np
import pytest

from prnuloc.batch.jobs import run_jobs
from prnuloc.errors import PhotoError, PrnulocError


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("PRNULOC_THREADS", "3")
    monkeypatch.delenv("PRNULOC_DEBUG", raising=False)


def test_a_failing_job_stops_no_other():
    def work(job):
        if job == 3:
            raise PhotoError("three is bad")
        return 12 // job

    outcomes = dict(run_jobs(work, range(5)))
    assert [outcomes[job] for job in (1, 2, 4)] == [12, 6, 3]
    assert isinstance(outcomes[3], PhotoError) and str(outcomes[3]) == "three is bad"
    assert isinstance(outcomes[0], PrnulocError) and "ZeroDivisionError" in str(outcomes[0])


def test_jobs_run_side_by_side():
    barrier = threading.Barrier(3, timeout=30)
    assert {place for _, place in run_jobs(lambda job: barrier.wait(), range(3))} == {0, 1, 2}


def test_jobs_too_large_to_share_the_memory_run_one_by_one():
    started = []
    for job, _ in run_jobs(started.append, range(5), weight=lambda job: 2**60):
        assert started == list(range(job + 1))


def test_jobs_are_drawn_lazily_and_outcomes_are_not_kept():
    jobs, alive = iter(range(10**9)), []
    for count, (_, array) in enumerate(run_jobs(lambda job: np.zeros(9), jobs)):
        alive.append(weakref.ref(array))
        if count == 200:
            assert sum(reference() is not None for reference in alive) <= 5
            break
    assert next(jobs) <= 206
