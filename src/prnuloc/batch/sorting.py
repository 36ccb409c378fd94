"""`prnuloc.group`: from an unsorted collection to groups of one sensor, and a folder that lists them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from prnuloc.arguments import checks_arguments
from prnuloc.batch.group_models import GroupModels, Order
from prnuloc.batch.output import holding
from prnuloc.batch.sketching import Facts, SketchStore
from prnuloc.batch.workers import Workers
from prnuloc.errors import SettingsError
from prnuloc.files import (
    FilePath,
    as_path,
    as_paths,
    printable,
    read_if_there,
    refuse_existing,
    refuse_inputs,
    write_atomically,
    writing,
)
from prnuloc.grouping.merging import form_groups
from prnuloc.grouping.sketch import Sketch
from prnuloc.imaging.discovery import Paths, find_photos
from prnuloc.progress import Progress, silent
from prnuloc.report.groups import GROUPS_PAGE, GROUPS_TABLE, PAGE_START, Placed, groups_page, groups_table
from prnuloc.settings import FEWEST_REFERENCES

_WORK = ".sketches"
"""The subfolder of the output that lets a run resume. Being hidden, it is never searched for photos."""
_MOST_REFERENCES = 50
"""More would hardly improve a fingerprint."""


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """What `group` found. Every photo is either in one of the `groups` or `ungrouped`."""

    groups: list[list[Path]]
    """The photos of each sensor, largest group first."""
    ungrouped: list[Path]
    failures: dict[Path, str] = field(repr=False)
    """For each file that could not be read, or model that could not be made, a line that says why."""
    models: dict[int, Path] = field(default_factory=dict, repr=False)
    """The camera models that are in the output folder, by their group's index."""


@checks_arguments("paths")
def group(
    paths: Paths,
    output: FilePath | None = None,
    *,
    min_photos: int = FEWEST_REFERENCES,
    workers: Workers = Workers(),
    overwrite: bool = False,
    progress: Progress = silent,
) -> Grouping:
    """Sort photos by the sensor that took them, from their noise alone.

    Photos may be turned or mirrored. One that cannot be placed stays ungrouped, which excludes nothing.

    Parameters
    ----------
    paths : files or folders
    output : a folder for ``groups.csv``, ``groups.html`` and the models. A rerun does only what is left.
    min_photos : the different photos of one size from which a group gets a model
    workers : a Dask cluster to run on
    overwrite : whether another grouping in `output` may be replaced
    progress : called with a stage's name, the steps done and the steps in all
    """
    if min_photos < 2:
        raise SettingsError(f"min_photos takes a whole number from 2, not {min_photos}")
    if not workers.is_local:
        workers.checked_address()
    photos = find_photos(as_paths(paths, "paths"))
    with ExitStack() as stack:
        if output is None:
            work = Path(stack.enter_context(TemporaryDirectory(prefix="prnuloc-")))
        else:
            work = (output := as_path(output, "output")) / _WORK
            refuse_inputs([output / GROUPS_TABLE, output / GROUPS_PAGE, *output.glob("*.prnu")], photos)
            stack.enter_context(holding(output, progress))
        store = SketchStore(work)
        facts, failures = store.fill(photos, workers, progress)
        groups, rest = _place(facts, store, progress)
        rest += [
            Placed(photo=photo, note=line.removeprefix(f"{printable(photo)}: "))
            for photo, line in failures.items()
        ]
        grouping = Grouping(
            groups=[[placed.photo for placed in members] for members in groups],
            ungrouped=[placed.photo for placed in rest],
            failures=failures,
        )
        if output is None or not facts:
            return grouping
        orders = [_order(number, members, facts, min_photos) for number, members in enumerate(groups, 1)]
        models = GroupModels(output, work, [order for order in orders if order])
        _clear_the_way(
            output, models, None if models.left else groups_table(groups, rest, models.made), overwrite
        )
        failures |= models.enrol(workers, progress)
        page = groups_page(groups, rest, models.made, lambda photo: store.thumbnail(facts[photo]), min_photos)
        for name, content in ((GROUPS_PAGE, page), (GROUPS_TABLE, groups_table(groups, rest, models.made))):
            with write_atomically(output / name, overwrite=True) as file:
                file.write(content)
        return replace(
            grouping, models={n - 1: output / made.file for n, made in models.made.items() if made.file}
        )


def _place(
    facts: dict[Path, Facts], store: SketchStore, progress: Progress
) -> tuple[list[list[Placed]], list[Placed]]:
    """The groups and the other photos, each in the order given. Photos with the same pixels count as one."""
    originals = {one.pixel_sha256: photo for photo, one in reversed(facts.items())}
    # In the order of their hashes, so that neither names nor the order given can change the outcome.
    usable = [facts[photo] for _, photo in sorted(originals.items()) if not facts[photo].unusable]

    def sketches() -> Iterator[tuple[int, Sketch]]:
        for number, one in enumerate(usable):
            progress("Comparing", number, len(usable))
            yield number, store.sketch(one)

    found = [each for each in form_groups(sketches(), len(usable)) if len(each) > 1]
    progress("Comparing", len(usable), len(usable))
    places = {
        usable[number].pixel_sha256: (index, score)
        for index, each in enumerate(found)
        for number, score in each.scores.items()
    }
    lists: list[list[Placed]] = [[] for _ in range(len(found) + 1)]
    for photo, one in facts.items():
        index, score = places.get(one.pixel_sha256, (-1, None))
        original = originals[one.pixel_sha256]
        placed = Placed(
            photo=photo,
            score=score,
            note=one.unusable or ("" if photo == original else f"the same pixels as {printable(original)}"),
            **{key: getattr(one, key) for key in ("file_sha256", "width", "height", "device")},
        )
        lists[index].append(placed)
    return sorted(lists[:-1], key=len, reverse=True), lists[-1]


def _order(number: int, members: list[Placed], facts: dict[Path, Facts], least: int) -> Order | None:
    """What to enrol a group from, if it is large enough: the surest photos of its commonest size."""
    sizes = {one.photo: tuple(sorted((one.width, one.height))) for one in members if not one.note}
    size = max(counts := Counter(sizes.values()), key=lambda size: (counts[size], size))
    surest = sorted(
        (one for one in members if sizes.get(one.photo) == size), key=lambda one: -(one.score or 0)
    )
    chosen = {one.photo for one in surest[:_MOST_REFERENCES]}
    references = {one.photo: facts[one.photo].file_sha256 for one in members if one.photo in chosen}
    return Order(number, references) if counts[size] >= least else None


def _clear_the_way(output: Path, models: GroupModels, table: bytes | None, overwrite: bool) -> None:
    """Refuse or remove what another grouping left. `table` is this one's, if no work is left to do.

    The table is written last, so that it never stands beside the models of another grouping.
    """
    replaceable = {
        output / GROUPS_TABLE: read_if_there(output / GROUPS_TABLE) == table,
        output / GROUPS_PAGE: (read_if_there(output / GROUPS_PAGE) or b"").startswith(PAGE_START),
        **dict.fromkeys(models.outdated, False),
    }
    for path, nothing_lost in replaceable.items():
        refuse_existing(path, overwrite=overwrite or nothing_lost)
    with writing(output):
        for path in replaceable:
            path.unlink(missing_ok=True)
