"""The rows that list a collection, and its CSV table."""

import codecs
import csv
import io
from pathlib import Path
from typing import Any
from urllib.parse import quote

from prnuloc.files import printable
from prnuloc.report.record import LOCALIZATION, RECORD, REPORT, Record, photo_of

Row = dict[str, Any]
FAILED = "failed"

FIRST_COLUMNS = (
    *("photo", "verdict", "camera", "matched", "pce", "p_value", "alignment", "also_matched", "method"),
    *("regions", "marked_share", "assessable_share", "flags", "error", "file_sha256", "folder"),
)
"""Those of prnuloc 0.1.0."""
_COLUMNS = (*FIRST_COLUMNS, "case", "examiner", "doubtful", "reason", "advice", "cautions")
TABLE_START = codecs.BOM_UTF8 + ",".join(FIRST_COLUMNS).encode()
_FORMULA_STARTS = ("=", "+", "-", "@")


def result_row(record: Record, folder: str) -> Row:
    """A result's row. A column that does not apply is empty."""
    localized = record["format"] == LOCALIZATION
    best, *others = [record["match"]] if localized else record["matches"]
    flags = (record if localized else best)["flags"]
    return {
        **{column: record.get(column, "") for column in _COLUMNS},
        **{column: best[column] for column in ("camera", "matched", "pce", "p_value")},
        **{column: record["request"].get(column) or "" for column in ("case", "examiner")},
        **{column: len(record.get(column, ())) if localized else "" for column in ("regions", "doubtful")},
        "photo": photo_of(record),
        "alignment": best["alignment"]["description"] if best["matched"] else "",
        "also_matched": "; ".join(match["camera"] for match in others if match["matched"]),
        "flags": "; ".join(flags),
        "cautions": list(flags.values()),
        "file_sha256": record["photo"]["file_sha256"] or "",
        "folder": printable(folder),
        "link": quote(bytes(Path(folder))) + "/" + (REPORT if localized else RECORD),
    }


def failure_row(photo: str, error: str, file_sha256: str | None, folder: str = "") -> Row:
    """The row of a photo without a result that can be trusted."""
    known = {"photo": photo, "error": error, "file_sha256": file_sha256 or "", "folder": printable(folder)}
    return {**dict.fromkeys(_COLUMNS, ""), **known, "verdict": FAILED, "cautions": [], "link": ""}


def with_later_failure(row: Row, error: str) -> Row:
    """The one row of a photo that has a result, and that a later run failed on."""
    caution = f"This is an earlier result. A later run could not examine the file: {error}"
    return (
        row if row["verdict"] == FAILED else row | {"error": error, "cautions": [caution, *row["cautions"]]}
    )


def encode_table(rows: list[Row]) -> bytes:
    """``results.csv``."""
    return encode_csv(
        [{c: " ".join(row[c]) if c == "cautions" else row[c] for c in _COLUMNS} for row in rows], _COLUMNS
    )


def encode_csv(rows: list[Row], columns: tuple[str, ...]) -> bytes:
    """A table that a spreadsheet opens as UTF-8, and in which it runs no name as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([columns, *([_as_text(row[column]) for column in columns] for row in rows)])
    return text.getvalue().encode("utf-8-sig")


def decode_table(content: bytes) -> list[dict[str, str]]:
    """The rows of a ``results.csv``, as text. Raises `ValueError` if it is none."""
    if not content.startswith(TABLE_START):
        raise ValueError("is not a table that prnuloc wrote")
    try:
        header, *lines = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        return [dict(zip(header, map(_from_text, line), strict=True)) for line in lines]
    except (csv.Error, ValueError) as error:
        raise ValueError("is damaged") from error


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value


def _from_text(cell: str) -> str:
    return cell[1:] if _as_text(cell[1:]) == cell else cell
