"""The paper's Fig. 8 to 11 and 13, for any methods."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from prnuloc.evaluation.scores import THRESHOLDS
from prnuloc.evaluation.statistics import MEASURES
from prnuloc.evaluation.summary import ALL, BOUNDARY_SUBSETS, Evaluation, pick
from prnuloc.settings import LEARNED, SEGMENTERS

# Okabe and Ito's colours, which stay apart with any colour vision.
_COLOURS = {
    "st": "#BBBBBB",
    "sg": "#777777",
    "so": "#000000",
    "slic": "#E69F00",
    "ers": "#009E73",
    "etps": "#56B4E9",
    "eg-etps": "#0072B2",
    LEARNED: "#D55E00",
}


def plots(evaluation: Evaluation) -> Iterator[tuple[str, str, Figure]]:
    """Each plot's file name, caption and figure. The two families of schemes are drawn apart."""
    subsets = [subset for subset in evaluation.subsets if subset in (ALL, *BOUNDARY_SUBSETS[:2])]
    for family, methods in _families(evaluation.methods).items() if subsets else ():
        title = f"{family.capitalize()} methods:"
        yield (
            f"curves-{family}.png",
            f"{title} mean F1 at each threshold.",
            _curves(evaluation, methods, subsets),
        )
        yield (
            f"peaks-{family}.png",
            f"{title} mean peak F1 with its interval. The dashed line is the best single-orientation method.",
            _peaks(evaluation, methods, subsets),
        )
        if len(evaluation.qualities) > 1:
            yield f"jpeg-{family}.png", f"{title} mean peak F1 after re-saving.", _jpeg(evaluation, methods)


def as_png(figure: Figure) -> bytes:
    """A figure's file."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100, metadata={"Software": None})
    return file.getvalue()


def _family(method: str) -> str | None:
    if method.split("+")[0] not in SEGMENTERS:
        return None
    return "multi-orientation" if "+mo+" in method else "segmentation"


def _families(methods: list[str]) -> dict[str, list[str]]:
    families = dict.fromkeys(filter(None, map(_family, methods)))
    return {name: [m for m in methods if _family(m) in (None, name)] for name in families} or {"all": methods}


def _style(method: str) -> dict[str, Any]:
    line = "--" if method.endswith("+aw") else "-"
    return {"color": _COLOURS[method.split("+")[0]], "linestyle": line, "label": method}


def _legend(figure: Figure) -> None:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)


def _curves(evaluation: Evaluation, methods: list[str], subsets: list[str]) -> Figure:
    figure = Figure((11, 3.4 * len(subsets)), layout="constrained")
    for subset, row in zip(subsets, figure.subplots(len(subsets), 2, squeeze=False), strict=True):
        sample = evaluation.sample(subset)
        for measure, axes in zip(MEASURES, row, strict=True):
            for method in methods:
                axes.plot(THRESHOLDS, sample.curves(method, measure).mean(axis=0), **_style(method))
            axes.set(title=f"{subset} (n = {sample.size})", xlabel="threshold", ylabel=f"mean {measure} F1")
            axes.set(xlim=(0, 1), ylim=(0, None))
            axes.grid(alpha=0.3)
    _legend(figure)
    return figure


def _peaks(evaluation: Evaluation, methods: list[str], subsets: list[str]) -> Figure:
    figure = Figure((1.5 + 3.3 * len(subsets), 2 + 0.5 * len(methods)), layout="constrained")
    grid = figure.subplots(2, len(subsets), squeeze=False, sharey=True, sharex="row")
    for (i, j), axes in np.ndenumerate(grid):
        peaks = pick(
            evaluation.scores, quality=None, subset=subsets[j], measure=MEASURES[i], statistic="mean_peak"
        )
        rows = [row for row in peaks if row["method"] in methods]
        for y, row in enumerate(rows):
            style = _style(row["method"])
            axes.barh(
                y, row["value"], color=style["color"], alpha=0.45 if style["linestyle"] == "--" else 0.85
            )
            if row["low"] is not None:
                axes.hlines(y, row["low"], row["high"], color="#444444", linewidth=1)
        single = [row["value"] for row in rows if not _family(row["method"]) and row["method"] != LEARNED]
        if single:
            axes.axvline(max(single), color="black", linestyle="--", linewidth=1)
        axes.set_yticks(range(len(rows)), [row["method"] for row in rows])
        axes.set(title=subsets[j], xlabel=f"mean peak {MEASURES[i]} F1", ylim=(len(rows) - 0.4, -0.6))
    return figure


def _jpeg(evaluation: Evaluation, methods: list[str]) -> Figure:
    figure = Figure((11, 4), layout="constrained")
    for measure, axes in zip(MEASURES, figure.subplots(1, 2), strict=True):
        peaks = pick(evaluation.scores, subset=ALL, measure=measure, statistic="mean_peak")
        for method in methods:
            axes.plot([row["value"] for row in pick(peaks, method=method)], marker=".", **_style(method))
        axes.set_xticks(
            range(len(evaluation.qualities)), [str(q or "as given") for q in evaluation.qualities]
        )
        axes.set(xlabel="JPEG quality", ylabel=f"mean peak {measure} F1")
        axes.grid(alpha=0.3)
    _legend(figure)
    return figure
