"""Points that a copy shares with its source, and the pairs among them that look alike.

A landmark is a peak or pit of a fine band of the photo, so noise alone makes as many as any scene does.
Its code is the signs of the DCT of its surroundings. Mirroring only inverts a known half of those.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from prnuloc.bits import count_ones
from prnuloc.clues.displaced import NEAREST
from prnuloc.clues.missing.dct import DCT
from prnuloc.compute import for_bands, kernel, parallel_map, vector_kernel

_MARGIN = 10
_FAINTEST = 0.03
_TABLES = 16
_BUCKET = 16
_MOST_BITS = 13
"""In which the codes of a pair may differ."""

_down, _across = np.divmod(np.arange(64), 8)
_ODD_ACROSS, _ODD_DOWN = (np.packbits(f % 2, bitorder="little").view(np.uint64)[0] for f in (_across, _down))


@dataclass(frozen=True, eq=False)
class Matches:
    """Pairs of landmarks that look alike, each listed in both directions."""

    here: np.ndarray
    """n x 2 float32: x and y."""
    there: np.ndarray
    flips: np.ndarray
    """n uint8: 1 if the pair is mirrored left to right, plus 2 if top to bottom."""


def find_landmarks(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions (n x 2 float32, x and y) and codes (n uint64)."""

    def in_band(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        top = max(start - 2 * _MARGIN, 0)
        fine = cv2.GaussianBlur(grey[top : stop + 2 * _MARGIN], (7, 7), 1.1)
        band = fine - cv2.GaussianBlur(fine, (7, 7), 1.5)
        size = np.abs(band)
        highest = cv2.dilate(size, np.ones((5, 5), np.uint8))
        places = _peaks(band, highest, max(start - top, _MARGIN), min(stop - top, len(band) - _MARGIN))
        codes = _encode(band, places)
        places[:, 1] += top
        return places, codes

    places, codes = zip(*for_bands(in_band, len(grey), 256), strict=True)
    return np.concatenate(places), np.concatenate(codes)


def match_landmarks(places: np.ndarray, codes: np.ndarray) -> Matches:
    """Pair each landmark with the one most like it. Only codes that share some bits are compared."""
    bits = int(np.clip(np.log2(len(codes) / _BUCKET + 1), 1, 20))

    def search(tables: range) -> np.ndarray:
        best = np.full(len(codes), (_MOST_BITS + 1) << 34, np.int64)
        for table in tables:
            _compare(places, codes, _chosen_bits(table, bits), best)
        return best

    best = np.minimum.reduce(parallel_map(search, [range(i, _TABLES, 4) for i in range(4)]))
    first = np.flatnonzero(best >> 34 <= _MOST_BITS)
    second, flips = (best[first] >> 2) & (2**32 - 1), best[first] & 3
    one_way = (best[second] >> 2) & (2**32 - 1) != first
    first, second = np.r_[first, second[one_way]], np.r_[second, first[one_way]]
    return Matches(
        places.take(first, 0), places.take(second, 0), np.r_[flips, flips[one_way]].astype(np.uint8)
    )


@cache
def _chosen_bits(table: int, count: int) -> np.ndarray:
    """One bit that tells left from right, one that tells up from down, and `count` for a table's key."""
    rng = np.random.default_rng(table)
    # Middle frequencies survive turning and JPEG best, and the lowest are alike at all peaks.
    order = np.argsort(np.abs(np.hypot(_down, _across) - 4) + 4 * rng.random(64))
    across = order[(_across[order] % 2 == 1) & (_down[order] % 2 == 0)][0]
    down = order[(_across[order] % 2 == 0) & (_down[order] % 2 == 1)][0]
    return np.r_[across, down, order[~np.isin(order, (0, across, down))][:count]].astype(np.uint64)


@kernel
def _peaks(band: np.ndarray, highest: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Extremes to a fraction of a pixel, less those on ridges, which slide."""
    width, count = band.shape[1], 0
    places, columns = np.empty((band.size // 8, 2), np.float32), np.empty(width, np.int32)
    for y in range(start, stop):
        above, row, below, limit, found = band[y - 1], band[y], band[y + 1], highest[y], 0
        for x in range(_MARGIN, width - _MARGIN):
            columns[found] = x
            found += abs(row[x]) >= max(limit[x], np.float32(_FAINTEST))
        for x in columns[:found]:
            xx, yy = row[x - 1] + row[x + 1] - 2 * row[x], above[x] + below[x] - 2 * row[x]
            xy = (below[x + 1] + above[x - 1] - below[x - 1] - above[x + 1]) / 4
            determinant = xx * yy - xy * xy
            if determinant > 0.1 * (xx + yy) ** 2 and count < len(places):
                dx, dy = (row[x + 1] - row[x - 1]) / 2, (below[x] - above[x]) / 2
                places[count, 0] = x + min(max((xy * dy - yy * dx) / determinant, -0.9), 0.9)
                places[count, 1] = y + min(max((xy * dx - xx * dy) / determinant, -0.9), 0.9)
                count += 1
    return places[:count].copy()


@vector_kernel
def _encode(band: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The signs of the DCT of 8 x 8 samples, 2 px apart, around each place."""
    codes, flat, width = np.zeros(len(places), np.uint64), band.ravel(), band.shape[1]
    samples, mixed = np.zeros((64, 64), np.float32), np.empty((64, 64), np.float32)
    for first in range(0, len(places), 64):
        batch = codes[first : first + 64]
        for i in range(len(batch)):
            left, top = int(places[first + i, 0]), int(places[first + i, 1])
            u, v = places[first + i, 0] - np.float32(left), places[first + i, 1] - np.float32(top)
            corner = (top - 7) * width + left - 7
            for y in range(8):
                upper, lower = np.uint64(corner + 2 * y * width), np.uint64(corner + (2 * y + 1) * width)
                for x in range(8):
                    here, beside = (
                        np.uint64(2 * x),
                        np.uint64(2 * x + 1),
                    )  # Unsigned, or each is tested for wrapping.
                    near = flat[upper + here] + u * (flat[upper + beside] - flat[upper + here])
                    far = flat[lower + here] + u * (flat[lower + beside] - flat[lower + here])
                    samples[8 * y + x, i] = near + v * (far - near)
        _transform_and_transpose(samples, mixed)
        _transform_and_transpose(mixed, samples)
        for k in range(64):
            for i in range(len(batch)):
                batch[i] |= np.uint64(samples[k, i] > 0) << np.uint64(k)
    return codes


@vector_kernel
def _transform_and_transpose(blocks: np.ndarray, result: np.ndarray) -> None:
    """Of 8 x 8 blocks, each a column of a 64 x n array."""
    for k in range(64):
        taps, column = DCT[k % 8], k // 8
        for i in range(result.shape[1]):
            total = np.float32(0)
            for y in range(8):
                total += taps[y] * blocks[8 * y + column, i]
            result[k, i] = total


@kernel
def _compare(places: np.ndarray, codes: np.ndarray, chosen: np.ndarray, best: np.ndarray) -> None:
    """Lower `best` (differing bits << 34 | partner << 2 | flips) among codes that share the chosen bits.

    Codes are first mirrored until two of those bits are clear, so one table serves all four mirrorings.
    """
    count, one, bits = len(codes), np.uint64(1), len(chosen) - 2
    mask = np.uint64(0)
    for bit in chosen[2:]:
        mask |= one << bit
    upright, keys = np.empty(count, np.uint64), np.empty(count, np.uint32)
    across, down = chosen[0], chosen[1]
    for i in range(count):
        upright[i] = (
            codes[i] ^ (codes[i] >> across & one) * _ODD_ACROSS ^ (codes[i] >> down & one) * _ODD_DOWN
        )
        keys[i] = ((upright[i] & mask) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(63 - bits)
    ends = np.zeros((2 << bits) + 1, np.uint32)
    for key in keys:
        ends[key + 1] += 1
    for bucket in range(2 << bits):
        ends[bucket + 1] += ends[bucket]
    ordered, owner = np.zeros(count + 2 * _BUCKET, np.uint64), np.empty(count, np.uint32)
    for i in range(count):
        ordered[ends[keys[i]]], owner[ends[keys[i]]] = upright[i], i
        ends[keys[i]] += 1
    near = np.empty(1024, np.uint64)
    for first in range(0, count, 1024):
        own = ordered[first : min(first + 1024, count)]
        near[:] = 1 << 20
        for start in range(1, 2 * _BUCKET, 8):
            others = ordered[first + start :]
            for i in range(len(own)):
                nearest = near[i]
                for step in range(8):
                    bits_apart = count_ones(own[i] ^ others[i + step])
                    nearest = min(nearest, bits_apart << np.uint64(8) | np.uint64(start + step))
                near[i] = nearest
        for i in range(len(own)):
            differing, other = np.int64(near[i]) >> 8, first + i + (np.int64(near[i]) & 255)
            if differing <= _MOST_BITS and other < count:
                p, q = np.int64(owner[first + i]), np.int64(owner[other])
                if (places[p, 0] - places[q, 0]) ** 2 + (places[p, 1] - places[q, 1]) ** 2 > (
                    NEAREST - 1
                ) ** 2:
                    unlike = codes[p] ^ codes[q]
                    flips = np.int64(unlike >> across & one) + 2 * np.int64(unlike >> down & one)
                    best[p] = min(best[p], differing << 34 | q << 2 | flips)
                    best[q] = min(best[q], differing << 34 | p << 2 | flips)
