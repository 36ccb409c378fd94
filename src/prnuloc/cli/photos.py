"""The commands that examine photos."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from prnuloc.batch.workers import Workers
from prnuloc.cli.options import (
    Common,
    HintOptions,
    Output,
    Overwrite,
    SearchOption,
    SettingsOptions,
    WorkersOptions,
)
from prnuloc.cli.terminal import complain, json_list, note, print_table, progress_bars, say
from prnuloc.files import printable
from prnuloc.report.wording import chance, pce, percent
from prnuloc.settings import DEFAULT_METHOD, Settings, method_name

if TYPE_CHECKING:
    from prnuloc.batch.collection import Outcome
    from prnuloc.batch.output import Conclusion
    from prnuloc.batch.tasks import Task

_CAMERA = ("--camera", "-c")


def localize(
    photos: list[Path],
    /,
    *,
    camera: Annotated[Path, Parameter(name=_CAMERA)],
    output: Output,
    method: str = DEFAULT_METHOD,
    search: SearchOption = "auto",
    hints: HintOptions = HintOptions(),
    donor: Annotated[tuple[Path, ...], Parameter(consume_multiple=True)] = (),
    case: str | None = None,
    examiner: str | None = None,
    overwrite: Overwrite = False,
    common: Common = Common(),
    workers: WorkersOptions = Workers(),
    settings: SettingsOptions = Settings(),
) -> int:
    """Find the altered parts of each photo, and write reports.

    Parameters
    ----------
    photos
        Photos, or folders of them.
    camera
        The model of the camera that is said to have taken them.
    output
        The folder for the results. A rerun does only what is unfinished.
    method
        learned, or for research one of the paper's methods: st, sg, so+ms, so+aw, SEG+FUSION or
        SEG+mo+FUSION, where SEG is slic, ers, etps or eg-etps and FUSION is ms or aw.
    donor
        Models of other cameras, or folders of .prnu files. A region that holds the pattern of one is traced
        to it.
    case
        A case number for the reports.
    examiner
        A name for the reports.
    """
    method = method_name(method)
    from prnuloc.batch.models import ModelFile, find_models
    from prnuloc.batch.tasks import Task
    from prnuloc.report.record import localization_request

    found, unreadable = find_models(list(donor), workers)
    model = ModelFile.open(camera, workers)
    donors = {file.sha256: file for file in found if file.sha256 != model.sha256}
    request = localization_request(
        model.sha256, method, settings, search, case, examiner, hints.read(), donors
    )
    task = Task(request, (model,), tuple(donors.values()))
    return _examine(task, unreadable, photos, output, overwrite, common, workers, _print_localization)


def identify(
    photos: list[Path],
    /,
    *,
    camera: Annotated[list[Path], Parameter(name=_CAMERA)],
    output: Annotated[Path | None, Parameter(name=("--output", "-o"))] = None,
    search: SearchOption = "auto",
    hints: HintOptions = HintOptions(),
    overwrite: Overwrite = False,
    common: Common = Common(),
    workers: WorkersOptions = Workers(),
) -> int:
    """Test which camera took each photo.

    Parameters
    ----------
    photos
        Photos, or folders of them.
    camera
        A camera model, or a folder of .prnu files. Repeat it for more.
    output
        A folder in which to keep the results, with an index. A rerun does only what is unfinished.
    """
    from prnuloc.batch.models import find_models
    from prnuloc.batch.tasks import Task
    from prnuloc.report.record import identification_request

    models, unreadable = find_models(camera, workers)
    task = Task(
        identification_request((model.sha256 for model in models), search, hints.read()), tuple(models)
    )
    return _examine(task, unreadable, photos, output, overwrite, common, workers, _print_identification)


def _examine(
    task: "Task",
    unreadable_models: list[str],
    paths: list[Path],
    output: Path | None,
    overwrite: bool,
    common: Common,
    workers: Workers,
    show: Callable[[Path, dict[str, Any]], None],
) -> int:
    from prnuloc.batch.collection import examine
    from prnuloc.imaging.discovery import find_photos
    from prnuloc.report.record import INDEX, REPORT

    photos, counts = find_photos(paths), Counter[str]()
    conclusions: list[Conclusion] = []
    for line in unreadable_models:
        complain(line)
    with (
        progress_bars() as progress,
        json_list() if common.json else nullcontext() as add,
        closing(
            examine(
                task,
                photos,
                output,
                overwrite=overwrite,
                workers=workers,
                progress=progress,
                concluded=conclusions.append,
            )
        ) as outcomes,
    ):
        for outcome in outcomes:
            counts[outcome.record["verdict"] if outcome.record else "failed"] += 1
            counts["finished earlier"] += outcome.reused
            if outcome.error:
                complain(outcome.error)
            if add:
                add(_as_json(outcome))
            elif outcome.record:
                show(outcome.photo, outcome.record)
    if len(photos) > 1:
        note(
            f"{len(photos)} photos: "
            + ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
        )
        if output and conclusions:
            note(f"Index: {output / INDEX}")
    elif outcome.folder and REPORT in (outcome.record or {}).get("files", ()):
        note(f"Report{', finished earlier' if outcome.reused else ''}: {outcome.folder / REPORT}")
    for conclusion in conclusions:
        _print_conclusion(conclusion, note if common.json else say)
    return 1 if counts["failed"] or unreadable_models or any(each.problems for each in conclusions) else 0


def _print_conclusion(conclusion: "Conclusion", show: Callable[[str], None]) -> None:
    for line in conclusion.problems:
        complain(line)
    for line in conclusion.notes:
        note(line)
    if conclusion.earlier_digest and conclusion.earlier_digest != conclusion.digest:
        note(f"Before this run, the folder's digest began with {conclusion.earlier_digest[:16]}")
    show(f"Digest, for your notes: {conclusion.digest}")


def _as_json(outcome: "Outcome") -> dict[str, Any]:
    if outcome.record is None:
        photo = {"name": printable(outcome.photo.name), "path": printable(outcome.photo)}
        return {"photo": photo, "error": outcome.error}
    return {**outcome.record, "folder": outcome.folder and str(outcome.folder)}


def _print_localization(photo: Path, record: dict[str, Any]) -> None:
    say(f"{photo}: {record['verdict']}")
    say(f"  {record['reason']}")
    if record["match"]["matched"]:
        match = record["match"]
        assessable = percent(record["assessable_share"])
        say(f"  PCE {pce(match['pce'])}; {match['alignment']['description']}; {assessable} assessable")
    for title, regions in {"Region": record["regions"], "Doubtful region": record["doubtful"]}.items():
        for number, region in enumerate(regions, 1):
            left, top, right, bottom = region["box"]
            say(
                f"  {title} {number}: {region['area']:,} pixels within ({left}, {top}) to ({right}, {bottom})"
            )
            for ground in region["grounds"]:
                say(f"    {ground['description']}")
    for caution in record["flags"].values():
        say(f"  Caution: {caution}")
    if record["advice"]:
        say(f"  Next: {record['advice']}")


def _print_identification(photo: Path, record: dict[str, Any]) -> None:
    matched = [match for match in record["matches"] if match["matched"]]
    names = ", ".join(match["camera"] for match in matched)
    say(f"{photo}: " + (f"matches {names}" if matched else "no match, which excludes no camera"))
    print_table([("Camera", "PCE", "Needed", "p-value", "Alignment"), *map(_row, record["matches"])], "<>>><")
    for match in matched or record["matches"][:1]:
        for caution in match["flags"].values():
            say(f"  Caution: {caution}")


def _row(match: dict[str, Any]) -> tuple[str, ...]:
    if not match["searched"]:
        return match["camera"], "-", "-", "-", "not compared: the sizes do not fit"
    alignment = match["alignment"]["description"] if match["matched"] else "none found"
    return match["camera"], pce(match["pce"]), pce(match["threshold"]), chance(match["p_value"]), alignment
