"""An evaluation as CSV and as Markdown."""

import re
from collections.abc import Iterable, Sequence
from itertools import product

from tabulate import tabulate

from prnuloc.evaluation.statistics import MEASURES, RESAMPLES, STATISTICS
from prnuloc.evaluation.summary import ALL, BOUNDARY_SUBSETS, CAMERA, Evaluation, Row, pick
from prnuloc.report.listing import encode_csv

TITLES = {"best_mean": "best mean", "mean_peak": "mean peak", "mask": "default mask"}


def csv_files(evaluation: Evaluation) -> dict[str, bytes]:
    """The tables that have rows, by file name."""
    tables = {
        "scores.csv": evaluation.scores,
        "differences.csv": evaluation.differences,
        "curves.csv": evaluation.curves,
        "verdicts.csv": evaluation.verdicts,
        "photos.csv": [_photo_row(*pair) for pair in product(evaluation.photos, evaluation.methods)],
    }
    return {name: encode_csv(rows, tuple(rows[0])) for name, rows in tables.items() if rows}


def _photo_row(photo: Row, method: str) -> Row:
    record = photo["methods"][method]
    row = {key: value for key, value in photo.items() if key != "methods"}
    row |= {"method": method, "verdict": record["verdict"]}
    for measure in MEASURES:
        scores = record.get(measure)
        row |= {
            f"{measure}_peak": scores and max(scores["curve"]),
            f"{measure}_mask": scores and scores["mask"],
        }
    return row


def markdown(evaluation: Evaluation, figures: dict[str, str]) -> str:
    """The report, with `figures` given as file name and caption."""
    parts = [
        "# Evaluation",
        f"prnuloc {evaluation.version}. Brackets hold 95% intervals: Wilson's for counts, and for F1 from "
        f"{RESAMPLES} bootstrap draws of whole {evaluation.resample}s, paired for differences. "
        "With few of those, the intervals are too narrow.",
        "*Best mean* is the top of the mean F1 curve. *Mean peak* gives each photo its own best threshold. "
        "Both choose thresholds by the truth. *Default mask* scores the mask that `localize` reports.",
    ]
    shown = [subset for subset in evaluation.subsets if subset in (ALL, *BOUNDARY_SUBSETS[:2])]
    for subset in shown:
        scores = pick(evaluation.scores, quality=None, subset=subset)
        parts += [
            f"## F1: {subset}",
            f"Forgeries: {scores[0]['forgeries']}; {evaluation.resample}s: {scores[0]['groups']}.",
            _by_statistic(scores, ""),
        ]
        if differences := pick(evaluation.differences, quality=None, subset=subset):
            parts += [f"Difference from {evaluation.baseline}:", _by_statistic(differences, "+")]
    if shown:
        best = pick(evaluation.scores, quality=None, statistic="best_mean")
        cameras = [row for row in best if row["subset"].startswith(CAMERA)]
        parts += ["## Best mean F1 by camera", "Region / boundary.", _side_by_side(cameras, "subset")]
    if shown and len(evaluation.qualities) > 1:
        peaks = pick(evaluation.scores, subset=ALL, statistic="mean_peak")
        parts += ["## Mean peak F1 by JPEG quality", "Region / boundary.", _side_by_side(peaks, "quality")]
    for quality in evaluation.qualities:
        title = "## Photos called tampered" + (f" at JPEG quality {quality}" if quality else "")
        parts += [title, verdict_table(evaluation, quality)]
    if figures:
        parts += ["## Figures", *(f"![]({name})\n\n{escape(caption)}" for name, caption in figures.items())]
    return "\n\n".join(parts) + "\n"


def verdict_table(evaluation: Evaluation, quality: int | None) -> str:
    """How many photos of each kind each method called tampered."""
    rows = pick(evaluation.verdicts, quality=quality, subset=ALL)
    return table(
        ["method", *_distinct(rows, "kind")],
        ([method, *map(with_share, pick(rows, method=method))] for method in evaluation.methods),
    )


def with_share(row: Row) -> str:
    """A count of verdicts and its interval."""
    return f"{row['tampered']} of {row['photos']} [{row['low']:.0%}, {row['high']:.0%}]"


def with_interval(row: Row, form: str = ".3f") -> str:
    """An estimate and its interval."""
    ends = "" if row["low"] is None else f" [{row['low']:{form}}, {row['high']:{form}}]"
    return f"{row['value']:{form}}{ends}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table."""
    return tabulate(rows, headings, "github", disable_numparse=True)


def escape(text: str) -> str:
    """Keep a user's name from acting as markup."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


def _distinct(rows: list[Row], column: str) -> list:
    return list(dict.fromkeys(row[column] for row in rows))


def _by_statistic(rows: list[Row], sign: str) -> str:
    columns = list(product(STATISTICS, MEASURES))
    cells = {
        (row["method"], row["statistic"], row["measure"]): with_interval(row, f"{sign}.3f") for row in rows
    }
    return table(
        ["method", *(f"{TITLES[statistic]} {measure}" for statistic, measure in columns)],
        ([method, *(cells[method, *column] for column in columns)] for method in _distinct(rows, "method")),
    )


def _side_by_side(rows: list[Row], column: str) -> str:
    def cell(method: str, value: object) -> str:
        return " / ".join(f"{row['value']:.3f}" for row in pick(rows, method=method, **{column: value}))

    values = _distinct(rows, column)
    return table(
        ["method", *(escape(str(value or "as given").removeprefix(CAMERA)) for value in values)],
        ([method, *(cell(method, value) for value in values)] for method in _distinct(rows, "method")),
    )
