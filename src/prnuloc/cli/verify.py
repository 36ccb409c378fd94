"""The command that checks a folder of results."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from prnuloc.cli.options import Common
from prnuloc.cli.terminal import print_json, progress_bars, say


def verify(
    folder: Path,
    /,
    *,
    digest: str | None = None,
    rerun: bool = False,
    photos: Annotated[tuple[Path, ...], Parameter(consume_multiple=True)] = (),
    camera: Annotated[tuple[Path, ...], Parameter(name=("--camera", "-c"), consume_multiple=True)] = (),
    common: Common = Common(),
) -> int:
    """Check that every result in a folder is as it was written. Nothing is changed.

    Parameters
    ----------
    folder
        The output folder of localize or identify, or one result's folder.
    digest
        The digest that the last run printed. Without it, an edit that also updates the checksums passes.
    rerun
        Also examine each photo again, and compare.
    photos
        For --rerun: the photos, or folders of them, if they are not where the records say.
    camera
        For --rerun: the camera models, or folders of them, if they are not where the records say.
    """
    from prnuloc.batch import verification

    with progress_bars() as progress:
        found = verification.verify(
            folder, digest=digest, rerun=rerun, photos=photos, cameras=camera, progress=progress
        )
    if common.json:
        print_json({"ok": found.ok, **asdict(found)})
        return 0 if found.ok else 1
    for line in (*found.problems, *(f"Note: {note}" for note in found.notes)):
        say(line)
    results = f"{found.results} result{'s' * (found.results != 1)}"
    if found.ok:
        say(f"Verified: {results}, as written" + ", and the same when examined again" * rerun)
    else:
        say(f"Not verified: {len(found.problems)} problem{'s' * (len(found.problems) > 1)} in {results}")
    if found.digest:
        advice = " (compare it with the one that was noted)" if digest is None else ""
        say(f"Digest: {found.digest}{advice}")
    return 0 if found.ok else 1
