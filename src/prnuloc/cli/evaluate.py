"""The command that scores methods on a dataset."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from prnuloc.batch.workers import Workers
from prnuloc.cli.options import Common, Output, Overwrite, SettingsOptions, WorkersOptions
from prnuloc.cli.terminal import note, print_json, print_table, progress_bars, say
from prnuloc.settings import DEFAULT_METHOD, Settings

if TYPE_CHECKING:
    from prnuloc.evaluation.summary import Evaluation

_SEVERAL = Parameter(consume_multiple=True, negative=())


def evaluate(
    dataset: Path,
    /,
    *,
    output: Output,
    method: Annotated[tuple[str, ...], _SEVERAL] = (DEFAULT_METHOD,),
    quality: Annotated[tuple[int, ...], _SEVERAL] = (),
    boundaries: Path | None = None,
    models: Path | None = None,
    baseline: str | None = None,
    resample: Literal["host", "camera"] = "host",
    overwrite: Overwrite = False,
    common: Common = Common(),
    workers: WorkersOptions = Workers(),
    settings: SettingsOptions = Settings(),
) -> None:
    """Score methods on a dataset with ground truth, and write tables and plots.

    Parameters
    ----------
    dataset
        Holds a folder for each camera, with tampered-realistic and ground-truth, optionally pristine and
        control, and either reference or a .prnu file.
    output
        The folder for the results. A rerun does only what is missing.
    method
        The methods of localize; paper stands for the paper's 20, and all for all.
    quality
        JPEG qualities at which to repeat everything. The paper's are 100 95 90 85 80 75.
    boundaries
        A CSV file with the columns name, boundary (hard, soft or mixed) and, if names repeat, camera.
        Without it, a forgery's name may start with its type.
    models
        A folder that holds each camera's model as CAMERA.prnu, or its fingerprint as CAMERA.mat or .npy.
    baseline
        The method from which differences are taken; by default so+ms, or without it the first.
    resample
        What the bootstrap draws: host photos or cameras.
    """
    from prnuloc.evaluation import experiment, outputs

    with progress_bars() as progress:
        evaluation = experiment.evaluate(
            dataset,
            output,
            methods=method,
            qualities=quality,
            boundaries=boundaries,
            models=models,
            baseline=baseline,
            resample=resample,
            settings=settings,
            workers=workers,
            overwrite=overwrite,
            progress=progress,
        )
    if common.json:
        print_json(evaluation.to_dict())
    else:
        _print_summary(evaluation)
    note(f"Tables and plots: {output / outputs.REPORT}")


def _print_summary(evaluation: "Evaluation") -> None:
    from prnuloc.evaluation.summary import ALL, pick

    rows = []
    for method in evaluation.methods:
        scores = pick(evaluation.scores, quality=None, subset=ALL, method=method)
        cells = {"method": method}
        for title, statistic in (("best mean F1", "best_mean"), ("F1 of mask", "mask")) if scores else ():
            cells[title] = " / ".join(f"{row['value']:.3f}" for row in pick(scores, statistic=statistic))
        for row in pick(evaluation.verdicts, quality=None, subset=ALL, method=method):
            cells[row["kind"]] = f"{row['tampered']} of {row['photos']}"
        rows.append(cells)
    say("F1 is region / boundary. Counts are photos called tampered.")
    print_table([list(rows[0]), *(list(row.values()) for row in rows)], "<" + ">" * (len(rows[0]) - 1))
