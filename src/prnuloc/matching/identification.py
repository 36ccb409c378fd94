"""Did this camera take this photo, and how does the photo lie on its sensor?"""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, get_args, overload

import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.camera.model import CameraModel, as_model
from prnuloc.enrolment.own_share import without_own_share
from prnuloc.errors import ModelError, PhotoError, SettingsError
from prnuloc.geometry.alignment import Alignment, dimensions
from prnuloc.geometry.correlation import (
    FALSE_MATCHES,
    SMALLEST_SIDE,
    log_p_value,
    threshold,
    weighted_residual,
)
from prnuloc.geometry.search import LARGEST_SCALE, Placement, Stage, fits, quick_stages, slow_stages, unbend
from prnuloc.imaging.photo import Photo, PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.matching.copies import exif_flags, refuse_copy, refuse_reference, score_without_scene
from prnuloc.noise.residual import Analysis, analyse
from prnuloc.settings import NoiseSettings, Search

CameraSource = CameraModel | str | os.PathLike[str]

_SUGGESTIVE = math.log(0.001)
"""Without a match, a less simple alignment is reported only at a p-value below this."""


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

    def to_dict(self) -> dict[str, Any]:
        """In types that JSON can hold."""
        return vars(self) | {
            "alignment": self.alignment.to_dict() if self.matched else {"description": "none found"},
            "searched": list(self.searched),
            "flags": dict(self.flags),
        }


@overload
def identify(photo: PhotoSource, camera: CameraSource, *, search: Search = "auto") -> Match: ...  # type: ignore[overload-overlap]
@overload
def identify(
    photo: PhotoSource, camera: Iterable[CameraSource], *, search: Search = "auto"
) -> list[Match]: ...
@checks_arguments("photo", "camera")
def identify(
    photo: PhotoSource, camera: CameraSource | Iterable[CameraSource], *, search: Search = "auto"
) -> Match | list[Match]:
    """Test whether a camera took a photo, undoing rotation, mirroring, cropping and resizing.

    Parameters
    ----------
    photo : a path or an array
    camera : a model or its path; or several, for a list of matches with the likeliest first.
        Models given by path are loaded one at a time.
    search : ``"none"`` tries the photo only as stored. ``"quick"`` adds the 8 orientations, each with any
        crop or a resize of the whole frame. ``"full"`` adds crop and resize together, which takes seconds.
        ``"auto"`` is ``"full"`` for one camera and a photo of another size, and otherwise ``"quick"``.

    Raises
    ------
    PhotoError
        If the photo is unreadable, is a copy of a reference, or has a size that no camera can explain.
    """
    single = isinstance(camera, CameraModel | str | os.PathLike) or not isinstance(camera, Iterable)
    cameras: list[Any] = [camera] if single else list(camera)  # type: ignore[arg-type]
    if not cameras:
        raise ModelError("no camera given")
    questioned = read_photo(photo)

    @cache
    def residuals(settings: NoiseSettings) -> tuple[np.ndarray, np.ndarray]:
        analysis = analyse(questioned.pixels, settings)
        return analysis.residual, weighted_residual(analysis)

    def compare(source: CameraSource) -> Match:
        model = without_own_share(questioned, as_model(source))
        stages = _plan(questioned, model, search, len(cameras))
        if not stages:
            return _unsearched(questioned, model, search)
        return _search(questioned, *residuals(model.noise), model, stages, len(cameras))

    matches = sorted(map(compare, cameras), key=lambda m: (not m.searched, not m.matched, m.p_value, -m.pce))
    if not matches[0].searched:
        raise PhotoError(f"{questioned.name}: {matches[0].flags['size']}")
    return matches[0] if single else matches


def check_photo(photo: Photo, camera: CameraModel, *, search: Search = "auto") -> None:
    """Raise the `PhotoError` that needs no residual: for a reference's pixels, or for an impossible size."""
    if not _plan(photo, camera, search, 1):
        raise PhotoError(f"{photo.name}: {_size_problem(photo, camera, search)}")


def match_analysis(
    photo: Photo, analysis: Analysis, camera: CameraModel, *, search: Search = "auto"
) -> Match:
    """`identify` for one camera, from an analysis that was made with the camera's noise settings."""
    check_photo(photo, camera, search=search)
    stages = _plan(photo, camera, search, 1)
    return _search(photo, analysis.residual, weighted_residual(analysis), camera, stages, 1)


def _plan(photo: Photo, camera: CameraModel, search: Search, cameras: int) -> list[Stage]:
    if search not in get_args(Search):
        raise SettingsError(f"search is one of {', '.join(get_args(Search))}, not {search!r}")
    refuse_reference(photo, camera)
    if min(photo.shape) < SMALLEST_SIDE:
        return []
    stages = quick_stages(photo.shape, camera.shape, thorough=search == "full")
    if search == "none":
        return stages[:1] if photo.shape == camera.shape else []
    if search == "full" or (
        search == "auto" and cameras == 1 and sorted(photo.shape) != sorted(camera.shape)
    ):
        stages += slow_stages(photo.shape, camera.shape, thorough=search == "full")
    return stages


def _search(
    photo: Photo,
    residual: np.ndarray,
    weighted: np.ndarray,
    camera: CameraModel,
    stages: list[Stage],
    cameras: int,
) -> Match:
    """Run the stages until one matches. Each gets an equal share of the error rate, however many were run."""

    def log_p(stage: Stage, finding: Placement) -> float:
        return log_p_value(finding.score, stage.trials * len(stages) * cameras)

    flags = exif_flags(photo, camera)
    found: list[tuple[Stage, Placement]] = []
    for stage, finding in ((s, f) for s in stages for f in s.run(weighted, camera.fingerprint)):
        if stage is stages[0]:
            finding = unbend(residual, weighted, camera.fingerprint, finding)
        if high := finding.pce >= threshold(stage.trials * cameras):
            alignment = finding.alignment
            refuse_copy(photo, residual, alignment, camera)
            if alignment.cropped or alignment.resized:
                limit = score_without_scene(photo, weighted, alignment.project(camera.fingerprint))
                finding = replace(finding, score=min(finding.score, limit))
        found.append((stage, finding))
        if matched := high and log_p(stage, finding) <= math.log(FALSE_MATCHES):
            break
    else:
        stage, finding = min(found, key=lambda pair: log_p(*pair))
        if log_p(stage, finding) > _SUGGESTIVE:
            stage, finding = max(
                (pair for pair in found if pair[0] is stages[0]), key=lambda pair: pair[1].pce
            )
    if not matched and finding.pce >= threshold(stage.trials * cameras):
        flags["shared-artefacts"] = (
            "The PCE is high, but partly through block patterns that cameras share, "
            "or scene detail in the references; the rest is not significant."
        )
    if matched and finding.alignment.bend:
        flags["lens-correction"] = "The whole frame was bent, as by a lens correction, and that was undone."
    return Match(
        camera=camera.name,
        camera_sha256=camera.sha256,
        matched=matched,
        pce=finding.pce,
        threshold=threshold(stage.trials * cameras),
        p_value=max(math.exp(log_p(stage, finding)), 1e-300),
        alignment=finding.alignment,
        searched=tuple(dict.fromkeys(stage.name for stage, _ in found)),
        flags=flags,
    )


def _unsearched(photo: Photo, camera: CameraModel, search: Search) -> Match:
    return Match(
        camera=camera.name,
        camera_sha256=camera.sha256,
        matched=False,
        pce=0.0,
        threshold=threshold(1),
        p_value=1.0,
        alignment=Alignment(
            shape=photo.shape, frame=camera.shape, box=(0, 0, camera.shape[1], camera.shape[0])
        ),
        searched=(),
        flags={"size": _size_problem(photo, camera, search)},
    )


def _size_problem(photo: Photo, camera: CameraModel, search: Search) -> str:
    if min(photo.shape) < SMALLEST_SIDE:
        cause = f"a photo needs at least {SMALLEST_SIDE} px a side"
    elif not fits(photo.shape, camera.shape):
        cause = f"no crop or enlargement up to {LARGEST_SCALE:g}x explains that"
    else:
        cause = f"search {search!r} does not cover that here; use search 'full'"
    return (
        f"the photo is {dimensions(photo.shape)} and {camera.name} takes {dimensions(camera.shape)}; {cause}"
    )
