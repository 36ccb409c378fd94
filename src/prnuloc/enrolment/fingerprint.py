"""The fingerprint estimate K = Σ W·t / (Σ t² + 1), accumulated as a stream."""

import cv2
import numpy as np

from prnuloc.blocks import cell_colours
from prnuloc.camera.references import Totals
from prnuloc.compute import for_bands, vector_kernel
from prnuloc.errors import PhotoError
from prnuloc.noise.cleanup import clean_in_place
from prnuloc.noise.residual import LUMA, Analysis
from prnuloc.noise.wavelet import as_rows
from prnuloc.settings import CELL

_STEPS = 16
"""Entries of the weight table for each grey level."""
_KNEE = 252
_LEVELS = np.arange(255 * _STEPS + 1) / _STEPS
_WEIGHTS = np.select(
    [_LEVELS <= _KNEE, _LEVELS < 254.5], [_LEVELS / _KNEE, np.exp(-((_LEVELS - _KNEE) ** 2) / 6)]
).astype(np.float32)
"""t: I/252, falling as exp(-(I-252)²/6) above 252, and zero on clipped pixels."""

_BAND = 16


class FingerprintSums:
    """The two sums of each colour channel. Analyses must have been made with ``keep_channels``.

    A grey photo counts for all three channels.
    """

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = tuple(shape)
        self._noise = np.zeros((3, *shape), np.float32)
        self._weight = np.zeros((3, *shape), np.float32)

    def add(self, analysis: Analysis) -> None:
        """Add one photo's terms."""
        if analysis.channels is None or analysis.grey.shape != self.shape:
            raise PhotoError("a fingerprint is made of photos of one size, analysed channel by channel")

        def add_band(start: int, stop: int) -> None:
            for channel, (noise, weight) in enumerate(_terms(analysis, start, stop)):
                _add(noise, weight, self._noise[channel, start:stop], self._weight[channel, start:stop])

        for_bands(add_band, self.shape[0], _BAND)

    def fingerprint(self, *, without: Analysis | None = None) -> np.ndarray:
        """The cleaned fingerprint, H x W float32; if asked, `without` the terms of a photo added earlier."""
        mixed = np.zeros(self.shape, np.float32)

        def mix_band(start: int, stop: int) -> None:
            nothing = np.zeros_like(mixed[start:stop])
            terms = [(nothing, nothing)] * 3 if without is None else _terms(without, start, stop)
            for channel, (noise, weight) in enumerate(terms):
                sums = self._noise[channel, start:stop], self._weight[channel, start:stop]
                _mix(noise, weight, *sums, LUMA[channel], mixed[start:stop])

        for_bands(mix_band, self.shape[0], _BAND)
        return clean_in_place(mixed)

    def totals(self) -> Totals:
        """What a model keeps of the sums."""
        noise, weight = (np.einsum("c,cyx->yx", LUMA, sums) for sums in (self._noise, self._weight))
        return Totals(np.clip(noise, -6e4, 6e4, out=noise).astype(np.float16), _cell_means(weight))


def fingerprint_without(totals: Totals, analysis: Analysis) -> np.ndarray:
    """The cleaned fingerprint of all references but this one.

    Its noise cancels exactly. The weights are known only cell by cell, which lets none of it back in.
    """
    height, width = totals.noise_total.shape
    noise, weight = np.empty((height, width), np.float32), np.empty((height, width), np.float32)

    def subtract_band(start: int, stop: int) -> None:
        terms = np.array(_terms(analysis, start, stop))
        own, weight[start:stop] = np.einsum("c,ckyx,cyx->kyx", LUMA, terms, terms[:, 1])
        noise[start:stop] = np.nan_to_num(totals.noise_total[start:stop] - own, nan=0, posinf=0, neginf=0)

    for_bands(subtract_band, height, _BAND)
    others = np.maximum(totals.weight_total - _cell_means(weight), 0) + 1
    noise /= cv2.resize(others, None, fx=CELL, fy=CELL)[:height, :width]
    return clean_in_place(noise)


def _terms(analysis: Analysis, start: int, stop: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """W and t on a band of rows, for each channel."""
    assert analysis.channels is not None
    count = len(analysis.channels)
    weights = np.empty((count, stop - start, analysis.grey.shape[1]), np.float32)
    _weigh(as_rows(analysis.pixels[start:stop]), _WEIGHTS, weights)
    return list(zip(analysis.channels[:, start:stop], weights, strict=True)) * (3 // count)


def _cell_means(plane: np.ndarray) -> np.ndarray:
    return cell_colours(plane)[..., 0]


@vector_kernel
def _weigh(rows: np.ndarray, table: np.ndarray, weights: np.ndarray) -> None:
    """The table is a straight line up to the `_KNEE`, and computing that is quicker than looking it up."""
    count, height, width = weights.shape
    steps = np.empty(width, np.int32)
    for y in range(height):
        for channel in range(count):
            source, brightest = rows[y, channel:], np.int32(0)
            for x in range(width):
                value = source[x] if count == 1 else source[3 * x]
                steps[x] = np.float32(value) * np.float32(_STEPS)
            for x in range(width):
                weights[channel, y, x] = np.float32(steps[x]) * np.float32(1 / (_KNEE * _STEPS))
                brightest = max(brightest, steps[x])
            for x in range(width if brightest > _KNEE * _STEPS else 0):
                weights[channel, y, x] = table[np.uint32(steps[x])]


@vector_kernel
def _add(noise: np.ndarray, weight: np.ndarray, noise_sum: np.ndarray, weight_sum: np.ndarray) -> None:
    for y in range(len(noise)):
        for x in range(noise.shape[1]):
            noise_sum[y, x] += noise[y, x] * weight[y, x]
            weight_sum[y, x] += weight[y, x] * weight[y, x]


@vector_kernel
def _mix(
    noise: np.ndarray,
    weight: np.ndarray,
    noise_sum: np.ndarray,
    weight_sum: np.ndarray,
    share: np.float32,
    mixed: np.ndarray,
) -> None:
    for y in range(len(noise)):
        for x in range(noise.shape[1]):
            t = weight[y, x]
            mixed[y, x] += (
                share * (noise_sum[y, x] - noise[y, x] * t) / (weight_sum[y, x] - t * t + np.float32(1))
            )
