"""Checking that the results in a folder are as they were written."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from prnuloc.arguments import checks_arguments
from prnuloc.batch import released
from prnuloc.batch.manifest import Manifest, digest_of, manifest_from_table, read_manifest
from prnuloc.batch.output import INDEX_START
from prnuloc.batch.recomputation import Sources, recompute
from prnuloc.batch.stored import Stored, inspect_result, inspect_results, sha256_if_readable
from prnuloc.errors import OutputError, SettingsError
from prnuloc.files import FilePath, as_path, as_paths, printable, read_if_there
from prnuloc.progress import Progress, silent
from prnuloc.report.listing import TABLE_START, decode_table
from prnuloc.report.record import ATTACHMENTS, INDEX, MANIFEST, RECORD, REPORT, TABLE

_NAMED_STRANGERS = 5


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What `verify` found."""

    results: int
    """How many were checked."""
    recomputed: int
    """How many were made again, with the same outcome."""
    problems: tuple[str, ...]
    """Each names a file, and how it differs from what was written."""
    notes: tuple[str, ...]
    """What could not be checked."""
    digest: str | None
    """The SHA-256 that covers every file checked; None if any is not as written."""

    @property
    def ok(self) -> bool:
        """Whether there is no problem."""
        return not self.problems


@checks_arguments()
def verify(
    folder: FilePath,
    *,
    digest: str | None = None,
    rerun: bool = False,
    photos: FilePath | Iterable[FilePath] = (),
    cameras: FilePath | Iterable[FilePath] = (),
    progress: Progress = silent,
) -> Verification:
    """Check every file of every result in a folder. Nothing is written.

    Parameters
    ----------
    folder : the output folder of ``localize`` or ``identify``, one result's folder, or a folder of those
    digest : the one that the last run printed; without it, an edit that also mends all hashes cannot show
    rerun : whether to examine each photo again, and compare
    photos, cameras : files or folders in which `rerun` finds photos and models by their contents;
        by default it looks where each record says that they were

    Raises
    ------
    OutputError
        If the folder holds no result.
    """
    root, sources = (
        as_path(folder, "folder"),
        Sources(as_paths(photos, "photos"), as_paths(cameras, "cameras")),
    )
    if digest is not None and not (
        isinstance(digest, str) and re.fullmatch("[0-9a-fA-F]{64}", digest.strip())
    ):
        raise SettingsError(f"digest takes the 64 hexadecimal digits that a run printed, not {digest!r}")
    if sources.given and not rerun:
        raise SettingsError("photos and cameras are used only with --rerun")
    if not os.path.isdir(root):  # noqa: PTH112
        raise OutputError(f"{printable(root)}: is not a folder")
    progress("Checking files", 0, 1)
    audit = _Audit()
    found = audit.check(root.resolve() if root.name in ("", "..") else root)
    if not (audit.results or audit.problems):
        raise OutputError(f"{printable(root)}: holds no results of localize or identify")
    if audit.problems:
        found = None
    elif digest is not None and digest.strip().lower() != found:
        audit.problems.append(f"{root}: has another digest; it was edited, or a later run changed it")
    intact = [path for path, stored in audit.results.items() if not stored.problems] if rerun else []
    recomputed = 0
    for done, path in enumerate(intact):
        progress("Examining again", done, len(intact))
        problem, note = recompute(path, sources)
        recomputed += not problem
        audit.problems += [f"{path}: {problem}"] if problem else []
        audit.notes += [f"{path}: {note}"] if note else []
    return Verification(
        results=len(audit.results),
        recomputed=recomputed,
        problems=tuple(map(printable, audit.problems)),
        notes=tuple(map(printable, audit.all_notes())),
        digest=found,
    )


@dataclass
class _Audit:
    """A walk through a folder."""

    results: dict[Path, Stored] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    strangers: list[Path] = field(default_factory=list)
    """Files that prnuloc did not write."""

    def all_notes(self) -> list[str]:
        notes = list(self.notes)
        if count := sum(stored.released for stored in self.results.values()):
            notes.append(
                f"prnuloc {released.RELEASE} wrote {count} of the results, and gave {RECORD} no checksum. It "
                "was compared with its report and the tables, and gives the hashes of the other files. "
                "An edit of its minor figures, or of all files together, shows only against a digest "
                "that was noted before."
            )
        if self.strangers:
            more = len(self.strangers) - _NAMED_STRANGERS
            names = ", ".join(map(str, self.strangers[:_NAMED_STRANGERS])) + (
                f" and {more} more" * (more > 0)
            )
            notes.append(f"Not written with the results, and not checked: {names}")
        return notes

    def check(self, folder: Path) -> str | None:
        """Check a folder and those within it. Its digest, if it holds any result."""
        is_collection = _starts_with(folder / TABLE, TABLE_START) or _starts_with(folder / INDEX, INDEX_START)
        if is_collection or b'"prnuloc-manifest"' in _content(folder / MANIFEST):
            return self._check_collection(folder)
        if stored := inspect_result(folder, Manifest()):
            self._check_result(folder, stored)
            return sha256_if_readable(folder / RECORD)
        digests = self._check_others(folder, set())
        if digests:
            self.notes.append(f"{folder}: has no {MANIFEST}, so only a digest shows results added or removed")
        return _combine(digests) if digests else None

    def _check_collection(self, folder: Path) -> str:
        manifest, digest = manifest_from_table(folder), None
        try:
            manifest, digest = read_manifest(folder) or (manifest, None)
        except OutputError as error:
            self.problems.append(str(error))
        results = inspect_results(folder, manifest)
        for name in sorted(manifest.results.keys() | results.keys()):
            if name not in results:
                self.problems.append(
                    f"{folder / name}: the result of {manifest.results[name].photo} is missing"
                )
                continue
            self._check_result(folder / name, results[name])
            if name not in manifest.results and (digest or manifest.results):
                self.problems.append(f"{folder / name}: was added after the last run that finished")
        if digest:
            self._check_tables(folder, manifest)
        elif not os.path.lexists(folder / MANIFEST):
            self._check_released_tables(folder, results)
        for name in self._check_others(folder, {*results, INDEX, TABLE, MANIFEST}):
            self.notes.append(f"{folder / name}: holds other results, with a digest of their own")
        files = [INDEX, TABLE, *(f"{name}/{RECORD}" for name in results)]
        return digest or _combine({name: sha256_if_readable(folder / name) for name in files})

    def _check_tables(self, folder: Path, manifest: Manifest) -> None:
        if not manifest.files:
            self.problems.append(f"{folder}: a run was stopped before it had finished; run it again")
        for name in (INDEX, TABLE) if manifest.files else ():
            if (found := sha256_if_readable(folder / name)) != manifest.files.get(name):
                self.problems.append(f"{folder / name}: {'was changed' if found else 'is missing'}")

    def _check_released_tables(self, folder: Path, results: dict[str, Stored]) -> None:
        if any(not (stored.released or stored.problems) for stored in results.values()):
            self.problems.append(f"{folder / MANIFEST}: is missing")
            return
        rows = [stored.row for stored in results.values()]
        comparisons = {
            TABLE: lambda content: released.table_differences(decode_table(content), rows),
            INDEX: lambda content: released.index_differences(content.decode(errors="replace"), rows),
        }
        for name, compare in comparisons.items():
            try:
                if not (content := _content(folder / name)):
                    raise ValueError("is missing")
                if differences := compare(content):
                    raise ValueError(f"disagrees with the records on the {', the '.join(differences)}")
            except ValueError as error:
                self.problems.append(f"{folder / name}: {error}")

    def _check_result(self, folder: Path, stored: Stored) -> None:
        self.results[folder] = stored
        self.problems += stored.complaints(folder)
        if not (stored.problems or stored.row["link"].endswith(REPORT)):
            stale = [folder / name for name in ATTACHMENTS if os.path.lexists(folder / name)]
            self.problems += [f"{path}: is no part of the result beside it" for path in stale]
        self.strangers[:0] = [path for path in _entries(folder) if path.name not in (RECORD, *ATTACHMENTS)]

    def _check_others(self, folder: Path, known: set[str]) -> dict[str, str | None]:
        """The digests of the further subfolders that hold results. Links are not followed."""
        digests: dict[str, str | None] = {}
        for path in (path for path in _entries(folder) if path.name not in known):
            noted = len(self.strangers)
            if not path.is_symlink() and path.is_dir() and (digest := self.check(path)):
                digests[path.name] = digest
            else:
                self.strangers[noted:] = [path]
        return digests


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise OutputError(f"{printable(folder)}: cannot be read: {error.strerror}") from error


def _content(path: Path) -> bytes:
    return read_if_there(path) or b""


def _starts_with(path: Path, start: bytes) -> bool:
    return _content(path).startswith(start)


def _combine(digests: dict[str, str | None]) -> str:
    """The SHA-256 of the lines that ``sha256sum`` would print."""
    return digest_of(os.fsencode("".join(f"{digests[name]}  {name}\n" for name in sorted(digests))))
