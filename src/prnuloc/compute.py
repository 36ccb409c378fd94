"""Compiled kernels and the thread pool that drives them.

Work is cut into pieces that depend on the input alone, so results do not depend on the thread count.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")
Function = TypeVar("Function", bound=Callable[..., Any])

_worker = threading.local()


def _compile(function: Function, **options: Any) -> Function:
    import numba

    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    try:  # noqa: SIM105
        dispatcher.enable_caching()
    except RuntimeError:
        pass  # No folder is writable, so each run compiles anew.
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a loop on first use. It releases the GIL and keeps IEEE arithmetic."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but free to reorder sums and assume finite values, so that loops vectorise."""
    return _compile(function, fastmath=True)


def inline_kernel(function: Function) -> Function:
    """Like `kernel`, for a step of a hot loop: compiled into its caller, and counting no references.

    It must neither allocate nor return an array.
    """
    return _compile(function, forceinline=True, _nrt=False)


def thread_count() -> int:
    """``PRNULOC_THREADS`` if set, or else the cores that this process may use."""
    asked = os.environ.get("PRNULOC_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_inline() -> None:
    """Make `parallel_map` run on the calling thread from now on: for threads that are workers already."""
    _worker.inline = True


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(threads, f"prnuloc-{process}", run_inline)


def parallel_map(function: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """Apply `function` to the items on all cores, in order. Nested calls run on their own thread."""
    items, threads = list(items), thread_count()
    if len(items) < 2 or threads == 1 or getattr(_worker, "inline", False):
        return [function(item) for item in items]
    return list(_pool(threads, os.getpid()).map(function, items))


def for_bands(function: Callable[[int, int], Output], length: int, band: int = 128) -> list[Output]:
    """Call ``function(start, stop)`` on consecutive bands of ``range(length)``, on all cores."""
    return parallel_map(lambda start: function(start, min(start + band, length)), range(0, length, band))
