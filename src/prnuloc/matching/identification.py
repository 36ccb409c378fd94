"""Did this camera take this photo, and how does the photo lie on its sensor?"""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, get_args, overload

from prnuloc.arguments import checks_arguments
from prnuloc.camera.model import CameraModel, as_model
from prnuloc.enrolment.own_share import without_own_share
from prnuloc.errors import ModelError, PhotoError, SettingsError
from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.correlation import (
    FALSE_MATCHES,
    SMALLEST_SIDE,
    log_p_value,
    threshold,
)
from prnuloc.geometry.hints import NO_HINTS, Hints
from prnuloc.geometry.search import Placement, Subject
from prnuloc.geometry.wording import dimensions
from prnuloc.imaging.orientation import TURNS
from prnuloc.imaging.photo import Photo, PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.matching.copies import exif_flags, find_echo, refuse_copy, refuse_reference
from prnuloc.noise.residual import Analysis, analyse
from prnuloc.progress import Progress, silent
from prnuloc.settings import NoiseSettings, Search

CameraSource = CameraModel | str | os.PathLike[str]

_SUGGESTIVE = math.log(0.001)
"""Without a match, a less simple alignment is reported only at a p-value below this."""
_SHARED = (
    "The PCE is high, but partly through block patterns that cameras share, "
    "or scene detail in the references; the rest is not significant."
)
_SCENE = (
    "One alignment fits the reference {} and no other, as it would if both show the same surface. "
    "It was not counted."
)


@dataclass(frozen=True, kw_only=True)
class Match:
    """The outcome of comparing one photo with one camera."""

    camera: str
    """The model's name."""
    camera_sha256: str
    matched: bool
    """Whether `pce` reaches `threshold`, with a `p_value` of at most 1e-5. No match excludes nothing."""
    pce: float
    """Peak-to-correlation energy under `alignment`."""
    threshold: float
    """60 for one alignment of one camera, and more the more were tried."""
    p_value: float
    """Bounds the chance of such a PCE from an unrelated sensor, over all alignments and cameras searched."""
    alignment: Alignment
    """The one found. Without a match it is only the best of the simplest kind that was tried."""
    searched: tuple[str, ...]
    """The kinds of alignment that were tried, in order."""
    flags: dict[str, str]
    """Cautions by name, each with its explanation."""
    hints: Hints = field(default=NO_HINTS, compare=False, repr=False)
    """What the examiner gave the search."""

    def to_dict(self) -> dict[str, Any]:
        """In types that JSON can hold."""
        return {name: value for name, value in vars(self).items() if name != "hints"} | {
            "alignment": self.alignment.to_dict() if self.matched else {"description": "none found"},
            "searched": list(self.searched),
            "flags": dict(self.flags),
        }


@overload
def identify(  # type: ignore[overload-overlap]
    photo: PhotoSource,
    camera: CameraSource,
    *,
    search: Search = ...,
    hints: Hints = ...,
    progress: Progress = ...,
) -> Match: ...
@overload
def identify(
    photo: PhotoSource,
    camera: Iterable[CameraSource],
    *,
    search: Search = ...,
    hints: Hints = ...,
    progress: Progress = ...,
) -> list[Match]: ...
@checks_arguments("photo", "camera")
def identify(
    photo: PhotoSource,
    camera: CameraSource | Iterable[CameraSource],
    *,
    search: Search = "auto",
    hints: Hints = NO_HINTS,
    progress: Progress = silent,
) -> Match | list[Match]:
    """Test whether a camera took a photo, undoing what was done to its geometry.

    Parameters
    ----------
    photo : a path or an array
    camera : a model or its path; or several, for a list of matches with the likeliest first.
        Models given by path are loaded one at a time.
    search : ``"none"`` tries the photo only as stored. ``"quick"`` adds borders and the 8 orientations, each
        with a crop or a resize. ``"auto"`` adds straightening, zoom, small warps, and crop with resize;
        among several cameras, only if none matches without. ``"full"`` tries harder.
    hints : where to start, and what to leave out
    progress : called during long searches

    Raises
    ------
    PhotoError
        If the photo is unreadable, is a copy of a reference, or has a size that the search cannot explain.
    """
    single = isinstance(camera, CameraModel | str | os.PathLike) or not isinstance(camera, Iterable)
    cameras: list[Any] = [camera] if single else list(camera)  # type: ignore[arg-type]
    if not cameras:
        raise ModelError("no camera given")
    questioned = read_photo(photo)

    @cache
    def subject(settings: NoiseSettings) -> Subject:
        return Subject(analyse(questioned.pixels, settings), hints)

    def compare(source: CameraSource, slow: bool) -> Match:
        model = without_own_share(questioned, as_model(source))
        if not _can_search(questioned, model, search, hints):
            return _unsearched(questioned, model, search)
        return _search(questioned, subject(model.noise), model, search, progress, len(cameras), slow=slow)

    quick_first = search == "auto" and len(cameras) > 1
    matches = [compare(source, not quick_first) for source in cameras]
    for index in sorted(range(len(cameras)), key=lambda index: matches[index].p_value) if quick_first else ():
        if not any(match.matched for match in matches):
            matches[index] = compare(cameras[index], True)
    matches.sort(key=lambda match: (not match.searched, not match.matched, match.p_value, -match.pce))
    return _searched(questioned, matches[0]) if single else [_searched(questioned, matches[0]), *matches[1:]]


def check_photo(
    photo: Photo, camera: CameraModel, *, search: Search = "auto", hints: Hints = NO_HINTS
) -> None:
    """Raise the `PhotoError` that needs no residual: for a reference's pixels, or for an impossible size."""
    if not _can_search(photo, camera, search, hints):
        _searched(photo, _unsearched(photo, camera, search))


def match_analysis(
    photo: Photo,
    analysis: Analysis,
    camera: CameraModel,
    *,
    search: Search = "auto",
    hints: Hints = NO_HINTS,
    progress: Progress = silent,
) -> Match:
    """`identify` for one camera, from an analysis that was made with the camera's noise settings."""
    check_photo(photo, camera, search=search, hints=hints)
    return _searched(photo, _search(photo, Subject(analysis, hints), camera, search, progress, 1))


def _can_search(photo: Photo, camera: CameraModel, search: Search, hints: Hints) -> bool:
    if search not in get_args(Search):
        raise SettingsError(f"search is one of {', '.join(get_args(Search))}, not {search!r}")
    hints.check(photo.shape, photo.name)
    refuse_reference(photo, camera)
    fits = search != "none" or hints.places_photo or photo.shape == camera.shape
    return fits and min(photo.shape) >= SMALLEST_SIDE


def _searched(photo: Photo, match: Match) -> Match:
    if not match.searched:
        raise PhotoError(f"{photo.name}: {match.flags['size']}")
    return match


def _search(
    photo: Photo,
    subject: Subject,
    camera: CameraModel,
    search: Search,
    progress: Progress,
    cameras: int,
    *,
    slow: bool = True,
) -> Match:
    """Run the stages until one matches. Each gets an equal share of the error rate, however many were run."""
    planned = subject.plan(camera.shape, search)
    if not (stages := [stage for stage in planned if slow or not stage.slow]):
        return _unsearched(photo, camera, search)

    def log_p(one: Placement) -> float:
        return log_p_value(one.score, one.trials * one.freedom * len(planned) * cameras)

    def significant(one: Placement) -> bool:
        return log_p(one) <= math.log(FALSE_MATCHES)

    def high(one: Placement) -> bool:
        return one.pce >= threshold(one.trials * cameras)

    found: list[Placement] = []
    searched, matched, flags = [], False, exif_flags(photo, camera)
    for stage, placement in subject.placements(camera.fingerprint, stages, progress):
        searched.append(stage.name)
        if placement is None:
            continue
        if significant(placement):
            placement = subject.settle(camera.fingerprint, placement)
        matched = significant(placement) and high(placement)
        if matched and (echo := find_echo(subject.analysis.residual, placement.alignment, camera)):
            refuse_copy(photo, echo, camera)
            if placement.trials > len(TURNS) and echo.stands_alone:
                flags["shared-scene"] = _SCENE.format(echo.name)
                matched, placement = False, replace(placement, pce=0.0, score=0.0)
        found.append(placement)
        if matched:
            break
    best = found[-1] if matched else min(found, key=log_p)
    if log_p(best) > _SUGGESTIVE:
        best = found[0]
    if matched:
        flags |= dict(_cautions(best.alignment, subject.hints))
    elif high(best):
        flags["shared-artefacts"] = _SHARED
    return Match(
        camera=camera.name,
        camera_sha256=camera.sha256,
        matched=matched,
        pce=best.pce,
        threshold=threshold(best.trials * cameras),
        p_value=max(math.exp(log_p(best)), 1e-300),
        alignment=best.alignment,
        searched=tuple(dict.fromkeys(searched)),
        flags=flags,
        hints=subject.hints,
    )


def _cautions(alignment: Alignment, hints: Hints) -> Iterator[tuple[str, str]]:
    if alignment.lens:
        yield "lens-correction", "The whole frame was bent, as by a lens correction, and that was undone."
    if alignment.layers:
        yield (
            "merged-frames",
            "Parts of the photo hold the pattern a few pixels away, as when a phone merges frames. "
            "A clone from so near would look the same.",
        )
    if hints.leave_out is not None:
        yield "left-out", f"The examiner left out {hints.leave_out.mean():.1%} of the photo."


def _unsearched(photo: Photo, camera: CameraModel, search: Search) -> Match:
    return Match(
        camera=camera.name,
        camera_sha256=camera.sha256,
        matched=False,
        pce=0.0,
        threshold=threshold(1),
        p_value=1.0,
        alignment=Alignment.of_box(photo.shape, camera.shape),
        searched=(),
        flags={"size": _size_problem(photo, camera, search)},
    )


def _size_problem(photo: Photo, camera: CameraModel, search: Search) -> str:
    if min(photo.shape) < SMALLEST_SIDE:
        cause = f"a photo needs at least {SMALLEST_SIDE} px a side"
    elif search == "auto":
        cause = "another camera matched without the long search that this needs"
    else:
        cause = f"search {search!r} does not cover that here; use search 'auto'"
    return (
        f"the photo is {dimensions(photo.shape)} and {camera.name} takes {dimensions(camera.shape)}; {cause}"
    )
