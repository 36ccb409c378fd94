"""The output folder of a collection: who may write to it, and which subfolder is whose."""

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

from prnuloc.batch.resume import has_digest
from prnuloc.errors import OutputError
from prnuloc.files import PARTIAL, printable, writing
from prnuloc.progress import Progress
from prnuloc.report.record import INDEX, REPORT, TABLE, read_record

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


def _is_about(folder: Path, photo: Path) -> bool:
    record = read_record(folder)
    return record is not None and has_digest(photo, record["photo"]["file_sha256"])


def _stem(photo: Path) -> str:
    """A name that any file system takes."""
    stem = re.sub(r'[\\/:*?"<>|]', "_", printable(photo.stem))
    return stem.encode()[:_LONGEST_NAME].decode(errors="ignore").strip(". ") or "photo"


def _comparable(name: str) -> str:
    """Names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()
