"""Finding the photos among the files and folders that a user names."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from prnuloc.errors import PhotoError
from prnuloc.files import as_paths, printable
from prnuloc.imaging.formats import PHOTO_SUFFIXES, SIGNATURE_SIZE, UNSUPPORTED_SUFFIXES, format_of

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "thumbs.db", "desktop.ini"}
_SIDECAR_SUFFIXES = {".xmp", ".aae", ".thm", ".pp3", ".dop"}
RESULT_IMAGES = {"mask.png", "probability.png"}
"""The images that prnuloc writes beside a report."""


def find_photos(paths: Paths) -> list[Path]:
    """The photos at `paths`, each once. Folders are searched in depth, in the order of their names.

    Hidden files, sidecars and prnuloc's own results are passed over. A file that is named outright, or that
    looks like a photo but cannot be read, is kept, so that reading it tells the user what is wrong.

    Raises
    ------
    PhotoError
        If there is no photo at all.
    """
    named = as_paths(paths, "photos")
    seen: set[str] = set()
    photos = [
        photo
        for path in named
        if len(named) == 1 or not _is_sidecar(path)  # The shell's `folder/*` names the sidecars too.
        for photo in _search(path, seen)
    ]
    if not photos:
        raise PhotoError(
            f"{', '.join(map(printable, named))}: no photos found" if named else "no photos given"
        )
    return photos


def _search(path: Path, seen: set[str]) -> Iterator[Path]:
    if (real := _identity(path)) in seen:
        return
    seen.add(real)
    try:
        with os.scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        yield path
        return
    names = {entry.name for entry in entries}
    own = RESULT_IMAGES if {"result.json", "report.html"} & names and names >= RESULT_IMAGES else set()
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _CLUTTER or entry.name in own:
            continue
        if _is_photo_or_folder(path / entry.name):
            yield from _search(path / entry.name, seen)


def _identity(path: Path) -> str:
    """The same for all ways to one file. A link that leads nowhere, or in a circle, stands for itself."""
    return os.path.realpath(path) if os.path.exists(path) else os.path.abspath(path)  # noqa: PTH100, PTH110


def _is_sidecar(path: Path) -> bool:
    name = path.name.lower()
    return (
        name.startswith("._") or name in {".ds_store", *_CLUTTER} or path.suffix.lower() in _SIDECAR_SUFFIXES
    )


def _is_photo_or_folder(path: Path) -> bool:
    suffix = path.suffix.lower()
    try:
        if suffix in PHOTO_SUFFIXES or suffix in UNSUPPORTED_SUFFIXES or path.is_dir():
            return True
        if suffix in _SIDECAR_SUFFIXES or not path.is_file():
            return False
        with path.open("rb") as file:  # Recovered and downloaded photos often lack a proper suffix.
            return format_of(file.read(SIGNATURE_SIZE), suffix) is not None
    except OSError:
        return False
