"""Arrays of examples on disk."""

from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from prnuloc.compute import run_inline, thread_count


def fill(path: Path, kind: np.dtype, count: int, make: Callable[[int], tuple]) -> np.ndarray:
    """The array of ``make(index)`` at `path`, made on all cores unless it is there."""
    if not path.exists():
        partial = path.with_suffix(".partial")
        stored = np.lib.format.open_memmap(partial, "w+", kind, (count,))
        stored[0] = make(0)  # Compiles before the fork.

        def store(first: int) -> None:
            run_inline()
            for index in range(first + 1, count, thread_count()):
                stored[index] = make(index)

        workers = [
            get_context("fork").Process(target=store, args=(first,)) for first in range(thread_count())
        ]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        if any(worker.exitcode for worker in workers):
            raise RuntimeError(f"{path} could not be made")
        partial.rename(path)
    return np.load(path, mmap_mode="c")
