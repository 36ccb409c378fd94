"""Running one function over many jobs, on this machine's cores or on a cluster, in bounded memory."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from prnuloc.batch.workers import Workers, run_on_cluster
from prnuloc.compute import thread_count
from prnuloc.errors import PrnulocError, as_failure

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def run_jobs(
    function: Callable[[Job], Outcome],
    jobs: Iterable[Job],
    *,
    scheduler: Workers | None = None,
    weight: Callable[[Job], int] | None = None,
) -> Generator[tuple[Job, Outcome | PrnulocError]]:
    """Yield each job with what ``function(job)`` returned, or with its error, as the jobs finish.

    Jobs are drawn only as they can start, and nothing is kept of them afterwards.

    Parameters
    ----------
    scheduler
        A Dask cluster, for which `function`, the jobs and the outcomes must be picklable.
    weight
        The bytes of memory that a job needs. Local jobs run side by side only as far as they fit in half of
        the machine's memory. They share one pool of compute threads, so that a lone job has all cores.
    """
    attempt = partial(_attempt, function)
    if scheduler is not None and not scheduler.is_local:
        return run_on_cluster(attempt, jobs, scheduler)
    return _run_locally(attempt, jobs, weight or (lambda job: 0))


def _attempt(function: Callable[[Job], Outcome], job: Job) -> Outcome | PrnulocError:
    try:
        return function(job)
    except Exception as error:
        # A fresh copy, since a traceback would keep the job's arrays alive.
        failure = as_failure(error)
        return type(failure)(*failure.args)


def _run_locally(
    function: Callable[[Job], Outcome], jobs: Iterable[Job], weight: Callable[[Job], int]
) -> Generator[tuple[Job, Outcome]]:
    threads, budget = thread_count(), _memory() // 2
    running: dict[Future[Outcome], tuple[Job, int]] = {}

    def finish_one() -> tuple[Job, Outcome]:
        future = wait(running, return_when=FIRST_COMPLETED).done.pop()
        return running.pop(future)[0], future.result()

    pool = ThreadPoolExecutor(threads, "prnuloc-job")
    interrupted = False
    try:
        for job in jobs:
            needs = weight(job)
            # One job waits in line, so that no core idles while the caller handles an outcome.
            while len(running) > threads or (
                running and needs + sum(held for _, held in running.values()) > budget
            ):
                yield finish_one()
            running[pool.submit(function, job)] = job, needs
        while running:
            yield finish_one()
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)


def _memory() -> int:
    """The bytes of memory of this machine or container; 8 GiB where the system does not say."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            limits.append(int(Path(path).read_text()))
    return min(limits, default=2**33)
