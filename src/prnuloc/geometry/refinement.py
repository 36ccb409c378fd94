"""From an alignment that holds roughly, or in part of the photo, to one that holds all over it.

The fit leans on the tiles in which the pattern shows, and grows outward from them. Pasted areas and areas
that are still out of step have no say in it.
"""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.correlation import emphasise
from prnuloc.geometry.families import BOX, GENERAL, SIMPLER, SMOOTH, Family
from prnuloc.geometry.tiles import Surfaces

EVEN = 0.8
"""The `Fit.coverage` above which no large part is out of step."""
_HOLDS = 6.0
"""The standard score at which the best neighbourhood of tiles is large enough."""
_CLEAR = 4.2
"""The standard score from which the best of some hundred trials is seldom chance."""
_NEGLIGIBLE = 0.35
"""Pixels of photo or sensor, whichever are larger."""
_WORTH_IT = 25.0
"""Twice the log of the odds at which a more general family is believed."""
_MOST_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Fit:
    """An alignment, and the tiles of the photo under it."""

    levelled: np.ndarray
    fingerprint: np.ndarray
    alignment: Alignment
    surfaces: Surfaces

    @classmethod
    def of(
        cls,
        levelled: np.ndarray,
        fingerprint: np.ndarray,
        alignment: Alignment,
        side: int = 0,
        reach: int = 8,
    ) -> "Fit":
        """Measure tiles, by default of a side that suits the photo's size."""
        pattern = emphasise(alignment.project(fingerprint), alignment.scale)
        side = side or (32 if levelled.size < 5e5 else 48 if levelled.size < 4e6 else 80)
        return cls(levelled, fingerprint, alignment, Surfaces.measure(levelled, pattern, side, reach))

    def under(self, alignment: Alignment) -> "Fit":
        """The same photo under another alignment."""
        return self if alignment is self.alignment else Fit.of(self.levelled, self.fingerprint, alignment)

    @property
    def peaks(self) -> np.ndarray:
        """Each tile's correlation."""
        return self.surfaces.values[:, self.surfaces.reach, self.surfaces.reach].astype(np.float64)

    @property
    def score(self) -> float:
        """The standard score of the whole photo."""
        return float(self.peaks.sum() / math.sqrt(self.surfaces.variances.sum() + 1e-30))

    @property
    def coverage(self) -> float:
        """Roughly, the share of the photo's evidence in which the alignment holds."""
        grid = self.surfaces.grid
        zones = np.add.outer(np.arange(grid[0]) * 6 // grid[0] * 6, np.arange(grid[1]) * 6 // grid[1]).ravel()
        peaks, variances = (np.bincount(zones, values) for values in (self.peaks, self.surfaces.variances))
        energy = np.sum(np.square(peaks) / (variances + 1e-30) - 1.5 * (variances > 0))
        return max(self.score, 0) ** 2 / max(energy, 1)

    @property
    def shows_somewhere(self) -> bool:
        """Whether the photo, or some part of it, agrees better than a search would make it by chance."""
        return any(self.surfaces.pool(self.peaks, radius)[0].max() > 7 for radius in (2, 5, 12, 1000))

    def strengths(self, moves: np.ndarray | None = None) -> np.ndarray:
        """For each tile, its neighbourhood's correlation over its variance; 0 where that is not clear."""
        peaks = self.peaks if moves is None else self.surfaces.at(moves)
        for radius in (0, 1, 2, 3, 5, 8, 12):
            scores, deviations = self.surfaces.pool(peaks, radius)
            if scores.max() >= _HOLDS and np.median(scores[scores > 2.5]) >= 4.5:
                break
        return np.where(scores > 2.5, scores / deviations, 0)

    def could_improve(self, family: Family) -> bool:
        """A score test: whether the family would move the pattern noticeably, and gain beyond chance."""
        climb = _Climb(self, family)
        precision, gradient, holds = climb.newton()
        step = np.linalg.solve(precision, gradient)
        evidence = gradient @ step - (np.linalg.slogdet(precision)[1] if family.field else 2 * family.size)
        return bool(evidence > _WORTH_IT and self.noticeable(climb.basis @ step, holds))

    def outweighs(self, stiffer: "Fit") -> bool:
        """Whether a field earns its place. By chance each of its parameters adds 1 to the squared score."""
        return self.score**2 > 1.02 * stiffer.score**2 + SMOOTH.size

    def noticeable(self, moves: np.ndarray, strengths: np.ndarray) -> bool:
        """Whether shifting the tiles (N x 2) would weaken more than a speck of the pattern."""
        evidence = np.square(strengths) * self.surfaces.variances
        far = np.hypot(*moves.T) > _NEGLIGIBLE * max(self.alignment.scale, 1)
        return bool(evidence[far].sum() > 0.01 * evidence.sum())

    def information(self, strengths: np.ndarray) -> np.ndarray:
        """For each tile, how much the squared score falls for a miss of one pixel."""
        values = self.surfaces.values[:, :2]
        sharpness = np.square(np.diff(values)).mean() / (np.square(values).mean() + 1e-30)
        return np.square(strengths) * self.surfaces.variances * sharpness


class _Climb:
    """Maximises the sum of fixed surfaces over a family's parameters, in units of their expected spread."""

    def __init__(self, fit: Fit, family: Family) -> None:
        self._fit, self._surfaces = fit, fit.surfaces
        derivatives = family.derivatives(fit.alignment, fit.surfaces.centres)
        live = fit.surfaces.variances >= 0.1 * fit.surfaces.variances.mean()
        self._spreads = family.spreads(derivatives[live])
        self.basis = np.linalg.inv(fit.alignment.slope) @ derivatives * self._spreads
        self.position = np.zeros(family.size)
        # Only the field is drawn towards 0.
        self._drawn = np.where(np.arange(family.size) >= GENERAL.size, family.parameters(fit.alignment), 0)
        self._drawn /= self._spreads

    @property
    def moves(self) -> np.ndarray:
        return self.basis @ self.position

    def newton(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The curvature and the gradient of the log posterior, and the tiles' strengths."""
        moves, at = self.moves, self._surfaces.at
        strengths = self._fit.strengths(moves)
        slopes = np.stack([at(moves + step) - at(moves - step) for step in np.eye(2) / 2], -1)
        flat = self.basis.reshape(-1, len(self.position))
        precision = (flat.T * np.repeat(self._fit.information(strengths), 2)) @ flat + np.eye(flat.shape[1])
        gradient = (slopes * strengths[:, None]).ravel() @ flat - self._drawn - self.position
        return precision, gradient, strengths

    def ascend(self) -> np.ndarray:
        """Take a step of the best length in Newton's direction. Returns the curvature."""
        precision, gradient, strengths = self.newton()
        step = np.linalg.solve(precision, gradient)

        def posterior(position: np.ndarray) -> float:
            likelihood = strengths @ self._surfaces.at(self.basis @ position)
            return likelihood - np.square(self._drawn + position).sum() / 2

        self.position = max((self.position + length * step for length in (0, 0.4, 1, 2, 4)), key=posterior)
        return precision

    def leap(self, precision: np.ndarray, rng: np.random.Generator) -> None:
        """Try far steps in the directions that the tiles in step leave open; keep one that gains."""
        spread = np.linalg.inv(np.linalg.cholesky(precision))
        steps = rng.standard_normal((400, len(spread))) @ spread * np.geomspace(0.5, 12, 400)[:, None]
        self.choose(self.position + steps)

    def reach_out(self) -> None:
        """Bend towards the clear peaks of neighbourhoods that are out of step, if that gains."""
        surfaces, flat = self._surfaces, self.basis.reshape(-1, len(self.position))
        span, positions = surfaces.values.shape[1], []
        for radius in (1, 2, 3):
            scores = surfaces.pool(surfaces.values.reshape(len(surfaces.values), -1), radius)[0]
            peaks = (np.stack(np.divmod(scores.argmax(1), span)[::-1], -1) - surfaces.reach).ravel()
            weights = trust = np.repeat(scores.max(1) > _CLEAR, 2) * 8 / (2 * radius + 1) ** 2
            for _ in range(3):  # Peaks that disagree with their neighbours lose their say.
                precision = (flat.T * weights) @ flat + np.eye(flat.shape[1])
                position = np.linalg.solve(precision, (weights * peaks) @ flat - self._drawn)
                weights = trust / (1 + np.repeat(np.square(flat @ position - peaks).reshape(-1, 2).sum(1), 2))
            positions.append(position)
        self.choose(np.array(positions))

    def choose(self, positions: np.ndarray) -> None:
        """Go to the best of some positions, if the tiles that it moves then clearly show the pattern."""
        surfaces = self._surfaces
        for position in positions[np.argsort(-surfaces.scores(self.basis, positions)[:, 0])[:4]]:
            moves = self.basis @ position
            peaks, moved = surfaces.at(moves), np.hypot(*(moves - self.moves).T) > 0.7
            clear = peaks[moved].sum() > _CLEAR * math.sqrt(surfaces.variances[moved].sum())
            if clear and peaks.sum() > surfaces.at(self.moves).sum():
                self.position = position

    def result(self, family: Family) -> Alignment:
        start = self._fit.alignment
        return family.build(start, family.parameters(start) + self.position * self._spreads)


def close_in(fit: Fit, error: float) -> Fit:
    """Correct shift, zoom and tilt by trying them all, for an alignment off by up to `error` pixels."""
    surfaces, steps = fit.surfaces, np.linspace(-error, error, 7)
    weights = surfaces.variances + 1e-30
    offsets = surfaces.centres - np.average(surfaces.centres, 0, weights)
    offsets /= 1.5 * math.sqrt(np.average(np.square(offsets).sum(1), weights=weights)) + 1e-9
    basis = np.stack(
        [*np.broadcast_to(np.eye(2)[:, None], (2, *offsets.shape)), offsets, offsets[:, ::-1] * (-1, 1)], -1
    )
    trials = np.array(list(product(steps, steps, steps[1:-1], steps[1:-1])), np.float32)
    moves = basis @ trials[surfaces.scores(basis, trials).argmax()]
    return fit.under(
        GENERAL.fit(
            fit.alignment, surfaces.centres, fit.alignment.to_sensor(surfaces.centres + moves), weights
        )
    )


def grow(fit: Fit, family: Family) -> Fit:
    """Climb and measure anew, until the alignment stays put."""
    rng = np.random.default_rng(0)
    for _ in range(_MOST_ROUNDS * (1 + family.field)):
        climb = _Climb(fit, family)
        if family.field:
            climb.reach_out()
        for step in range(4 if family.field else 8):
            precision = climb.ascend()
            if step in (1, 3, 5) and not family.field:
                climb.leap(precision, rng)
        before, fit = fit, fit.under(climb.result(family))
        settled = not fit.noticeable(2 * climb.moves, before.strengths(climb.moves))
        if settled or not fit.shows_somewhere or fit.score < before.score + 0.1:
            # Between pixels the fingerprint is blurred, which flatters the score by a little.
            return fit if fit.score > 0.97 * before.score else before
    return fit


def simplify(fit: Fit, start: Alignment) -> Alignment:
    """The simplest alignment that fits as well: whole pixels, the whole frame, `start`, or a small family."""
    found, points, strengths = fit.alignment, fit.surfaces.centres, fit.strengths()
    if not strengths.any():
        return start
    targets, information = found.to_sensor(points), fit.information(strengths) + 1e-9
    fitted = [(family.size, family.fit(found, points, targets, information)) for family in SIMPLER]
    box = fitted[SIMPLER.index(BOX)][1]
    exact = [
        box.matrix[:2, :2].round(),
        Alignment.of_box(found.shape, found.frame, None, found.orientation).matrix,
    ]
    offset = np.average(targets - points @ exact[0].T, 0, information).round()
    exact[0] = np.vstack([np.column_stack([exact[0], offset]), (0, 0, 1)])
    plain = [(0, replace(box, homography=tuple(matrix.ravel()[:8].tolist()))) for matrix in exact]
    unmoved = [] if start.warped else [(0, start)]
    for size, simpler in [*plain, *unmoved, *fitted]:
        misses = (simpler.to_sensor(points) - targets) @ np.linalg.inv(found.slope).T
        loss, strictness = information @ np.square(misses).sum(1), 1.5 if simpler.resized else 1
        if loss < 8 + 2.5 * (GENERAL.size - size) or not fit.noticeable(strictness * misses, strengths):
            return simpler
    return found


def add_field(fit: Fit) -> Fit:
    """Fit a smooth field too, if the tiles call for one."""
    if fit.coverage > EVEN and not fit.could_improve(SMOOTH):
        return fit
    return grow(fit, SMOOTH)
