"""The local Wiener rule that wavelet coefficients and DFT magnitudes share."""

import numpy as np

from prnuloc.compute import vector_kernel

REACH = 4
"""The widest neighbourhood is 2·REACH + 1 across."""


@vector_kernel
def local_gain(power: np.ndarray, y: int, variance: float, sums: np.ndarray, gain: np.ndarray) -> None:
    """One row of σ² / max(v, σ²), v being the least mean of `power` over 3, 5, 7 and 9 wide squares.

    `power` has a margin of `REACH` all round, and `y` counts rows without it. `sums` is 4 rows of scratch.
    """
    s3, s5, s7, s9 = sums[0], sums[1], sums[2], sums[3]
    r0, r1, r2, r3, r4 = power[y], power[y + 1], power[y + 2], power[y + 3], power[y + 4]
    r5, r6, r7, r8 = power[y + 5], power[y + 6], power[y + 7], power[y + 8]
    width = power.shape[1]
    for x in range(width):
        s3[x] = r3[x] + r4[x] + r5[x]
    for x in range(width):
        s5[x] = s3[x] + r2[x] + r6[x]
    for x in range(width):
        s7[x] = s5[x] + r1[x] + r7[x]
    for x in range(width):
        s9[x] = s7[x] + r0[x] + r8[x]
    floor = np.float32(variance)
    for x in range(width - 2 * REACH):
        v3 = s3[x + 3] + s3[x + 4] + s3[x + 5]
        v5 = s5[x + 2] + s5[x + 3] + s5[x + 4] + s5[x + 5] + s5[x + 6]
        v7 = s7[x + 1] + s7[x + 2] + s7[x + 3] + s7[x + 4] + s7[x + 5] + s7[x + 6] + s7[x + 7]
        v9 = s9[x] + s9[x + 1] + s9[x + 2] + s9[x + 3] + s9[x + 4]
        v9 += s9[x + 5] + s9[x + 6] + s9[x + 7] + s9[x + 8]
        narrow = min(v3 * np.float32(1 / 9), v5 * np.float32(1 / 25))
        wide = min(v7 * np.float32(1 / 49), v9 * np.float32(1 / 81))
        gain[x] = floor / max(min(narrow, wide), floor)
