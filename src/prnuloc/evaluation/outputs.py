"""The files that an evaluation leaves in its folder."""

import json
from collections.abc import Iterable
from pathlib import Path

from prnuloc.evaluation.dataset import Case
from prnuloc.evaluation.overlays import overlays
from prnuloc.evaluation.plots import as_png, plots
from prnuloc.evaluation.summary import Evaluation
from prnuloc.evaluation.tables import csv_files, markdown
from prnuloc.evaluation.trial import Folders
from prnuloc.files import refuse_existing, refuse_inputs, write_folder_atomically

REPORT, RESULTS, STORE = "report.md", "results.json", "evaluation-progress"
_NAMES = (
    REPORT,
    RESULTS,
    "overlays.png",
    *(f"{table}.csv" for table in ("scores", "differences", "curves", "verdicts", "photos")),
    *(
        f"{plot}-{family}.png"
        for plot in ("curves", "peaks", "jpeg")
        for family in ("all", "segmentation", "multi-orientation")
    ),
)


def refuse_foreign_files(output: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Raise `OutputError` if the outputs would replace anything but those of an earlier evaluation."""
    refuse_inputs((output / name for name in _NAMES), inputs)
    for name in _NAMES:
        refuse_existing(output / name, overwrite=overwrite or (output / STORE).is_dir())


def write_outputs(evaluation: Evaluation, output: Path, forgeries: dict[Case, Folders]) -> None:
    """Write tables, plots and JSON, and remove those of an earlier run that no longer apply."""
    figures = [*plots(evaluation), *([overlays(forgeries, evaluation.methods)] if forgeries else [])]
    contents = {
        **csv_files(evaluation),
        **{name: as_png(figure) for name, _, figure in figures},
        REPORT: markdown(evaluation, {name: caption for name, caption, _ in figures}).encode(),
        RESULTS: json.dumps(evaluation.to_dict(), allow_nan=False).encode(),
    }
    write_folder_atomically(output, contents, overwrite=True, in_place_of=_NAMES)
