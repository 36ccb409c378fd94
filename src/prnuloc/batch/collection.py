"""Running a task over many photos, so that one bad file stops nothing and a rerun does only what is left."""

import json
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from prnuloc.batch.output import Conclusion, ResultsFolder, holding
from prnuloc.batch.resume import work_off
from prnuloc.batch.stored import read_record
from prnuloc.batch.tasks import Task
from prnuloc.batch.workers import Workers
from prnuloc.errors import ModelError, OutputError, PrnulocError, SettingsError
from prnuloc.files import printable
from prnuloc.imaging.photo import MAX_PIXELS
from prnuloc.imaging.reading import read_photo
from prnuloc.progress import Progress, silent
from prnuloc.report.record import RECORD, Record

_BYTES_PER_PIXEL = 60
_PIXELS_PER_BYTE = 4
"""Of a typical JPEG file."""

_Job = tuple[int, Path, Path]
"""A photo's place in the collection, its path as given, and its path from any working directory."""


@dataclass(frozen=True)
class Outcome:
    """What became of one photo: a record, or an error."""

    photo: Path
    record: Record | None = None
    error: str | None = None
    """One line that names the photo."""
    folder: Path | None = None
    reused: bool = False
    """Whether an earlier run had finished it."""


def examine(
    task: Task,
    photos: list[Path],
    output: Path | None,
    *,
    overwrite: bool = False,
    workers: Workers = Workers(),
    progress: Progress = silent,
    concluded: Callable[[Conclusion], None] = lambda conclusion: None,
) -> Generator[Outcome]:
    """Yield each photo's outcome, in order. With `output`, write a folder a photo, and at the end the tables.

    What would fail for every photo, such as a damaged camera model or a full disk, is raised.
    """
    if not workers.is_local:
        workers.checked_address()
    if output is None:
        yield from _in_order(_run(task, dict(enumerate(photos)), None, workers, progress), {})
        return
    with holding(output, progress):
        progress("Checking earlier results", 0, 1)
        results = ResultsFolder(output, photos, overwrite=overwrite)
        settled = _settle(photos, results, task.request)
        left = {place: photo for place, photo in enumerate(photos) if place not in settled}
        try:
            for outcome in _in_order(_run(task, left, results, workers, progress), settled):
                yield replace(outcome, record=read_record(outcome.folder)) if outcome.folder else outcome
        except BaseException:
            if results.changed:  # The tables must not go on showing results that were replaced.
                with suppress(OutputError):
                    results.conclude()
            raise
        if conclusion := results.conclude():
            concluded(conclusion)


def _settle(photos: list[Path], results: ResultsFolder, request: Record) -> dict[int, Outcome]:
    """The photos that need no work: the finished ones, and those whose folder holds another result."""
    settled = {}
    for place, photo in enumerate(photos):
        try:
            if results.holds(photo, request):
                settled[place] = Outcome(photo, folder=results.folder_of(photo), reused=True)
        except OutputError as error:
            settled[place] = _failure(photo, error, results)
    return settled


def _run(
    task: Task, photos: dict[int, Path], results: ResultsFolder | None, workers: Workers, progress: Progress
) -> Iterator[tuple[int, Outcome]]:
    jobs = [(place, photo, workers.reachable(photo)) for place, photo in photos.items()]
    work = partial(_work, task, progress if workers.is_local and len(photos) == 1 else silent)
    pixels = task.pixels()
    with closing(
        work_off(work, jobs, workers, lambda job: memory_needed(job[2], pixels), progress)
    ) as finishing:
        for (place, photo, _), files in finishing:
            if isinstance(files, ModelError | SettingsError):
                raise files
            if isinstance(files, PrnulocError):
                yield place, _failure(photo, files, results)
            elif results is None:
                yield place, Outcome(photo, json.loads(files[RECORD]))
            else:
                yield place, _store(photo, files, results)


def _work(task: Task, progress: Progress, job: _Job) -> dict[str, bytes]:
    _, given, path = job
    return task.run(read_photo(path), printable(given), progress)


def memory_needed(photo: Path, camera_pixels: int = 0) -> int:
    """A photo is usually of its camera's size; a large file warns of one that is not."""
    pixels = camera_pixels
    with suppress(OSError, ValueError):
        pixels = max(pixels, min(photo.stat().st_size * _PIXELS_PER_BYTE, MAX_PIXELS))
    return pixels * _BYTES_PER_PIXEL


def _store(photo: Path, files: dict[str, bytes], results: ResultsFolder) -> Outcome:
    try:
        results.store(photo, files)
    except OutputError as error:
        if isinstance(error.__cause__, OSError):
            raise
        return _failure(photo, error, results)
    return Outcome(photo, folder=results.folder_of(photo))


def failure_line(photo: Path, error: PrnulocError) -> str:
    """Messages name a photo by its path, its name or not at all; this one starts with the path."""
    cause = str(error)
    for name in (photo.absolute(), photo, photo.name):
        cause = cause.removeprefix(f"{printable(name)}: ")
    return f"{printable(photo)}: {cause}"


def _failure(photo: Path, error: PrnulocError, results: ResultsFolder | None) -> Outcome:
    line = failure_line(photo, error)
    if results is not None:
        results.fail(photo, line, refused=isinstance(error, OutputError))
    return Outcome(photo, error=line)


def _in_order(arriving: Iterator[tuple[int, Outcome]], settled: dict[int, Outcome]) -> Iterator[Outcome]:
    waiting, due = dict(settled), 0
    while True:
        while due in waiting:
            yield waiting.pop(due)
            due += 1
        if (arrived := next(arriving, None)) is None:
            return
        waiting[arrived[0]] = arrived[1]
