"""What each 8x8 cell of a photo looks like, and how much of the fingerprint it holds.

Cells are compared with the fingerprint in six bands of their DCT, since JPEG and noise reduction
weaken the pattern one frequency at a time.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from prnuloc.blocks import grid_shape
from prnuloc.clues.missing.dct import transform
from prnuloc.compute import for_bands, vector_kernel
from prnuloc.noise.residual import Analysis
from prnuloc.settings import CELL

BAND = np.digitize(np.hypot(*np.indices((CELL, CELL))).ravel(), (1.5, 2.9, 4.05, 5.2, 6.4))
"""The band of each of the 64 coefficients."""
BANDS = 6
BAND_SIZE = np.bincount(BAND).astype(np.float32)

RED, GREEN, BLUE, CLIPPED, COLOUR_ACROSS, COLOUR_DOWN, ZEROED_LOW, ZEROED_HIGH, GREY = range(9)
DETAIL = slice(9, 9 + BANDS)
NOISE = slice(9 + BANDS, 9 + 2 * BANDS)
FEATURES = NOISE.stop
"""Feature planes: log colours, the share of clipped samples, the log roughness of colour in two directions,
the share of coefficients that JPEG set to zero, log grey, and by band the log energy of image and residual.
"""

_SUMS = FEATURES + 3 * BANDS
_PRODUCT, _DISPLACED, _PATTERN = range(FEATURES, _SUMS, BANDS)
_FIRST_DETAIL, _FIRST_NOISE = DETAIL.start, NOISE.start
_FLAT = 2.0
"""The energy of a cell that differs from one flat grey in just two pixels, by one level."""
_DISPLACEMENT = 6
"""Cells by which the fingerprint moves for the null: a multiple of 16 px, which keeps periodic patterns."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Cells:
    """Float32 planes on the cell grid, h x w."""

    features: np.ndarray
    """FEATURES x h x w, each spread over a few units around zero."""
    scores: np.ndarray
    """BANDS x h x w: the residual's product with the fingerprint, scaled to unit variance by chance."""
    displaced: np.ndarray
    """The same with the fingerprint in the wrong place."""
    coverage: np.ndarray
    """1 as a rule, falling to 0 where there is no fingerprint or the photo is clipped or has no noise."""
    roughness: np.ndarray
    """BANDS x h x w: twice the log of the fingerprint's local over its usual energy.

    It is high where dark or busy references left their noise in it. It is smooth, or else a network would
    learn to favour the single cells whose scores vary most, which only seems to gain signal.
    """


def measure_cells(analysis: Analysis, fingerprint: np.ndarray) -> Cells:
    """Measure a photo against a fingerprint in the photo's own frame."""
    height, width = analysis.grey.shape
    sums = np.zeros((_SUMS, *grid_shape((height, width))), np.float32)
    samples, fingerprint = analysis.pixels.reshape(height, -1).view(), fingerprint.view()
    samples.flags.writeable = fingerprint.flags.writeable = False

    def measure(start: int, stop: int) -> None:
        _sum_colours(samples, width, start, stop, sums)
        _sum_bands(analysis.grey, analysis.residual, fingerprint, start, stop, sums)

    for_bands(measure, sums.shape[1], 12)
    features, scores, displaced, pattern = np.split(sums, (_PRODUCT, _DISPLACED, _PATTERN))
    power = pattern.sum(0)
    coverage = np.sqrt(np.minimum(power / (0.25 * power.mean() + 1e-30), 1))
    # In a cell of one flat colour the residual is only what the filters spill from elsewhere.
    detail = features[DETAIL].sum(0)
    coverage *= detail / (detail + _FLAT)
    # Nor does a clipped sample hold any pattern, though the edge of a highlight rings into it.
    coverage *= 1 - np.square(np.square(features[CLIPPED] / CELL**2))

    # Each band has its own scale, since lens correction makes the fingerprint's spectrum vary over the frame.
    def normalise(band: int) -> None:
        local = cv2.blur(pattern[band], (3, 3))
        covered = local[::4, ::4][pattern[band, ::4, ::4] > 0]
        usual = np.median(covered) if covered.size else np.float32(1)
        pattern[band] = cv2.GaussianBlur(2 * np.log((local / usual).clip(0.3, 8)), (7, 7), 1.3)
        own, energy = np.sqrt(np.abs(local) + 0.01 * usual), np.sqrt(features[NOISE][band] + 1e-3)
        displaced[band] /= energy * np.roll(own, -_DISPLACEMENT, axis=1)
        spread = displaced[band].std() + np.float32(1e-6)
        scores[band] /= energy * own * spread
        displaced[band] /= spread

    for_bands(lambda band, _: normalise(band), BANDS, 1)
    for_bands(lambda start, stop: _standardise(features[:, start:stop]), sums.shape[1], 72)
    return Cells(features=features, scores=scores, displaced=displaced, coverage=coverage, roughness=pattern)


def log_colour(colour: np.ndarray) -> np.ndarray:
    """The feature of a mean colour on a 0-255 scale."""
    return 1.5 * np.log((colour + 8) / 110)


def is_clipped(features: np.ndarray) -> np.ndarray:
    """The cells that are white throughout."""
    return features[CLIPPED] > 1.8


def is_dark(features: np.ndarray) -> np.ndarray:
    """The cells that are nearly black."""
    return features[GREY] < log_colour(np.array(10, np.float32))


def is_flat(features: np.ndarray) -> np.ndarray:
    """The cells of one colour. Even rounding a smooth gradient leaves more."""
    return features[DETAIL].max(0) < _log_detail(np.array(0.05, np.float32))


def zeroed_share(features: np.ndarray) -> float:
    """Roughly the share of the high frequencies that compression set to zero."""
    return float(features[ZEROED_HIGH].mean() + 2) / 4


def _log_detail(energy: np.ndarray) -> np.ndarray:
    return 0.4 * np.log(energy + 0.02) - 0.5


def _standardise(sums: np.ndarray) -> None:
    area, sizes = CELL * CELL, BAND_SIZE[:, None, None]
    for colour in (RED, GREEN, BLUE, GREY):
        sums[colour] = log_colour(sums[colour] / area)
    sums[CLIPPED] *= 2 / area
    sums[COLOUR_ACROSS:ZEROED_LOW] = 0.5 * np.log(sums[COLOUR_ACROSS:ZEROED_LOW] / area + 0.05)
    sums[ZEROED_LOW] = 4 * sums[ZEROED_LOW] / BAND_SIZE[:3].sum() - 1
    sums[ZEROED_HIGH] = 4 * sums[ZEROED_HIGH] / BAND_SIZE[3:].sum() - 2
    sums[DETAIL] = _log_detail(sums[DETAIL] / sizes)
    sums[NOISE] = 0.7 * np.log(sums[NOISE] / sizes + 0.02) + 0.5


@vector_kernel
def _sum_colours(samples: np.ndarray, width: int, start: int, stop: int, sums: np.ndarray) -> None:
    """Sum the first six features. The last row and column repeat to fill their cells."""
    height, padded = len(samples), sums.shape[2] * CELL
    columns = np.empty((6, padded), np.float32)
    lines = np.empty((5, padded + 1), np.float32)
    red, green, blue, tint, above = lines[0], lines[1], lines[2], lines[3], lines[4]
    for row in range(start, stop):
        columns[:] = 0
        for line in range(CELL):
            source = samples[min(row * CELL + line, height - 1)]
            if len(source) == width:
                for x in range(width):
                    red[x] = green[x] = blue[x] = source[x]
            else:
                for x in range(width):
                    red[x], green[x], blue[x] = source[3 * x], source[3 * x + 1], source[3 * x + 2]
            for x in range(width, padded + 1):
                red[x], green[x], blue[x] = red[width - 1], green[width - 1], blue[width - 1]
            for channel in range(3):
                values, total, clipped = lines[channel], columns[channel], columns[CLIPPED]
                share = np.float32(0.5 if channel == GREEN else 0.25)
                for x in range(padded):
                    total[x] += values[x]
                    clipped[x] += share * np.float32(values[x] > 252)
            for x in range(padded + 1):
                tint[x] = red[x] - blue[x]
            across, down, inside = columns[COLOUR_ACROSS], columns[COLOUR_DOWN], np.float32(line > 0)
            for x in range(padded):
                across[x] += (tint[x + 1] - tint[x]) * (tint[x + 1] - tint[x])
            if inside:
                for x in range(padded):
                    down[x] += (tint[x] - above[x]) * (tint[x] - above[x])
            tint, above = above, tint
        for feature in range(6):
            values, target = columns[feature], sums[feature, row]
            for cell in range(len(target)):
                for x in range(CELL):
                    target[cell] += values[cell * CELL + x]


@vector_kernel
def _sum_bands(
    grey: np.ndarray, residual: np.ndarray, fingerprint: np.ndarray, start: int, stop: int, sums: np.ndarray
) -> None:
    count = sums.shape[2]
    blocks = np.empty((4, CELL * CELL, count), np.float32)
    shift = _DISPLACEMENT % count
    for row in range(start, stop):
        transform(grey, row, blocks[3], blocks[0])
        transform(residual, row, blocks[3], blocks[1])
        transform(fingerprint, row, blocks[3], blocks[2])
        for k in range(CELL * CELL):
            band, image, noise, pattern = BAND[k], blocks[0, k], blocks[1, k], blocks[2, k]
            detail, zeroed = sums[_FIRST_DETAIL + band, row], sums[ZEROED_LOW + (band > 2), row]
            if k == 0:
                for x in range(count):
                    sums[GREY, row, x] = CELL * image[x]
            else:
                for x in range(count):
                    square = image[x] * image[x]
                    detail[x] += square
                    zeroed[x] += np.float32(1) / (np.float32(1) + np.float32(2) * square)
            energy, product, power = (
                sums[_FIRST_NOISE + band, row],
                sums[_PRODUCT + band, row],
                sums[_PATTERN + band, row],
            )
            for x in range(count):
                energy[x] += noise[x] * noise[x]
                product[x] += noise[x] * pattern[x]
                power[x] += pattern[x] * pattern[x]
            displaced, moved = sums[_DISPLACED + band, row], pattern[shift:]
            for x in range(count - shift):
                displaced[x] += noise[x] * moved[x]
            for x in range(shift):
                displaced[count - shift + x] += noise[count - shift + x] * pattern[x]
