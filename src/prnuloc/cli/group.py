"""The command that sorts photos by sensor."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

from prnuloc.batch.workers import Workers
from prnuloc.cli.options import Common, Output, Overwrite, WorkersOptions
from prnuloc.cli.terminal import complain, note, print_json, print_table, progress_bars, say
from prnuloc.files import printable
from prnuloc.settings import FEWEST_REFERENCES


def group(
    photos: list[Path],
    /,
    *,
    output: Output,
    min_photos: int = FEWEST_REFERENCES,
    audit: bool = False,
    overwrite: Overwrite = False,
    common: Common = Common(),
    workers: WorkersOptions = Workers(),
) -> int:
    """Sort photos by the sensor that took them, and make a camera model of each.

    Parameters
    ----------
    photos
        Photos, or folders of them.
    output
        The folder for the table, the page and the models. A rerun does only what is unfinished.
    min_photos
        How many different photos of one size a group needs to get a camera model.
    audit
        Then look for edits in each photo of a group, against the fingerprint of the others.
    """
    from prnuloc.batch import sorting
    from prnuloc.cli.photos import localize
    from prnuloc.imaging.reading import file_sha256
    from prnuloc.report.groups import GROUPS_PAGE

    with progress_bars() as progress:
        found = sorting.group(
            photos, output, min_photos=min_photos, workers=workers, overwrite=overwrite, progress=progress
        )
    for line in found.failures.values():
        complain(line)
    models = [printable(found.models.get(index, "")) for index in range(len(found.groups))]
    if common.json:
        groups = [
            {"photos": list(map(printable, members)), "model": model or None}
            for members, model in zip(found.groups, models, strict=True)
        ]
        failures = {printable(path): line for path, line in found.failures.items()}
        print_json(
            {"groups": groups, "ungrouped": list(map(printable, found.ungrouped)), "failures": failures}
        )
    else:
        rows = [
            (str(n + 1), str(len(members)), models[n] or "none") for n, members in enumerate(found.groups)
        ]
        if rows:
            print_table([("Group", "Photos", "Model"), *rows], ">><")
        say(f"{sum(map(len, found.groups))} grouped, {len(found.ungrouped)} ungrouped")
    if found.groups or set(found.ungrouped).difference(found.failures):
        note(f"Page: {output / GROUPS_PAGE}")
    status = 1 if found.failures else 0
    for index, model in found.models.items() if audit else ():
        # Named after the model, so that the results of an earlier grouping stay apart.
        folder = output / f"{model.stem}-audit-{file_sha256(model)[:8]}"
        with redirect_stdout(sys.stderr if common.json else sys.stdout):
            status |= localize(
                found.groups[index], camera=model, output=folder, overwrite=overwrite, workers=workers
            )
    return status
