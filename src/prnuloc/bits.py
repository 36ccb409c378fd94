"""Counting bits inside kernels, where NumPy's own function is not available."""

import numpy as np

from prnuloc.compute import kernel


@kernel
def count_ones(word: np.uint64) -> np.uint64:
    """The number of set bits, in the form that compilers turn into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)
