"""Compiled kernels and the thread pool that drives them.

Work is cut into pieces that depend on the input alone, so results do not depend on the thread count.
"""

import hashlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from prnuloc import _IMPORTED_AT  # type: ignore[attr-defined]

Item = TypeVar("Item")
Output = TypeVar("Output")
Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"(?:from|import) prnuloc\b([\w.]*)(?: import (\([^)]*|.*))?")
_worker = threading.local()
uncached: list[str] = []
"""The kernels for whose code no folder is writable, so that each run compiles them anew."""


@cache
def _source(file: Path) -> tuple[str, set[Path]]:
    """A module's text, and the files of the modules of this package that it imports."""
    text, root = file.read_text("utf-8"), Path(__file__).parent
    imports = [(root.joinpath(*module.split(".")), names) for module, names in _IMPORT.findall(text)]
    stems = {stem / name for stem, names in imports for name in ["", *re.findall(r"\w+", names)]}
    files = {path for stem in stems for path in (Path(f"{stem}.py"), stem / "__init__.py") if path.is_file()}
    # A file that was edited while this process ran may differ from what it loaded, so no other may share it.
    edited = _IMPORTED_AT <= file.stat().st_mtime <= time.time()
    return text + str(_IMPORTED_AT) * edited, files


@cache
def _version(file: Path) -> str:
    """A hash of a module and of all that it imports. Deletes what was compiled from other versions."""
    files = [file]
    for each in files:
        files += sorted(_source(each)[1].difference(files))
    version = hashlib.sha256("".join(_source(each)[0] for each in files).encode()).hexdigest()[:16]
    for compiled in file.parent.glob(f"__pycache__/{file.stem}.*.nb[ic]"):
        if version not in compiled.name:
            with suppress(OSError):
                compiled.unlink()
    return version


def _compile(function: Function, **options: Any) -> Function:
    """Numba watches only a kernel's own file, so each version of the sources gives it another name."""
    import numba

    function.__qualname__ += "_" + _version(Path(function.__code__.co_filename))
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        uncached.append(function.__name__)
        return numba.njit(**options)(function)


def kernel(function: Function) -> Function:
    """Compile a loop on first use. It releases the GIL and keeps IEEE arithmetic."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but free to reorder sums and assume finite values, so that loops vectorise."""
    return _compile(function, fastmath=True)


def inline_kernel(function: Function) -> Function:
    """Like `kernel`, for a step of a hot loop: compiled into its caller."""
    return _compile(function, forceinline=True)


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
