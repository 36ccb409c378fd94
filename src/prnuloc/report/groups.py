"""The table and the page that list the groups of a collection."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from prnuloc.files import printable
from prnuloc.report.listing import encode_csv
from prnuloc.report.templating import template

GROUPS_TABLE, GROUPS_PAGE = "groups.csv", "groups.html"
PAGE_START = b"<!doctype html>\n<!-- prnuloc group wrote this page. -->"

_COLUMNS = (
    "photo",
    "group",
    "score",
    "model",
    "reference",
    "width",
    "height",
    "device",
    "note",
    "file_sha256",
)


@dataclass(frozen=True, kw_only=True)
class Placed:
    """One photo of the collection. Of a file that could not be read, only `photo` and `note` are known."""

    photo: Path
    score: float | None = None
    """The standard deviations above chance by which it joined its group."""
    width: int = 0
    height: int = 0
    device: str = ""
    note: str = ""
    file_sha256: str = ""


@dataclass(frozen=True, kw_only=True)
class Enrolled:
    """A group's camera model. If none could be made, `advice` says why."""

    file: str = ""
    sha256: str = ""
    references: list[str] = field(default_factory=list)
    """The SHA-256 of their files."""
    advice: list[str] = field(default_factory=list)


def groups_table(groups: list[list[Placed]], rest: list[Placed], models: dict[int, Enrolled]) -> bytes:
    """``groups.csv``: a row for each photo. Groups are numbered from 1."""
    rows = []
    for number, members in [*enumerate(groups, 1), (0, rest)]:
        model = models.get(number, Enrolled())
        for one in members:
            row = {key: value or "" for key, value in vars(one).items()}
            row |= {"photo": printable(one.photo), "group": number or "", "model": model.file}
            row["score"] = f"{one.score:.1f}" if one.score else ""
            row["reference"] = one.file_sha256 in model.references if model.file else ""
            rows.append(row)
    return encode_csv(rows, _COLUMNS)


def groups_page(
    groups: list[list[Placed]],
    rest: list[Placed],
    models: dict[int, Enrolled],
    thumbnail: Callable[[Path], bytes],
    min_photos: int,
) -> bytes:
    """``groups.html``, which holds its pictures."""
    page = template(GROUPS_PAGE).render(
        groups=groups,
        rest=rest,
        models=models,
        min_photos=min_photos,
        table=GROUPS_TABLE,
        printable=printable,
        picture=lambda photo: "data:image/jpeg;base64," + base64.b64encode(thumbnail(photo)).decode(),
    )
    return page.encode()
