"""Photos whose whole frame was bent, as by a lens correction.

Bending moves the pattern by a few pixels everywhere but near the centre, which would pass for a huge edit.
"""

import cv2
import numpy as np
from scipy import fft

from prnuloc.compute import for_bands

_RINGS = 6
_BLOCKS = 240
_PROFILE_RINGS = 30
_GAIN = 30.0
"""How much the squared signal-to-noise ratio must rise for the best of some 10,000 bends to be believed."""


def _radii(shape: tuple[int, ...]) -> np.ndarray:
    """Distance from the centre, 1 at the corners."""
    rows, columns = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in shape)
    return np.sqrt((rows[:, None] ** 2 + columns**2) / np.float32((shape[0] ** 2 + shape[1] ** 2) / 4))


def _ratios(zones: np.ndarray, score: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Observed over expected strength in each zone, and its standard error."""
    weight = np.bincount(zones.ravel(), np.square(expected).ravel()) + 1e-9
    return np.bincount(zones.ravel(), (expected * score).ravel()) / weight, weight**-0.5


def varies_with_radius(score: np.ndarray, expected: np.ndarray) -> bool:
    """Whether some ring around the centre holds clearly less of the pattern than another."""
    ratio, error = _ratios((_radii(score.shape) * _RINGS).astype(int), score, expected)
    return bool((ratio + error).min() < 0.65 * (ratio - error).max())


def fades_all_round(score: np.ndarray, expected: np.ndarray) -> bool:
    """Whether the pattern shows in the inner part of the photo and in none of the four outer quarters."""
    rows, columns = (np.arange(side) >= side / 2 for side in score.shape)
    radii = _radii(score.shape)
    ratio, error = _ratios(
        np.where(radii > 0.7, 2 + 2 * rows[:, None] + columns, radii > 0.3), score, expected
    )
    inner = ratio[:2].max()
    outer = np.average(ratio[2:], weights=error[2:] ** -2)
    return bool(outer < 0.45 * inner and (ratio[2:] - error[2:] < 0.6 * inner).all())


def find_bend(residual: np.ndarray, fingerprint: np.ndarray) -> np.ndarray | None:
    """Pixels by which the pattern moved inwards, as coefficients of r, r³ and r⁵; None if it stayed put."""
    radii, profiles = _radial_profiles(residual, fingerprint)
    reach = profiles.shape[1] // 2
    rings = np.minimum((radii * _PROFILE_RINGS).astype(int), _PROFILE_RINGS - 1)
    pooled = np.zeros((_PROFILE_RINGS, profiles.shape[1]), np.float32)
    np.add.at(pooled, rings, profiles)

    def strengths(bends: np.ndarray, at: np.ndarray, table: np.ndarray) -> np.ndarray:
        places = (
            np.rint(4 * np.einsum("bk,kn->bn", bends, at ** np.array([[1], [3], [5]]))).astype(int) + reach
        )
        return table[np.arange(len(table)), places.clip(0, 2 * reach)].sum(1) / np.sqrt(len(radii))

    # A bend is tried by its movement at three radii, since those are nearly independent.
    to_bend = np.linalg.inv(np.array([[0.35], [0.65], [0.95]]) ** [1, 3, 5]).T
    inner, outer = np.meshgrid(np.arange(-reach / 8, reach / 8, 0.5), np.arange(-reach / 4, reach / 4, 1.0))
    cubic = (
        np.column_stack([inner.ravel(), outer.ravel()]) @ np.linalg.inv(np.array([[0.5], [1]]) ** [1, 3]).T
    )
    bends = np.pad(cubic, ((0, 0), (0, 1)))
    best = bends[strengths(bends, (np.arange(_PROFILE_RINGS) + 0.5) / _PROFILE_RINGS, pooled).argmax()]
    for step in (0.5, 0.15):
        bends = best + step * (np.indices((7, 7, 7)).reshape(3, -1).T - 3) @ to_bend
        best = bends[strengths(bends, radii, profiles).argmax()]
    still, bent = np.maximum(strengths(np.stack([0 * best, best]), radii, profiles), 0)
    return best if bent**2 > 1.1 * still**2 + _GAIN else None


def bend(fingerprint: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """The fingerprint as it lies in a photo with that bend."""
    height, width = fingerprint.shape
    centre_y, centre_x, half = (height - 1) / 2, (width - 1) / 2, np.hypot(height, width) / 2
    bent = np.empty_like(fingerprint)

    def bend_band(start: int, stop: int) -> None:
        y, x = np.meshgrid(
            np.arange(start, stop) - centre_y, np.arange(width) - centre_x, indexing="ij", sparse=True
        )
        stretch = 1 + np.polynomial.polynomial.polyval((y**2 + x**2) / half**2, coefficients / half)
        across, down = (
            (centre_x + x * stretch).astype(np.float32),
            (centre_y + y * stretch).astype(np.float32),
        )
        bent[start:stop] = cv2.remap(fingerprint, across, down, cv2.INTER_CUBIC)

    for_bands(bend_band, height, 64)
    return bent


def _radial_profiles(residual: np.ndarray, fingerprint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For blocks all over the photo: the radius, and the correlation at each quarter pixel of shift."""
    height, width = residual.shape
    side = 64 if residual.size < 8e6 else 128
    step = max(int(np.sqrt(residual.size / _BLOCKS)), side)
    corners = [
        (top, left) for top in range(0, height - side + 1, step) for left in range(0, width - side + 1, step)
    ]
    offsets = np.array(corners) + (side - np.array([height, width])) / 2
    distances = np.hypot(*offsets.T) + 1e-6
    shifts = np.arange(-2 * side + 8, 2 * side - 7) / 4
    profiles = np.empty((len(corners), len(shifts)), np.float32)

    def correlate(start: int, stop: int) -> None:
        blocks = np.zeros((2, stop - start, 2 * side, 2 * side), np.float32)
        for index, (top, left) in enumerate(corners[start:stop]):
            blocks[0, index, :side, :side] = residual[top : top + side, left : left + side]
            above, before = min(top, side // 2), min(left, side // 2)
            around = fingerprint[top - above : top + 3 * side // 2, left - before : left + 3 * side // 2]
            blocks[1, index, side // 2 - above :, side // 2 - before :][: len(around), : around.shape[1]] = (
                around
            )
        spectra = fft.rfft2(blocks)
        for index, surface in enumerate(fft.irfft2(spectra[0].conj() * spectra[1]), start):
            y, x = (side // 2 + offsets[index, :, None, None] / distances[index] * shifts).astype(np.float32)
            profiles[index] = cv2.remap(surface, x, y, cv2.INTER_CUBIC)[0] / (
                surface[:side, :side].std() + 1e-12
            )

    for_bands(correlate, len(corners), 12)
    return distances / (np.hypot(height, width) / 2), profiles
