"""``manifest.json``: what a collection held when a run ended. Its SHA-256 is the collection's digest."""

import hashlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from prnuloc.errors import OutputError
from prnuloc.files import printable, read_if_there
from prnuloc.report.checksums import decode_checked, encode_checked
from prnuloc.report.listing import FAILED, decode_table
from prnuloc.report.record import FORMAT_VERSION, MANIFEST, TABLE

_FORMAT = "prnuloc-manifest"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What became of one photo."""

    photo: str
    """Its path as given."""
    file_sha256: str | None
    verdict: str
    record_sha256: str | None = None
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """Each record holds the hashes of its other files, so these hashes cover every file."""

    results: dict[str, Entry] = field(default_factory=dict)
    """By the name of their folder."""
    failures: list[Entry] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of the index and the table. Empty while a run replaces results."""

    def encode(self) -> bytes:
        """The file."""
        return encode_checked({"format": _FORMAT, "format_version": FORMAT_VERSION, **asdict(self)})


def digest_of(content: bytes) -> str:
    """The SHA-256, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def read_manifest(output: Path) -> tuple[Manifest, str] | None:
    """A folder's manifest and digest, if it has one. Raises `OutputError` if it is not as written."""
    if (content := read_if_there(output / MANIFEST)) is None:
        return None
    try:
        if _FORMAT.encode() not in content:
            raise ValueError("already exists, and is not prnuloc's")
        stored = decode_checked(content)
        if stored["format_version"] != FORMAT_VERSION:
            raise ValueError("was written by a later prnuloc")
        results = {name: Entry(**entry) for name, entry in stored["results"].items()}
        failures = [Entry(**entry) for entry in stored["failures"]]
        return Manifest(results=results, failures=failures, files=dict(stored["files"])), digest_of(content)
    except (LookupError, TypeError, AttributeError) as error:
        raise OutputError(f"{printable(output / MANIFEST)}: is damaged") from error
    except ValueError as error:
        raise OutputError(printable(f"{output / MANIFEST}: {error}")) from error


def manifest_from_table(output: Path) -> Manifest:
    """What ``results.csv`` remembers of a folder without a manifest, such as one of prnuloc 0.1.0."""
    manifest = Manifest()
    with suppress(ValueError):
        for row in decode_table(read_if_there(output / TABLE) or b""):
            photo, sha256 = printable(row["photo"]), row["file_sha256"] or None
            if row["folder"]:
                manifest.results[row["folder"]] = Entry(
                    photo=photo, file_sha256=sha256, verdict=row["verdict"]
                )
            elif row["verdict"] == FAILED:
                failure = Entry(
                    photo=photo, file_sha256=sha256, verdict=FAILED, error=printable(row["error"])
                )
                manifest.failures.append(failure)
    return manifest
