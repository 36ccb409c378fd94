"""The output folder of a collection: which subfolder is whose, and which results are finished."""

import hashlib
import os
import re
import shutil
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from prnuloc.errors import OutputError, PhotoError
from prnuloc.files import PARTIAL, printable, writing
from prnuloc.imaging.reading import file_sha256
from prnuloc.progress import Progress
from prnuloc.report.index import INDEX, TABLE
from prnuloc.report.record import REPORT, Record, read_record

_DIFFERENCES = {
    "cameras": "another camera model",
    "method": "another method",
    "settings": "other settings",
    "search": "another --search",
    "case": "another case number",
    "examiner": "another examiner",
    "version": "another version of prnuloc",
}
_LONGEST_NAME = 200


@contextmanager
def holding(output: Path, progress: Progress) -> Iterator[None]:
    """Have the folder to oneself, clear of what a killed run left. If made in vain, it is removed again."""
    with ExitStack() as stack:
        with writing(output):
            if output.exists() and not output.is_dir():
                raise OutputError(f"{printable(output)}: already exists, and is not a folder")
            missing = [folder for folder in (output, *output.parents) if not folder.exists()]
            output.mkdir(parents=True, exist_ok=True)
            if _lock(output, stack, progress):
                _remove_partials(output)
        try:
            yield
        finally:
            with suppress(OSError):
                for folder in missing:
                    folder.rmdir()


def _remove_partials(output: Path) -> None:
    """Subfolders other than those of photos may belong to a run that is still going."""
    of_photos = (path for path in output.glob(f"*/{PARTIAL}*") if (path.parent / REPORT).exists())
    for partial in [*output.glob(f"{PARTIAL}*"), *of_photos]:
        shutil.rmtree(partial) if partial.is_dir() else partial.unlink()


def _lock(output: Path, stack: ExitStack, progress: Progress) -> bool:
    """Wait for any other run, where the file system has locks. The system frees the lock of a killed run."""
    if sys.platform == "win32":
        return False
    import fcntl

    descriptor = os.open(output, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        progress("Waiting for another run in the output folder", 0, 0)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:
        return False
    return True


def assign_folders(photos: list[Path], output: Path) -> list[Path]:
    """A folder for each photo, named after its stem. Photos that share a stem add a digest of their path.

    A photo keeps the folder that it has from an earlier run, even if namesakes have come or gone since.
    """
    stems = [_stem(photo) for photo in photos]
    uses = Counter(map(_comparable, [*stems, INDEX, TABLE]))
    folders, kept = [], set()
    for photo, stem in zip(photos, stems, strict=True):
        digest = hashlib.sha256(bytes(photo.resolve())).hexdigest()[:10]
        plain, distinct = output / stem, output / f"{stem}-{digest}"
        shared = uses[_comparable(stem)] > 1
        if distinct.exists() or (shared and (_comparable(stem) in kept or not _is_about(plain, photo))):
            folders.append(distinct)
        else:
            folders.append(plain)
            kept.add(_comparable(stem))
    return folders


def is_finished(folder: Path, photo: Path, request: Record, *, overwrite: bool) -> bool:
    """Whether the folder holds this photo's whole result for this request.

    Raises
    ------
    OutputError
        If it holds a result of anything else, and `overwrite` is not given.
    """
    record = read_record(folder)
    if record is None:
        return False
    differences = [
        words for key, words in _DIFFERENCES.items() if record["request"].get(key) != request.get(key)
    ]
    if record["photo"]["file_sha256"] != file_sha256(photo):
        differences.insert(0, "another photo")
    if differences and not overwrite:
        raise OutputError(
            f"{printable(folder)}: holds a result of {differences[0]}; use --overwrite to replace it"
        )
    return not differences and all(
        _has_digest(folder / name, sha) for name, sha in record.get("files", {}).items()
    )


def _is_about(folder: Path, photo: Path) -> bool:
    record = read_record(folder)
    return record is not None and _has_digest(photo, record["photo"]["file_sha256"])


def _has_digest(path: Path, sha256: str) -> bool:
    try:
        return file_sha256(path) == sha256
    except PhotoError:
        return False


def _stem(photo: Path) -> str:
    """A name that any file system takes."""
    stem = re.sub(r'[\\/:*?"<>|]', "_", printable(photo.stem))
    return stem.encode()[:_LONGEST_NAME].decode(errors="ignore").strip(". ") or "photo"


def _comparable(name: str) -> str:
    """Names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()
