"""Searching for the alignment under which a photo holds a camera's pattern."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np

from prnuloc.decision import Shape
from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.correlation import (
    correlate,
    correlate_each,
    emphasise,
    levelled_residual,
    smoothness,
    weighted_residual,
)
from prnuloc.geometry.families import GENERAL, SMOOTH
from prnuloc.geometry.hints import NO_HINTS, Hints
from prnuloc.geometry.resampling import corners, lattice, scaling, transform, warp
from prnuloc.geometry.settling import refine, settle
from prnuloc.geometry.shifts import Peak, Step
from prnuloc.geometry.stages import Stage, nearby_stages, plan_stages, turn_stages
from prnuloc.geometry.window import filled_corners, find_window
from prnuloc.noise.residual import Analysis
from prnuloc.progress import Progress, silent
from prnuloc.settings import Search

_PROMISING = math.log(0.01)
"""The p-value, within its own step, from which a peak is refined."""


@dataclass(frozen=True)
class Placement:
    """An alignment, and how well the whole photo agrees with it."""

    alignment: Alignment
    pce: float
    score: float
    trials: float
    """How many alignments its stage holds."""
    freedom: float = 1.0
    """Among how many more refining it could choose."""
    error: float | None = None
    """Pixels by which it may be off, if it has yet to be refined."""


@dataclass(frozen=True, eq=False)
class _View:
    """The picture inside a photo, cut out and straightened."""

    name: str
    """What the names of its stages end in."""
    matrix: np.ndarray
    """From the photo's points to the view's."""
    shape: Shape


class Subject:
    """A questioned photo as the searches see it, whatever the camera."""

    def __init__(self, analysis: Analysis, hints: Hints = NO_HINTS) -> None:
        self.analysis, self.hints = analysis, hints
        self.shape: Shape = analysis.grey.shape[0], analysis.grey.shape[1]
        self._window = None if hints.places_photo else find_window(analysis.grey)
        self._border = None
        outline = (
            hints.corners
            if self._window is None
            else corners(self._window) - [[0, 0], [1, 0], [1, 1], [0, 1]]
        )
        if outline is not None:
            border = cv2.fillConvexPoly(np.ones(self.shape, np.uint8), outline.round().astype(np.int32), (0,))
            self._border = border.view(bool)
        self._ignored = _union(self._border, hints.leave_out)
        self.weighted = self._blank(weighted_residual(analysis))

    @cached_property
    def levelled(self) -> np.ndarray:
        """The `levelled_residual`, and 0 where the photo is ignored."""
        return self._blank(levelled_residual(self.analysis))

    def plan(self, frame: Shape, search: Search) -> list[Stage]:
        """The stages, whose steps take and give alignments of the whole photo."""
        stages = turn_stages(self.shape, frame)[: 1 if search == "none" else None]
        if self.hints.places_photo:
            view = _View(", from the given start", *self.hints.straightened(frame))
        elif self._window and search != "none":
            left, top, right, bottom = self._window
            view = _View(", inside a border", scaling(1, (-left, -top)), (bottom - top, right - left))
        elif search == "none":
            return stages if self.shape == frame else []
        else:
            return stages + plan_stages(self.shape, frame, search)
        within = plan_stages(view.shape, frame, search, turns=True)
        if self.hints.places_photo and search not in ("auto", "full"):  # Nothing given by hand is exact.
            within += [replace(stage, slow=False) for stage in nearby_stages(view.shape, frame)]
        # A bar may have been drawn over a photo of the frame's size, which then keeps its centre.
        over = nearby_stages(self.shape, frame) if stages and self._window and search != "quick" else []
        seen = [
            Stage(stage.name + view.name, [partial(_through, view, step) for step in stage.steps], stage.slow)
            for stage in within
        ]
        return stages + [s for s in seen if not s.slow] + over + [s for s in seen if s.slow]

    def placements(
        self, fingerprint: np.ndarray, stages: list[Stage], progress: Progress = silent
    ) -> Iterator[tuple[Stage, Placement | None]]:
        """Run the stages. Each gives its promising alignments, as found and then refined, and then None."""
        done, total = 0, sum(len(stage.steps) for stage in stages)
        for stage in stages:
            if stage.turns:
                turned = (Alignment.of_box(self.shape, fingerprint.shape, None, code) for code in stage.turns)
                tried = [self._place(fingerprint, alignment, len(stage.turns)) for alignment in turned]
                yield stage, max(tried, key=lambda one: one.pce)
            for step in stage.steps:
                if stage.slow:
                    progress(f"Searching: {stage.name}", done, total)
                peaks = sorted(step(self.levelled, fingerprint), key=lambda peak: (peak.log_p, -peak.score))
                for rank, peak in enumerate(peaks[:2]):
                    if peak.log_p < _PROMISING or (stage is stages[0] and not rank):
                        found = self._place(fingerprint, peak.alignment, peak.trials * len(stage.steps))
                        rough = peak.error or peak.alignment.warped
                        yield stage, replace(found, error=peak.error) if rough else found
                    if peak.log_p < _PROMISING and not peak.alignment.field:
                        yield stage, self._refined(fingerprint, found, peak.error)
                done += 1
            yield stage, None

    def settle(self, fingerprint: np.ndarray, found: Placement, *, layers: bool = True) -> Placement:
        """Undo all that remains of a placement that is significant. Its score cannot gain by that."""
        alignment, pce, score = found.alignment, found.pce, found.score
        if found.error is not None and not alignment.field:
            alignment = refine(self.levelled, fingerprint, alignment, found.error)
        if (alignment := settle(self.levelled, fingerprint, alignment, layers=layers)) != found.alignment:
            pce, settled = self._weigh(alignment, fingerprint)
            score = min(score, settled)
        window, ignored = self._window, self._ignored
        if window and self._border_holds_pattern(alignment.project(fingerprint)):
            window, ignored = None, self.hints.leave_out
        if (
            window
            and alignment.warped
            and (window[2] - window[0]) * (window[3] - window[1]) > 0.95 * self.weighted.size
        ):
            window = None  # A sliver of filled corners.
        if alignment.warped and (filled := filled_corners(self.analysis.grey)).any():
            ignored = _union(ignored, filled)
        return replace(
            found,
            alignment=replace(alignment, window=window, ignored=ignored),
            pce=pce,
            score=score,
            error=None,
        )

    def _place(self, fingerprint: np.ndarray, alignment: Alignment, trials: float) -> Placement:
        if _is_only_turned(alignment):
            return Placement(alignment, *correlate(self.weighted, alignment.project(fingerprint)), trials)
        return Placement(alignment, *self._weigh(alignment, fingerprint), trials)

    def _weigh(self, alignment: Alignment, fingerprint: np.ndarray) -> tuple[float, float]:
        """The PCE, and at most twice the score that is left when edges are weighted down.

        A fingerprint keeps traces of its references' scenes, and a search can align those with another
        camera's photo of the same place. That evidence lies on edges; a sensor's pattern does not.
        """
        projected = alignment.project(fingerprint)
        planes = self.weighted, self.levelled, self._plain_parts
        weighted, levelled, plain = correlate_each(planes, emphasise(projected, alignment.scale))
        pce = correlate(self.weighted, projected).pce if _is_only_turned(alignment) else weighted.pce
        return pce, min(levelled.score, 2 * plain.score)

    @cached_property
    def _plain_parts(self) -> np.ndarray:
        return self.levelled * smoothness(self.analysis.grey)

    def _refined(self, fingerprint: np.ndarray, rough: Placement, error: float) -> Placement:
        """Each parameter is charged for every half pixel within the distance that the photo moved."""
        alignment = refine(self.levelled, fingerprint, rough.alignment, error)
        points = corners(self._window or (0, 0, self.shape[1], self.shape[0]))
        points = np.vstack([points, (points + points.mean(0)) / 2])
        moved = np.abs(alignment.to_sensor(points) - rough.alignment.to_sensor(points)).max()
        general = alignment.lens or any(alignment.homography[6:])
        freedom = (3 + 4 * moved * min(alignment.scale, 1)) ** (GENERAL.size if general else 4)
        return replace(self._place(fingerprint, alignment, rough.trials), freedom=float(freedom))

    def _border_holds_pattern(self, projected: np.ndarray) -> bool:
        """Then it was only a blank stripe across the picture."""
        return correlate(levelled_residual(self.analysis) * self._border, emphasise(projected)).score > 5

    def _blank(self, plane: np.ndarray) -> np.ndarray:
        if self._ignored is not None:
            plane[self._ignored] = 0
        return plane


def _union(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    return second if first is None else first if second is None else first | second


def _is_only_turned(alignment: Alignment) -> bool:
    return not alignment.resized and alignment.box == (0, 0, alignment.frame[1], alignment.frame[0])


def _through(view: _View, step: Step, levelled: np.ndarray, fingerprint: np.ndarray) -> list[Peak]:
    """Run a step on a view, and express its peaks for the whole photo."""
    back = np.linalg.inv(view.matrix)
    seen = warp(levelled, partial(transform, back), view.shape)
    zoom = 1 / Alignment.of_matrix(levelled.shape, view.shape, view.matrix).scale

    def for_photo(found: Alignment) -> Alignment:
        stiff = found.through(view.matrix, levelled.shape)
        if not found.field:
            return stiff
        points = lattice(found.shape)
        return SMOOTH.fit(stiff, transform(back, points), found.to_sensor(points), np.ones(len(points)))

    return [
        replace(peak, alignment=for_photo(peak.alignment), error=peak.error / zoom)
        for peak in step(seen, fingerprint)
    ]
