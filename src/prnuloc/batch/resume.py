"""Doing only what is left. Finished work is a folder whose record holds the photo's hash and the request."""

from collections.abc import Callable, Collection, Generator
from contextlib import closing
from pathlib import Path

from prnuloc.batch.jobs import Job, Outcome, run_jobs
from prnuloc.batch.stored import read_record
from prnuloc.batch.workers import Workers
from prnuloc.errors import OutputError, PrnulocError
from prnuloc.files import printable
from prnuloc.progress import Progress
from prnuloc.report.record import Record, program

_DIFFERENCES = {
    "cameras": "another camera model",
    "method": "another command or method",
    "donors": "other donors",
    "settings": "other settings",
    "search": "another --search",
    "hints": "other corners, another transform or another mask",
    "case": "another case number",
    "examiner": "another examiner",
}


def is_finished(folder: Path, photo_sha256: str, request: Record, *, overwrite: bool) -> bool:
    """Whether the folder holds this photo's record for this request.

    Raises `OutputError` if it holds a result of anything else, and `overwrite` is not given.
    """
    if (record := read_record(folder)) is None:
        return False
    asked, same_photo = record["request"], record["photo"]["file_sha256"] == photo_sha256
    if same_photo and asked == request:
        return True
    if overwrite:
        return False
    older = not program().items() <= asked.items()
    others = (
        words for key, words in _DIFFERENCES.items() if (asked.get(key) or None) != (request.get(key) or None)
    )
    other = (
        next(others, "another version of prnuloc" if older else "other options")
        if same_photo
        else "another photo"
    )
    raise OutputError(f"{printable(folder)}: holds a result of {other}; use --overwrite to replace it")


def work_off(
    work: Callable[[Job], Outcome],
    jobs: Collection[Job],
    workers: Workers,
    weight: Callable[[Job], int],
    progress: Progress,
) -> Generator[tuple[Job, Outcome | PrnulocError]]:
    """`run_jobs` with a count of photos done. With nothing left to do, no cluster is needed."""
    if len(jobs) > 1:
        progress("Photos", 0, len(jobs))
    with closing(run_jobs(work, jobs, scheduler=workers if jobs else None, weight=weight)) as finishing:
        for done, finished in enumerate(finishing, 1):
            yield finished
            progress("Photos", done, len(jobs))
