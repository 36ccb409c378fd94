"""The local Wiener rule that wavelet coefficients and DFT magnitudes share."""

import numpy as np

from prnuloc.compute import vector_kernel

REACH = 4
SPAN = 2 * REACH + 1
"""The width of the widest neighbourhood."""
LANES = 64
"""Rows of scratch are padded to a multiple of this, so that vectorised loops leave no slow remainder."""


@vector_kernel
def local_gain(power: np.ndarray, y: int, variance: float, sums: np.ndarray, gain: np.ndarray) -> None:
    """Row `y` of σ² / max(v, σ²), v being the least mean of `power` over 3, 5, 7 and 9 wide squares.

    `power` holds the `SPAN` rows around it, each at its number modulo `SPAN`, with margins of `REACH` on
    both sides. `sums` is 4 such rows of scratch.
    """
    a, b, c, d = (y - 4) % SPAN, (y - 3) % SPAN, (y - 2) % SPAN, (y - 1) % SPAN
    e, f, g, h, i = y % SPAN, (y + 1) % SPAN, (y + 2) % SPAN, (y + 3) % SPAN, (y + 4) % SPAN
    for x in range(power.shape[1]):
        three = power[d, x] + power[e, x] + power[f, x]
        sums[0, x], sums[1, x] = three, three + power[c, x] + power[g, x]
    for x in range(power.shape[1]):
        seven = sums[1, x] + power[b, x] + power[h, x]
        sums[2, x], sums[3, x] = seven, seven + power[a, x] + power[i, x]
    floor = np.float32(variance)
    for x in range(len(gain)):
        v3 = v5 = v7 = v9 = np.float32(0)
        for k in range(3):
            v3 += sums[0, x + k + 3]
        for k in range(5):
            v5 += sums[1, x + k + 2]
        for k in range(7):
            v7 += sums[2, x + k + 1]
        for k in range(9):
            v9 += sums[3, x + k]
        narrow = min(v3 * np.float32(1 / 9), v5 * np.float32(1 / 25))
        wide = min(v7 * np.float32(1 / 49), v9 * np.float32(1 / 81))
        gain[x] = floor / max(min(narrow, wide), floor)
