"""Writing files and folders so that they appear whole or not at all, and naming them in messages."""

import errno
import os
import secrets
import shutil
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from prnuloc.errors import OutputError

PARTIAL = ".prnuloc-partial-"
"""How the name of an unfinished file or folder starts."""

_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: str | os.PathLike[str]) -> str:
    """A name on one line, with control characters and undecodable bytes spelled out as escapes."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(letter) in _DIRECTION_OVERRIDES
        else letter
        for letter in os.fspath(text)
    )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's failures into an `OutputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{printable(path)}: cannot be written: {error.strerror or error}") from error


def refuse_existing(path: Path, *, overwrite: bool) -> None:
    """Raise `OutputError` unless a file may be written at `path`."""
    if not os.path.lexists(path):
        return
    if not path.is_file():
        raise OutputError(f"{printable(path)}: already exists, and is not a file")
    if not overwrite:
        raise OutputError(f"{printable(path)}: already exists; use --overwrite to replace it")


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise `OutputError` if an output would replace an input, which not even ``--overwrite`` allows."""
    existing = {os.path.realpath(path): path for path in outputs if os.path.lexists(path)}
    for path in inputs if existing else ():
        if clash := existing.get(os.path.realpath(path)):
            raise OutputError(f"{printable(clash)}: is an input, so it cannot be an output")


@contextmanager
def write_atomically(path: str | os.PathLike[str], *, overwrite: bool) -> Iterator[BinaryIO]:
    """A binary file that takes the name `path` once the block has ended without an error."""
    path = Path(path)
    with writing(path):
        refuse_existing(path, overwrite=overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = _partial_in(path.parent)
        try:
            with _durable(partial) as file:
                yield file
            refuse_existing(path, overwrite=overwrite)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_folder_atomically(folder: Path, contents: Mapping[str, bytes], *, overwrite: bool) -> None:
    """Make a folder of the given files appear at once.

    In a folder that exists, other files are kept. One of the same name is replaced only with `overwrite`,
    or if it is the beginning of its replacement, so that nothing is lost. The last of `contents` is removed
    first and written last, so that it never stands beside a mixture.
    """
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = _partial_in(folder if folder.is_dir() else folder.parent)
        try:
            partial.mkdir()
            for name, content in contents.items():
                with _durable(partial / name) as file:
                    file.write(content)
            if partial.parent == folder or not _rename_unless_taken(partial, folder):
                _move_into(partial, folder, contents, overwrite)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _rename_unless_taken(partial: Path, folder: Path) -> bool:
    try:
        partial.rename(folder)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    return True


def _move_into(partial: Path, folder: Path, contents: Mapping[str, bytes], overwrite: bool) -> None:
    for name, content in contents.items():
        path = folder / name
        refuse_existing(
            path, overwrite=overwrite or (path.is_file() and content.startswith(path.read_bytes()))
        )
    (folder / list(contents)[-1]).unlink(missing_ok=True)
    for name in contents:
        (partial / name).replace(folder / name)


def _partial_in(folder: Path) -> Path:
    return folder / f"{PARTIAL}{secrets.token_hex(8)}"


@contextmanager
def _durable(path: Path) -> Iterator[BinaryIO]:
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
