"""The output folder of a collection: what it holds, what a run adds, and the tables that list it all."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from prnuloc.batch.manifest import Entry, Manifest, digest_of, manifest_from_table, read_manifest
from prnuloc.batch.places import location, new_folders, recognise
from prnuloc.batch.released import table_differences
from prnuloc.batch.resume import is_finished
from prnuloc.batch.stored import as_stored, inspect_results, sha256_if_readable
from prnuloc.errors import OutputError
from prnuloc.files import (
    lock,
    printable,
    read_if_there,
    refuse_existing,
    refuse_inputs,
    remove_abandoned,
    write_atomically,
    write_folder_atomically,
    writing,
)
from prnuloc.progress import Progress
from prnuloc.report.index import index_page
from prnuloc.report.listing import (
    FAILED,
    TABLE_START,
    Row,
    decode_table,
    encode_table,
    failure_row,
    with_later_failure,
)
from prnuloc.report.record import ATTACHMENTS, INDEX, MANIFEST, RECORD, TABLE, Record

INDEX_START = b"<!doctype html>\n<!-- prnuloc rewrites this index at each run. -->"


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    """The state in which a run left its output folder."""

    digest: str
    earlier_digest: str | None
    problems: list[str]
    """What is not as written, in results that the run was not asked for."""
    notes: list[str]


@contextmanager
def holding(output: Path, progress: Progress) -> Iterator[None]:
    """Have the folder to oneself, clear of what a killed run left. If made in vain, it is removed again."""
    with ExitStack() as stack:
        with writing(output):
            if os.path.lexists(output) and not output.is_dir():
                raise OutputError(f"{printable(output)}: already exists, and is not a folder")
            missing = [folder for folder in (output, *output.parents) if not folder.exists()]
            output.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(lock(output, wait=False))
            except BlockingIOError:
                progress("Waiting for another run in the output folder", 0, 0)
                stack.enter_context(lock(output, wait=True))
            remove_abandoned(output)
        try:
            yield
        finally:
            with suppress(OSError):
                for folder in missing:
                    folder.rmdir()


class ResultsFolder:
    """A held output folder during one run over `photos`. Only results that are as written are listed."""

    def __init__(self, output: Path, photos: list[Path], *, overwrite: bool) -> None:
        self._output, self._overwrite, self._sha256 = output, overwrite, cache(sha256_if_readable)
        self._refuse_foreign_tables()
        manifest, self._earlier_digest = self._read_manifest()
        self._stored = inspect_results(output, manifest)
        if self._earlier_digest is None and not overwrite:
            self._refuse_released_edits()
        self._failures = dict(enumerate(manifest.failures))
        self._failed_before = recognise(photos, self._failures, self._sha256)
        self._new_failures: list[Entry] = []
        self._replacing: set[str] = set()
        self._removed = manifest.results.keys() - self._stored.keys()
        self._unlisted = self._stored.keys() - manifest.results.keys()
        self.changed = False
        known = {name: stored.entry for name, stored in self._stored.items() if stored.entry}
        self._names = recognise(photos, known, self._sha256)
        self._names |= new_folders([photo for photo in photos if photo not in self._names], output, [*known])
        refuse_inputs((self.folder_of(photo) / name for photo in photos for name in ATTACHMENTS), photos)
        for name in self._stored:
            remove_abandoned(output / name)

    def folder_of(self, photo: Path) -> Path:
        """Where the photo's result is, or is to go."""
        return self._output / self._names[photo]

    def holds(self, photo: Path, request: Record) -> bool:
        """Whether the photo needs no work. Raises `OutputError` if it has a result that must stay."""
        stored, sha256 = self._stored.get(name := self._names[photo]), self._sha256
        # A damaged result is made again. That mends it if nothing is lost, and is refused otherwise.
        if stored is None or stored.problems or (photo_sha256 := sha256(photo)) is None:
            return False
        if is_finished(self.folder_of(photo), photo_sha256, request, overwrite=self._overwrite):
            self._forget_failure(photo)
            return True
        self._replacing.add(name)
        return False

    def store(self, photo: Path, files: dict[str, bytes]) -> None:
        """Write a photo's result, in place of all files of the one that it replaces."""
        folder, before = self.folder_of(photo), self._stored.get(self._names[photo])
        if folder.name in self._replacing:
            # Should the run be killed, the next must not take its results for edits.
            self._write(MANIFEST, self._manifest({}, leaving_out=self._replacing).encode())
            self._replacing, self.changed = set(), True
        try:
            stale = ATTACHMENTS if before else ()
            write_folder_atomically(folder, files, overwrite=self._overwrite, in_place_of=stale)
        except OutputError as error:
            if before is None or not before.problems or error.__cause__ is not None:
                raise
            complaints = "; ".join(before.complaints(folder))
            raise OutputError(f"{complaints}; use --overwrite to replace this result") from None
        self._stored[folder.name], self.changed = as_stored(files[RECORD], folder.name), True
        self._forget_failure(photo)

    def fail(self, photo: Path, error: str, *, refused: bool) -> None:
        """List a failure. A refusal to replace a result of the very same file changes nothing."""
        stored, sha256 = self._stored.get(self._names[photo]), self._sha256(photo)
        if refused and stored and (stored.entry is None or stored.entry.file_sha256 == sha256):
            return
        self._forget_failure(photo)
        path = stored.entry.photo if stored and stored.entry else printable(photo)
        self._new_failures.append(Entry(photo=path, file_sha256=sha256, verdict=FAILED, error=error))

    def conclude(self) -> Conclusion | None:
        """Write the table, the index and the manifest, unless there never was any result."""
        if not (self._stored or self._removed):
            return None
        gone = [printable(self._output / name) for name in sorted(self._removed - self._stored.keys())]
        for key, failure in list(self._failures.items()):
            if self._overwrite and not os.path.lexists(failure.photo):
                gone.append(self._failures.pop(key).photo)
        rows = self._rows()
        files = {TABLE: encode_table(rows), INDEX: index_page(rows)}
        files[MANIFEST] = self._manifest(
            {name: digest_of(content) for name, content in files.items()}
        ).encode()
        for name, content in files.items():
            self._write(name, content)
        others = sorted(self._stored.keys() - set(self._names.values()))
        notes = [f"{path}: is gone, and no longer listed" for path in gone]
        if unlisted := [name for name in others if name in self._unlisted]:
            notes.append(f"Now listed, though no finished run had listed them: {', '.join(unlisted)}")
        return Conclusion(
            digest=digest_of(files[MANIFEST]),
            earlier_digest=self._earlier_digest,
            problems=[line for name in others for line in self._stored[name].complaints(self._output / name)],
            notes=notes,
        )

    def _rows(self) -> list[Row]:
        rows = [stored.row for _, stored in sorted(self._stored.items())]
        places = {location(row["photo"]): place for place, row in enumerate(rows)}
        for failure in self._all_failures():
            if (place := places.get(location(failure.photo))) is None:
                rows.append(failure_row(failure.photo, failure.error or "", failure.file_sha256))
            else:
                rows[place] = with_later_failure(rows[place], failure.error or "")
        return rows

    def _manifest(
        self, files: dict[str, str], leaving_out: frozenset[str] | set[str] = frozenset()
    ) -> Manifest:
        entries = {name: self._stored[name].entry for name in sorted(self._stored.keys() - leaving_out)}
        results = {name: entry for name, entry in entries.items() if entry}
        return Manifest(results=results, failures=self._all_failures(), files=files)

    def _all_failures(self) -> list[Entry]:
        return sorted([*self._failures.values(), *self._new_failures], key=lambda failure: failure.photo)

    def _forget_failure(self, photo: Path) -> None:
        if photo in self._failed_before:
            del self._failures[self._failed_before.pop(photo)]

    def _write(self, name: str, content: bytes) -> None:
        if read_if_there(self._output / name) != content:
            with write_atomically(self._output / name, overwrite=True) as file:
                file.write(content)

    def _read_manifest(self) -> tuple[Manifest, str | None]:
        try:
            if found := read_manifest(self._output):
                return found
        except OutputError as error:
            if not self._overwrite:
                raise OutputError(f"{error}; use --overwrite to replace it") from error
        return manifest_from_table(self._output), None

    def _refuse_released_edits(self) -> None:
        """Rewriting the table of prnuloc 0.1.0 would destroy the only sign of such an edit."""
        rows = [stored.row for stored in self._stored.values() if stored.released]
        with suppress(ValueError):
            if differences := table_differences(
                decode_table(read_if_there(self._output / TABLE) or b""), rows
            ):
                raise OutputError(
                    printable(f"{self._output / TABLE}: disagrees with the record on the {differences[0]}, ")
                    + "so one was edited; move the table away to trust the records"
                )

    def _refuse_foreign_tables(self) -> None:
        for name, start in {INDEX: INDEX_START, TABLE: TABLE_START, MANIFEST: b""}.items():
            ours = (read_if_there(self._output / name) or b"").startswith(start)
            refuse_existing(self._output / name, overwrite=self._overwrite or ours)
