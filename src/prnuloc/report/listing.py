"""The rows that list a collection, and its CSV table."""

import codecs
import csv
from pathlib import Path
from typing import Any
from urllib.parse import quote

from prnuloc.files import printable, refuse_existing, write_atomically, writing
from prnuloc.report.index import index_page
from prnuloc.report.record import INDEX, LOCALIZATION, RECORD, REPORT, TABLE, Record, read_record

_COLUMNS = (
    *("photo", "verdict", "camera", "matched", "pce", "p_value", "alignment", "also_matched", "method"),
    *("regions", "marked_share", "assessable_share", "flags", "error", "file_sha256", "folder"),
)
_OWN_STARTS = {
    INDEX: b"<!doctype html>\n<!-- prnuloc rewrites this index at each run. -->",
    TABLE: codecs.BOM_UTF8 + ",".join(_COLUMNS).encode() + b"\r\n",
}
_FORMULA_STARTS = ("=", "+", "-", "@")


def refuse_foreign_index(output: Path, *, overwrite: bool) -> None:
    """Raise `OutputError` if the index would replace a file that prnuloc did not write."""
    for name, start in _OWN_STARTS.items():
        path, ours = output / name, False
        with writing(path):
            if path.is_file():
                with path.open("rb") as file:
                    ours = file.read(len(start)) == start
        refuse_existing(path, overwrite=overwrite or ours)


def write_index(output: Path, failures: list[tuple[Path, str]]) -> None:
    """List every result in `output`, of this run or an earlier one, and this run's failures.

    Nothing is written where there is no result at all.
    """
    with writing(output):
        rows = [row for folder in sorted(output.iterdir()) if (row := _row(folder))]
    if not rows:
        return
    blank = dict.fromkeys((*_COLUMNS, "case", "examiner", "cautions", "link"), "")
    rows += [{**blank, "photo": printable(path), "verdict": "failed", "error": why} for path, why in failures]
    with write_atomically(output / TABLE, overwrite=True) as file:
        table = csv.writer(codecs.getwriter("utf-8-sig")(file))
        table.writerow(_COLUMNS)
        table.writerows([as_text(row[column]) for column in _COLUMNS] for row in rows)
    with write_atomically(output / INDEX, overwrite=True) as file:
        file.write(index_page(rows))


def _row(folder: Path) -> Record | None:
    record = None if folder.name.startswith(".") else read_record(folder)
    if record is None:
        return None
    localized = record["format"] == LOCALIZATION
    best, *others = [record["match"]] if localized else record["matches"]
    return {
        **{column: record.get(column, "") for column in _COLUMNS},
        **{column: best[column] for column in ("camera", "matched", "pce", "p_value")},
        "photo": record["photo"]["path"] or record["photo"]["name"],
        "alignment": best["alignment"]["description"] if best["matched"] else "",
        "also_matched": "; ".join(match["camera"] for match in others if match["matched"]),
        "regions": len(record["regions"]) if localized else "",
        "flags": "; ".join((record if localized else best)["flags"]),
        "cautions": list((record if localized else best)["flags"].values()),
        **{column: record["request"].get(column) or "" for column in ("case", "examiner")},
        "file_sha256": record["photo"]["file_sha256"],
        "folder": printable(folder.name),
        "link": quote(bytes(Path(folder.name))) + "/" + (REPORT if localized else RECORD),
    }


def as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
