"""Reading a result back from its folder, and finding out whether it is as written."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from prnuloc.batch import released
from prnuloc.batch.manifest import Entry, Manifest, digest_of
from prnuloc.compute import parallel_map
from prnuloc.errors import OutputError, PhotoError
from prnuloc.files import printable, read_if_there, writing
from prnuloc.imaging.reading import file_sha256
from prnuloc.report.checksums import decode, decode_checked
from prnuloc.report.listing import FAILED, Row, failure_row, result_row
from prnuloc.report.record import ATTACHMENTS, FORMAT_VERSION, RECORD, REPORT, TRIAL, Record, photo_of
from prnuloc.report.wording import VERDICTS


@dataclass(frozen=True, kw_only=True)
class Stored:
    """One result's folder, as found."""

    entry: Entry | None
    """What was written there, if that is known."""
    row: Row
    problems: tuple[str, ...] = ()
    """Each is a line that names a file within the folder, and what happened to it."""
    released: bool = False
    """Whether prnuloc 0.1.0 wrote it."""

    def complaints(self, folder: Path) -> list[str]:
        """The problems, with the whole path of each file."""
        return [printable(f"{folder}{os.sep}{problem}") for problem in self.problems]


def sha256_if_readable(path: Path) -> str | None:
    """The SHA-256 of a file."""
    try:
        return file_sha256(path)
    except PhotoError:
        return None


def read_record(folder: Path) -> Record | None:
    """A folder's record, if its own checksums hold, or if it is of a version that had none."""
    try:
        return _decode_record(read_if_there(folder / RECORD) or b"")
    except (ValueError, OutputError):
        return None


def inspect_results(output: Path, manifest: Manifest) -> dict[str, Stored]:
    """Every result in the subfolders of `output`, by name."""
    with writing(output):
        folders = sorted(path for path in output.iterdir() if path.name[0] != "." and os.path.isdir(path))  # noqa: PTH112
    found = parallel_map(lambda folder: inspect_result(folder, manifest), folders)
    return {folder.name: stored for folder, stored in zip(folders, found, strict=True) if stored}


def inspect_result(folder: Path, manifest: Manifest) -> Stored | None:
    """Check a result against its own hashes and the manifest's. None if the folder holds no result."""
    listed = manifest.results.get(folder.name)
    try:
        content = read_if_there(folder / RECORD)
    except OutputError:
        content = None
    ours = b'"prnuloc-' in (content or b"") or all(os.path.lexists(folder / name) for name in ATTACHMENTS)
    if not (listed or ours):
        return None
    problems = []
    try:
        if content is None:
            raise ValueError("is missing or unreadable")
        record = _decode_record(content)
        if record["format"] == TRIAL:
            return None
        problems = _check_attachments(folder, record)
        found = as_stored(content, folder.name)
        _check_listing(found, listed, manifest)
        if not problems:
            return found
        listed = listed or found.entry
    except ValueError as error:
        problems.insert(0, f"{RECORD}: {error}")
    except (LookupError, TypeError, AttributeError):
        problems.insert(0, f"{RECORD}: was edited: part of it is missing or of the wrong kind")
    photo, sha256 = (listed.photo, listed.file_sha256) if listed else (printable(folder.name), None)
    row = failure_row(photo, printable(f"{folder.name}/{'; '.join(problems)}"), sha256, folder.name)
    return Stored(entry=listed, row=row, problems=tuple(problems))


def as_stored(content: bytes, folder: str) -> Stored:
    """The result with this record, taken to be intact."""
    record = decode(content)
    row = result_row(record, folder)
    entry = Entry(
        photo=photo_of(record),
        file_sha256=record["photo"]["file_sha256"],
        verdict=record["verdict"],
        record_sha256=digest_of(content),
    )
    figures = [row[column] for column in ("marked_share", "assessable_share") if row["method"]]
    if row["verdict"] not in VERDICTS or not all(isinstance(f, int | float) for f in (row["pce"], *figures)):
        raise TypeError("not a result")
    return Stored(entry=entry, row=row, released=released.is_released(record))


def _decode_record(content: bytes) -> Record:
    record = decode(content)
    if not released.is_released(record):
        decode_checked(content)
    if record.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError("has a format_version that this prnuloc does not read")
    return record


def _check_attachments(folder: Path, record: Record) -> list[str]:
    """The problems of the other files. A released record has only them to vouch for it."""
    hashes = record.get("files", {})
    found = {name: sha256_if_readable(folder / name) for name in ATTACHMENTS if name in hashes}
    if released.is_released(record):
        if "files" in record and found.keys() != set(ATTACHMENTS):
            raise ValueError("was edited: the hash of a file was removed")
        intact = REPORT in found and found[REPORT] == hashes[REPORT]
        released.check_record(record, (read_if_there(folder / REPORT) or b"").decode() if intact else None)
    return [
        f"{name}: {'was changed' if sha256 else 'is missing or unreadable'}"
        for name, sha256 in found.items()
        if sha256 != hashes[name]
    ]


def _check_listing(found: Stored, listed: Entry | None, manifest: Manifest) -> None:
    """Raise `ValueError` if the record is not the one that was written to its folder."""
    entry = found.entry
    assert entry is not None
    if listed is None or listed == (entry if listed.record_sha256 else replace(entry, record_sha256=None)):
        return
    if listed.verdict == FAILED:
        raise ValueError("was found changed by an earlier run")
    for name, other in manifest.results.items():
        if other.record_sha256 == entry.record_sha256:
            raise ValueError(f"was swapped: it is the result that was written to {name}")
    raise ValueError(f"was edited or replaced: what was written said {listed.verdict} of {listed.photo}")
