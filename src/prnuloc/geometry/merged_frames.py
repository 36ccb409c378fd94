"""Photos merged from several frames, in parts of which the pattern lies a few pixels away, or twice."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from prnuloc.geometry.tiles import Surfaces

_CHANCE = 0.005
"""Bounds how often neighbourhoods of one size show a layer that is not there."""
_PLAIN = 8.0
"""A layer is outlined by the smallest neighbourhoods in which it somewhere has this score."""
_ECHO = 0.4
"""A peak below this share of the strongest at the same place may be only that one's ripple."""
_MOST_LAYERS = 12
_RADII = 0, 1, 2, 4, 8, 16


@dataclass(frozen=True)
class Layer:
    """The pattern at one shift, and where it shows."""

    shift: tuple[float, float]
    """Across and down: the photo holds the pattern that belongs this far away."""
    side: int
    weights: np.ndarray = field(compare=False, repr=False)
    """One for each tile of that side. The squares of all layers' weights add up to 1."""


def has_layers(surfaces: Surfaces, reach: int) -> bool:
    """Whether the pattern surely shows at some shift up to `reach`."""
    return bool(_regions_by_shift(surfaces, reach))


def find_layers(surfaces: Surfaces, reach: int) -> tuple[Layer, ...]:
    """The layers at shifts up to `reach`, the unshifted one first; none if that is the only one.

    Layers only fill in where the unshifted pattern is weak. Elsewhere they would make the strength uneven.
    """
    regions = _regions_by_shift(surfaces, reach)
    if not regions:
        return ()
    shifts = [
        (0.0, 0.0),
        *(_subpixel(surfaces.values[tiles].sum(0), shift) for shift, tiles in regions.items()),
    ]
    unshifted, *peaks = (surfaces.at(np.tile(shift, (len(surfaces.values), 1))) for shift in shifts)
    strengths, base = {}, np.zeros(len(unshifted))
    for shift, peak in zip(shifts[1:], peaks, strict=True):
        radius = _RADII[int(np.argmax([min(surfaces.pool(peak, r)[0].max(), _PLAIN) for r in _RADII]))]
        scores, deviations = surfaces.pool(peak, radius)
        patches = cv2.connectedComponents((scores > 2.2).reshape(surfaces.grid).view(np.uint8))[1].ravel()
        # The unshifted pattern is weighed over the same neighbourhoods, so that the two compare.
        own = surfaces.pool(unshifted, radius)[0] / deviations
        need = ((0.9 - own / _usual_strength(surfaces, unshifted)) / 0.3).clip(0, 1)
        if (strength := np.isin(patches, patches[scores > 4]) * need * scores / deviations).any():
            strengths[shift], base = (
                strength,
                np.where(strength > 0, np.maximum(base, own - 1 / deviations), base),
            )
    if not strengths:
        return ()
    weights = np.array([np.where(np.any(list(strengths.values()), 0), base, 1), *strengths.values()])
    weights = (weights / np.linalg.norm(weights, axis=0)).astype(np.float32).reshape(-1, *surfaces.grid)
    return tuple(map(Layer, [shifts[0], *strengths], [surfaces.side] * len(weights), weights))


def _usual_strength(surfaces: Surfaces, peaks: np.ndarray) -> float:
    """Correlation over variance, where the pattern holds well."""
    scores, deviations = surfaces.pool(peaks, max(surfaces.grid) // 8)
    return max(float(np.quantile((scores / deviations)[surfaces.variances > 0], 0.7)), 1e-20)


def merge_layers(plane: np.ndarray, layers: tuple[Layer, ...]) -> np.ndarray:
    """A projected fingerprint as those layers hold it, at an even strength."""
    (height, width), side = plane.shape, layers[0].side
    merged, energy = np.zeros_like(plane), np.zeros_like(plane)
    for layer in layers:
        left, top, columns, rows = cv2.boundingRect(
            cv2.dilate((layer.weights > 0).view(np.uint8), np.ones((3, 3)))
        )
        if not rows:
            continue
        part = np.s_[
            top * side : min((top + rows) * side, height), left * side : min((left + columns) * side, width)
        ]
        size = merged[part].shape
        weights = cv2.resize(layer.weights[top : top + rows, left : left + columns], None, fx=side, fy=side)
        weights = weights[: size[0], : size[1]]
        move = np.array([[1, 0, left * side + layer.shift[0]], [0, 1, top * side + layer.shift[1]]])
        merged[part] += weights * cv2.warpAffine(
            plane, move, size[::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        )
        energy[part] += np.square(weights)
    return merged / np.sqrt(energy)


def _regions_by_shift(surfaces: Surfaces, reach: int) -> dict[tuple[int, int], np.ndarray]:
    """The whole shifts at which the pattern surely shows, strongest first, each with its tiles (N bool)."""
    span, count = surfaces.values.shape[1], len(surfaces.values)
    offsets = np.indices((span, span))[::-1].reshape(2, -1).T - surfaces.reach
    allowed, distant = np.abs(offsets).max(1) <= reach, np.abs(offsets).max(1) > 1
    phases, sightings = offsets % 8 @ (1, 8), []
    for radius in (radius for radius in _RADII if radius < max(surfaces.grid)):
        scores = surfaces.pool(surfaces.values.reshape(count, -1), radius)[0]
        # Colour filters and JPEG blocks make chance larger at the shifts that keep them in step.
        powers = np.square(scores[:: count // 500 + 1]).clip(max=16).mean(0)
        spreads = np.sqrt(np.bincount(phases, powers * distant) / np.bincount(phases, distant)).clip(1)
        scores = scores / spreads[phases].astype(np.float32)
        sure = math.sqrt(2 * math.log(span**2 * (1 + 2 * count / (2 * radius + 1) ** 2) / _CHANCE))
        first = scores.argmax(1)
        strongest = scores[np.arange(count), first]
        # Where the unshifted pattern is the strongest, a second one may lie beside it.
        best = np.where(first == span**2 // 2, (scores * (allowed & distant)).argmax(1), first)
        score = scores[np.arange(count), best]
        clear = distant[best] | (score > scores[:, span**2 // 2] + 3)
        for tile in np.flatnonzero((score >= sure) & (score >= _ECHO * strongest) & allowed[best] & clear):
            sightings.append((radius, -score[tile], tile, tuple(offsets[best[tile]].tolist())))
    regions: dict[tuple[int, int], np.ndarray] = {}
    finest: dict[tuple[int, int], int] = {}
    for radius, _, tile, seen in sorted(sightings):
        shift = next((known for known in regions if math.dist(known, seen) < 1.1), seen)
        # Wider neighbourhoods only smear a layer that narrow ones have shown.
        if radius <= 2 * finest.setdefault(shift, radius) + 1:
            regions.setdefault(shift, np.zeros(count, bool))[tile] = True
    ranked = sorted(regions, key=lambda shift: -regions[shift].sum())
    return {shift: regions[shift] for shift in ranked[:_MOST_LAYERS]}


def _subpixel(surface: np.ndarray, shift: tuple[int, int]) -> tuple[float, float]:
    """The top of the parabolas through a peak and its neighbours."""
    x, y = np.add(shift, len(surface) // 2)

    def top(before: float, peak: float, after: float) -> float:
        return float(np.clip((after - before) / max(2 * (2 * peak - before - after), 1e-20), -0.6, 0.6))

    return round(shift[0] + top(*surface[y, x - 1 : x + 2]), 1), round(
        shift[1] + top(*surface[y - 1 : y + 2, x]), 1
    )
