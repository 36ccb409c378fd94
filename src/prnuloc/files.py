"""Writing files and folders so that they appear whole or not at all, and naming them in messages."""

import errno
import os
import secrets
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from prnuloc.errors import OutputError, SettingsError

FilePath = str | os.PathLike[str]

PARTIAL = ".prnuloc-partial-"
"""How the name of a folder of unfinished files starts."""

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


def as_path(value: FilePath, name: str) -> Path:
    """The argument of this name as a path. Raises `SettingsError` if it cannot be one."""
    if not isinstance(value, str | os.PathLike) or not isinstance(text := os.fspath(value), str):
        raise SettingsError(f"{name} takes a path, not {type(value).__name__}")
    if "\0" in text:
        raise SettingsError(f"{printable(text)}: a path cannot hold a NUL character")
    return Path(text)


def as_paths(values: FilePath | Iterable[FilePath], name: str) -> list[Path]:
    """An argument that is one path or several."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [as_path(value, name) for value in (values if several else [values])]  # type: ignore[union-attr, arg-type]


def read_if_there(path: Path) -> bytes | None:
    """The contents of a regular file in an output folder; None if there is none of this name."""
    try:
        return path.read_bytes() if os.path.isfile(path) else None  # noqa: PTH113
    except OSError as error:
        raise OutputError(f"{printable(path)}: cannot be read: {error.strerror}") from error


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
def write_atomically(path: FilePath, *, overwrite: bool) -> Iterator[BinaryIO]:
    """A binary file that takes the name `path` once the block has ended without an error."""
    path = as_path(path, "path")
    with writing(path):
        refuse_existing(path, overwrite=overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        with _partial_in(path.parent) as partial:
            with _durable(partial / path.name) as file:
                yield file
            refuse_existing(path, overwrite=overwrite)
            (partial / path.name).replace(path)


def write_folder_atomically(
    folder: Path, contents: Mapping[str, bytes], *, overwrite: bool, in_place_of: Iterable[str] = ()
) -> None:
    """Make a folder of the given files appear at once.

    In a folder that exists, other files are kept, except those named by `in_place_of`. A file is replaced or
    removed only with `overwrite`, or if it is the beginning of its replacement, so that nothing is lost. The
    last of `contents` is removed first and written last, so that it never stands beside a mixture.
    """
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _partial_in(folder if folder.is_dir() else folder.parent) as partial:
            for name, content in contents.items():
                with _durable(partial / name) as file:
                    file.write(content)
            if partial.parent == folder or not _rename_unless_taken(partial, folder):
                _move_into(partial, folder, contents, set(in_place_of) - set(contents), overwrite)


@contextmanager
def lock(folder: Path, *, wait: bool) -> Iterator[bool]:
    """Hold a folder, which the system frees if the process is killed. Yields False where it has no locks.

    Without `wait`, raises `BlockingIOError` if another holds it.
    """
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    descriptor, locked = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), True
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise
        except OSError:
            locked = False
        yield locked
    finally:
        os.close(descriptor)


def remove_abandoned(folder: Path) -> None:
    """Remove what killed runs were writing in a folder. A live writer holds the lock of its partial."""
    for partial in folder.glob(f"{PARTIAL}*"):
        with suppress(OSError):
            if not partial.is_dir():  # As prnuloc 0.1.0 left them.
                partial.unlink()
                continue
            with lock(partial, wait=False) as locked:
                if locked:
                    shutil.rmtree(partial)


def _rename_unless_taken(partial: Path, folder: Path) -> bool:
    try:
        partial.rename(folder)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    return True


def _move_into(
    partial: Path, folder: Path, contents: Mapping[str, bytes], stale: set[str], overwrite: bool
) -> None:
    for name in (*contents, *stale):
        path, content = folder / name, contents.get(name, b"")
        refuse_existing(
            path, overwrite=overwrite or (path.is_file() and content.startswith(path.read_bytes()))
        )
    for name in (list(contents)[-1], *stale):
        (folder / name).unlink(missing_ok=True)
    for name in contents:
        (partial / name).replace(folder / name)


@contextmanager
def _partial_in(folder: Path) -> Iterator[Path]:
    """A new, locked folder for unfinished files, which is removed afterwards."""
    remove_abandoned(folder)
    with ExitStack() as stack:
        partial = None
        while partial is None or not partial.is_dir():  # Another writer may tidy it away before it is locked.
            partial = folder / f"{PARTIAL}{secrets.token_hex(8)}"
            partial.mkdir()
            with suppress(FileNotFoundError):
                stack.enter_context(lock(partial, wait=True))
        stack.callback(shutil.rmtree, partial, ignore_errors=True)
        yield partial


@contextmanager
def _durable(path: Path) -> Iterator[BinaryIO]:
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
