"""Running a task over many photos, so that one bad file stops nothing and a rerun does only what is left."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from prnuloc.batch.output import assign_folders, holding
from prnuloc.batch.resume import is_finished, work_off
from prnuloc.batch.tasks import Task
from prnuloc.batch.workers import Workers
from prnuloc.errors import ModelError, OutputError, PrnulocError, SettingsError
from prnuloc.files import printable, refuse_inputs, write_folder_atomically
from prnuloc.imaging.discovery import RESULT_IMAGES
from prnuloc.imaging.photo import MAX_PIXELS
from prnuloc.imaging.reading import file_sha256, read_photo
from prnuloc.progress import Progress, silent
from prnuloc.report.listing import refuse_foreign_index, write_index
from prnuloc.report.record import RECORD, Record, read_record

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
) -> Generator[Outcome]:
    """Yield each photo's outcome, in order. With `output`, write a folder a photo, and at the end an index.

    What would fail for every photo, such as a damaged camera model or a full disk, is raised.
    """
    if not workers.is_local:
        workers.checked_address()
    if output is None:
        yield from _in_order(_run(task, dict(enumerate(photos)), None, overwrite, workers, progress))
        return
    request = task.request()
    with holding(output, progress):
        refuse_foreign_index(output, overwrite=overwrite)
        folders = assign_folders(photos, output)
        refuse_inputs((folder / name for folder in folders for name in RESULT_IMAGES), photos)
        settled = _settle(photos, folders, request, overwrite, progress)
        left = {place: photo for place, photo in enumerate(photos) if place not in settled}
        failures = []
        for outcome in _in_order(_run(task, left, folders, overwrite, workers, progress), settled):
            if outcome.error:
                failures.append((outcome.photo, outcome.error))
            yield replace(outcome, record=read_record(outcome.folder)) if outcome.folder else outcome
        write_index(output, failures)


def _settle(
    photos: list[Path], folders: list[Path], request: Record, overwrite: bool, progress: Progress
) -> dict[int, Outcome]:
    """The photos that need no work: the finished ones, and those whose folder holds another result."""
    settled = {}
    for place, (photo, folder) in enumerate(zip(photos, folders, strict=True)):
        try:
            if folder.exists() and is_finished(folder, file_sha256(photo), request, overwrite=overwrite):
                settled[place] = Outcome(photo, folder=folder, reused=True)
                progress("Checking earlier results", place + 1, len(photos))
        except PrnulocError as error:
            settled[place] = _failure(photo, error)
    return settled


def _run(
    task: Task,
    photos: dict[int, Path],
    folders: list[Path] | None,
    overwrite: bool,
    workers: Workers,
    progress: Progress,
) -> Iterator[tuple[int, Outcome]]:
    jobs = [(place, photo, workers.reachable(photo)) for place, photo in photos.items()]
    work = partial(_work, task, progress if workers.is_local and len(photos) == 1 else silent)
    weight = partial(_memory_needed, task.pixels())
    with closing(work_off(work, jobs, workers, weight, progress)) as finishing:
        for (place, photo, _), files in finishing:
            if isinstance(files, ModelError | SettingsError):
                raise files
            if isinstance(files, PrnulocError):
                yield place, _failure(photo, files)
            elif folders is None:
                yield place, Outcome(photo, json.loads(files[RECORD]))
            else:
                yield place, _store(photo, folders[place], files, overwrite)


def _work(task: Task, progress: Progress, job: _Job) -> dict[str, bytes]:
    _, given, path = job
    return task.run(replace(read_photo(path), path=given), progress)


def _memory_needed(camera_pixels: int, job: _Job) -> int:
    """A photo is usually of its camera's size; a large file warns of one that is not."""
    pixels = camera_pixels
    with suppress(OSError):
        pixels = max(pixels, min(job[2].stat().st_size * _PIXELS_PER_BYTE, MAX_PIXELS))
    return pixels * _BYTES_PER_PIXEL


def _store(photo: Path, folder: Path, files: dict[str, bytes], overwrite: bool) -> Outcome:
    try:
        write_folder_atomically(folder, files, overwrite=overwrite)
    except OutputError as error:
        if isinstance(error.__cause__, OSError):
            raise
        return _failure(photo, error)
    return Outcome(photo, folder=folder)


def _failure(photo: Path, error: PrnulocError) -> Outcome:
    """Messages name a photo by its path, its name or not at all; this one starts with the path."""
    cause = str(error)
    for name in (photo.absolute(), photo, photo.name):
        cause = cause.removeprefix(f"{printable(name)}: ")
    return Outcome(photo, error=f"{printable(photo)}: {cause}")


def _in_order(
    arriving: Iterator[tuple[int, Outcome]], settled: dict[int, Outcome] | None = None
) -> Iterator[Outcome]:
    waiting, due = dict(settled or {}), 0
    while True:
        while due in waiting:
            yield waiting.pop(due)
            due += 1
        if (arrived := next(arriving, None)) is None:
            return
        waiting[arrived[0]] = arrived[1]
