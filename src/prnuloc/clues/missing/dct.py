"""JPEG's transform of each 8x8 cell."""

import numpy as np

from prnuloc.compute import vector_kernel
from prnuloc.settings import CELL

_frequency, _position = np.ogrid[:CELL, :CELL]
DCT = (np.cos((_position + 0.5) * _frequency * np.pi / CELL) / np.where(_frequency, 2, 8**0.5)).astype(
    np.float32
)


@vector_kernel
def _mix(rows: np.ndarray, first: int, step: int, taps: np.ndarray, mixed: np.ndarray) -> None:
    """The weighted sum of eight of the rows."""
    r0, r1, r2, r3 = rows[first], rows[first + step], rows[first + 2 * step], rows[first + 3 * step]
    r4, r5, r6, r7 = (
        rows[first + 4 * step],
        rows[first + 5 * step],
        rows[first + 6 * step],
        rows[first + 7 * step],
    )
    t0, t1, t2, t3, t4, t5, t6, t7 = taps[0], taps[1], taps[2], taps[3], taps[4], taps[5], taps[6], taps[7]
    for x in range(len(mixed)):
        left = t0 * r0[x] + t1 * r1[x] + t2 * r2[x] + t3 * r3[x]
        mixed[x] = left + t4 * r4[x] + t5 * r5[x] + t6 * r6[x] + t7 * r7[x]


@vector_kernel
def transform(plane: np.ndarray, row: int, scratch: np.ndarray, blocks: np.ndarray) -> None:
    """The DCT of one row of cells, as 64 x cells."""
    height, width = plane.shape
    whole = width // CELL
    for y in range(CELL):
        source = plane[min(row * CELL + y, height - 1)]
        for x in range(CELL):
            target, shifted = blocks[y * CELL + x], source[x:]
            for cell in range(whole):
                target[cell] = shifted[cell * CELL]
            if whole < len(target):
                target[whole] = source[min(whole * CELL + x, width - 1)]
    for k in range(CELL * CELL):
        _mix(blocks, k % CELL, CELL, DCT[k // CELL], scratch[k])
    for k in range(CELL * CELL):
        _mix(scratch, k - k % CELL, 1, DCT[k % CELL], blocks[k])
