"""The model file's container: an npz without pickle, with a JSON manifest and a checksum of all its bytes.

The checksum is the zip comment, which ends the file: the SHA-256 of everything before it, in hexadecimal.
"""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from prnuloc.errors import ModelError
from prnuloc.files import printable

FORMAT = "prnuloc-camera"
VERSION = 2

_MANIFEST = "manifest.json"
_PLACEHOLDER = b"?" * 64
_CHUNK = 2**20
_LONGEST_MANIFEST = 2**26
_FOREIGN = "not a prnuloc camera model; make one with `prnuloc enroll`"


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """Open a regular file, and put its name on every `ModelError` and failure of the system."""
    try:
        if "\0" in str(path):
            raise ModelError("a path cannot hold a NUL character")
        if path.exists() and not path.is_file():
            raise ModelError("not a file")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise ModelError(f"{printable(path)}: cannot be read: {error.strerror or error}") from error
    except ModelError as error:
        raise ModelError(f"{printable(path)}: {error}") from error


class _Sealer:
    """A stream that hashes what passes, and writes the hash in place of the placeholder."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.digest, self._write = hashlib.sha256(), write

    def write(self, data: bytes) -> int:
        if data is _PLACEHOLDER:
            data = self.digest.hexdigest().encode()
        self.digest.update(data)
        self._write(data)
        return len(data)

    def flush(self) -> None:
        """Nothing is held back."""


def write_archive(
    write: Callable[[bytes], object], manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> str:
    """Pass the file's bytes to `write`, and return their SHA-256. The same contents give the same bytes."""
    stream = _Sealer(write)
    text = json.dumps({"format": FORMAT, "version": VERSION} | dict(manifest), indent=1, allow_nan=False)
    with zipfile.ZipFile(stream, "w") as archive:  # type: ignore[call-overload]
        archive.comment = _PLACEHOLDER
        archive.writestr(_member(_MANIFEST), text)
        for name, array in arrays.items():
            with archive.open(_member(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return stream.digest.hexdigest()


def read_archive(file: BinaryIO) -> tuple[dict[str, Any], dict[str, np.ndarray], str]:
    """The manifest, the arrays and the SHA-256 of the whole file."""
    if file.read(2) != b"PK":
        raise ModelError(_FOREIGN)
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = _read_manifest(archive)
            sha256 = _verify(file)
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return manifest, {name.removesuffix(".npy"): _read_array(archive, name) for name in names}, sha256
    except (
        zipfile.BadZipFile,
        ValueError,
        EOFError,
        OSError,
        RuntimeError,
        MemoryError,
        zlib.error,
    ) as error:
        raise ModelError("the camera model is damaged or incomplete") from error


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)  # Dated 1980.
    member.create_system = 3  # The default depends on the platform.
    return member


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    if _MANIFEST not in archive.namelist():
        raise ModelError(_FOREIGN)
    with archive.open(_MANIFEST) as member:
        manifest = json.loads(member.read(_LONGEST_MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ModelError(_FOREIGN)
    if (version := manifest.get("version")) not in range(1, VERSION + 1):
        raise ModelError(
            f"the model has format version {version!a:.20}, and this prnuloc reads up to version {VERSION}; "
            "upgrade prnuloc"
        )
    return manifest


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:  # A small file must not inflate.
        raise ValueError(f"{name} is compressed")
    with archive.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _verify(file: BinaryIO) -> str:
    length, digest = file.seek(0, 2) - len(_PLACEHOLDER), hashlib.sha256()
    file.seek(0)
    for start in range(0, length, _CHUNK):
        digest.update(file.read(min(_CHUNK, length - start)))
    if (checksum := file.read()) != digest.hexdigest().encode():
        raise ModelError("the camera model is damaged: its checksum is wrong")
    digest.update(checksum)
    return digest.hexdigest()
