"""Which earlier result is whose, and which subfolder a new one gets."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import TypeVar

from prnuloc.batch.manifest import Entry, digest_of
from prnuloc.files import printable
from prnuloc.report.record import INDEX, MANIFEST, TABLE

Key = TypeVar("Key", bound=Hashable)

_LONGEST_NAME = 200


def location(path: str | Path) -> str:
    """The same for every spelling of a path from the working directory."""
    return printable(os.path.realpath(printable(path)))


def recognise(
    photos: list[Path], earlier: Mapping[Key, Entry], sha256: Callable[[Path], str | None]
) -> dict[Path, Key]:
    """Each photo's earlier entry, if any. It is known by its path, or once moved by name and contents."""
    by_path, by_name = defaultdict(list), defaultdict(list)
    for key, entry in earlier.items():
        by_path[location(entry.photo)].append(key)
        by_name[_stem(Path(entry.photo))].append(key)
    known: dict[Path, Key] = {}
    for photo in photos:
        if keys := by_path.pop(location(photo), None):
            known[photo] = max(keys, key=lambda key: earlier[key].file_sha256 == sha256(photo))
    taken = set(known.values())
    for photo in (photo for photo in photos if photo not in known):
        for key in (key for key in by_name[_stem(photo)] if key not in taken):
            then = earlier[key]
            if then.file_sha256 == sha256(photo) if then.file_sha256 else not os.path.lexists(then.photo):
                known[photo] = key
                taken.add(key)
                break
    return known


def new_folders(photos: list[Path], output: Path, occupied: list[str]) -> dict[Path, str]:
    """A name for each photo's folder: its stem, with a digest of its path if that is shared or taken."""
    uses = Counter(map(_comparable, [*map(_stem, photos), *occupied, INDEX, TABLE, MANIFEST]))
    taken, names = set(map(_comparable, occupied)), {}
    for photo in photos:
        name = stem = _stem(photo)
        digest, is_free = location(photo), uses[_comparable(stem)] == 1
        while not is_free or (os.path.lexists(output / name) and not os.path.isdir(output / name)):  # noqa: PTH112
            digest = digest_of(os.fsencode(digest))[:10]
            name = f"{stem}-{digest}"
            is_free = _comparable(name) not in taken and not uses[_comparable(name)]
        taken.add(_comparable(name))
        names[photo] = name
    return names


def _stem(photo: Path) -> str:
    """A name that any file system takes."""
    stem = re.sub(r'[\\/:*?"<>|]', "_", printable(photo.stem))
    return stem.encode()[:_LONGEST_NAME].decode(errors="ignore").strip(". ") or "photo"


def _comparable(name: str) -> str:
    """Names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()
