"""What can be checked of results that prnuloc 0.1.0 wrote, whose records carry no checksums.

Its report and tables repeat much of each record, so an edit of one alone shows. The pages are read as that
version wrote them, whatever today's templates say.
"""

import re
from html import unescape

from prnuloc.report.listing import FAILED, FIRST_COLUMNS, Row
from prnuloc.report.record import LOCALIZATION, Record

RELEASE = "0.1.0"
_IDENTIFICATION_KEYS = {"format", "format_version", "verdict", "matches", "photo", "request"}
_LOCALIZATION_KEYS = _IDENTIFICATION_KEYS - {"matches"} | {
    *("reason", "method", "threshold", "regions", "marked_share", "assessable_share", "smallest_edit"),
    *("flags", "match", "files"),
}


def is_released(record: Record) -> bool:
    """Whether a record says that it is of this version, and has nothing of a later one."""
    request = record.get("request")
    return (
        record.keys() <= _IDENTIFICATION_KEYS | _LOCALIZATION_KEYS
        and isinstance(request, dict)
        and request.get("version") == RELEASE
        and "evidence_model" not in request
    )


def check_record(record: Record, report: str | None) -> None:
    """Raise `ValueError` if a record lacks a key, or contradicts itself or the text of its intact report."""
    localized = record.get("format") == LOCALIZATION or "match" in record
    if removed := sorted((_LOCALIZATION_KEYS if localized else _IDENTIFICATION_KEYS) - record.keys()):
        raise ValueError(f"was edited: {removed[0]} was removed")
    if not localized:
        if (record["verdict"] == "matched") != any(match["matched"] for match in record["matches"]):
            raise ValueError("was edited: its verdict contradicts its matches")
    elif report is not None:
        text = unescape(report)
        differing = [key for key, quotes in _quotes(record).items() if not all(q in text for q in quotes)]
        if report.count('<button type="button" data-box=') != len(record["regions"]):
            differing.append("regions")
        if differing:
            raise ValueError(f"was edited: its report gives another value for {', '.join(differing)}")


def _quotes(record: Record) -> dict[str, list[str]]:
    """By key of a record, the passages of its report that repeat it."""
    photo, match, request = record["photo"], record["match"], record["request"]
    pce = f"{match['pce']:.1f}" if abs(match["pce"]) < 1000 else f"{match['pce']:,.0f}"
    hashes = photo["file_sha256"], photo["pixel_sha256"]
    return {
        "verdict": [f'<section id="verdict" class="{record["verdict"]}">'],
        "reason": [f'<p class="lead">{record["reason"]}</p>'],
        "method": [f"<bdi>{record['method']}, at threshold {record['threshold']:g}</bdi>"],
        "regions": [f'<td class="figure">{region["area"]:,}</td>' for region in record["regions"]],
        "flags": [f"<li>{caution}</li>" for caution in record["flags"].values()],
        "match": [
            f"Camera model</th><td><bdi>{match['camera']}</bdi>",
            f"Pattern found</th><td><bdi>{'Yes' if match['matched'] else 'No'}</bdi>",
            f"PCE</th><td><bdi>{pce}, ",
            f"<code>{match['camera_sha256']}</code>",
        ],
        "photo": [f"<b><bdi>{photo['name']}</bdi>", *(f"<code>{sha}</code>" for sha in hashes if sha)],
        "request": [
            *(f"{key.title()} <b><bdi>{request[key]}</bdi>" for key in ("case", "examiner") if request[key]),
            *(f"<code>{sha}</code>" for sha in request["cameras"]),
        ],
    }


def table_differences(table: list[dict[str, str]], rows: list[Row]) -> list[str]:
    """Where ``results.csv`` says something else than the records."""
    by_folder = {row["folder"]: row for row in rows}
    return [
        f"{column} of {line['photo']}"
        for line in table
        if (row := by_folder.get(line["folder"])) and row["verdict"] != FAILED
        for column in FIRST_COLUMNS
        if line[column] != str(row[column])
    ]


def index_differences(page: str, rows: list[Row]) -> list[str]:
    """The photos to which ``index.html`` gives another verdict than their records."""
    pattern = r'<tr class="([^"]*)">\s*<td><a href="\./([^"]*)">.*<td class="verdict">([^<]*)'
    listed = {
        link: {kind, label.lower().replace(" ", "-")} for kind, link, label in re.findall(pattern, page)
    }
    return [
        f"verdict of {row['photo']}"
        for row in rows
        if row["verdict"] != FAILED and listed.get(row["link"]) != {row["verdict"]}
    ]
