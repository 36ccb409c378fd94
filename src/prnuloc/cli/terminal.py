"""Printing. Results go to stdout and all else to stderr, always as plain text."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from prnuloc.files import printable
from prnuloc.progress import Progress

_SECONDS_BETWEEN_LINES = 5


def say(line: str = "") -> None:
    """Print a line of results."""
    print(printable(line), flush=True)


def note(line: str) -> None:
    """Print a line that is no result."""
    print(printable(line), file=sys.stderr, flush=True)


def complain(cause: str) -> None:
    """Print why something failed."""
    note(f"prnuloc: {cause}")


def print_json(value: Any) -> None:
    """Print results for a program."""
    print(json.dumps(value, indent=2, allow_nan=False), flush=True)


@contextmanager
def json_list() -> Iterator[Any]:
    """A function that prints one more item of a JSON list, so that a long list need not be held."""
    before = "["

    def add(item: Any) -> None:
        nonlocal before
        print(before, json.dumps(item, allow_nan=False), flush=True)
        before = ","

    yield add
    print("[]" if before == "[" else "]", flush=True)


def print_table(rows: Sequence[Sequence[str]], align: str) -> None:
    """Print columns under their headings. `align` holds ``<`` or ``>`` for each."""
    from rich import console, table

    columns = (table.Column(justify="left" if side == "<" else "right") for side in align)
    grid = table.Table.grid(*columns, padding=(0, 2))
    for row in rows:
        grid.add_row(*map(printable, row))
    for line in console.Console(width=100_000, markup=False, emoji=False).render_lines(grid, pad=False):
        say("  " + "".join(segment.text for segment in line).rstrip())


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show progress: as bars in a terminal, and elsewhere as a line now and then, and for each wait."""
    from prnuloc.cli.kernels import load_numba

    with _noting_compilation():
        load_numba()
        if sys.stderr.isatty():
            with _bars() as progress:
                yield progress
        else:
            yield _lines()


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.SpinnerColumn(),
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
    )
    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False)
    with rich.Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bars:
        task, current = bars.add_task("Starting", total=None), ""

        def show(stage: str, done: int, total: int) -> None:
            nonlocal current
            if stage != current:
                current = stage
                bars.reset(task, description=printable(stage), total=total)
            bars.update(task, completed=done, total=total)

        yield show


def _lines() -> Progress:
    last = time.monotonic()

    def show(stage: str, done: int, total: int) -> None:
        nonlocal last
        if total == 0 or (total > 1 and time.monotonic() - last >= _SECONDS_BETWEEN_LINES):
            last = time.monotonic()
            note(f"{stage}: {done} of {total}" if total else stage)

    return show


def _noting_compilation() -> AbstractContextManager[Any]:
    """Numba sends this event only for a kernel that it did not find in its cache."""
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            _note_compilation()

        def on_end(self, _: event.Event) -> None:
            pass

    return event.install_listener("numba:compile", Listener())


def has_compiled() -> bool:
    """Whether this run had to compile a kernel while it showed progress."""
    return _note_compilation.cache_info().currsize > 0


@cache
def _note_compilation() -> None:
    note("Compiling for this machine, which takes about a minute, once.")
