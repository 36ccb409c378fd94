"""Getting Numba ready for a command."""

import sys

import numpy as np

from prnuloc.bits import count_ones

_UNNEEDED = "scipy.linalg"


def load_numba() -> None:
    """Run a first kernel while SciPy's linear algebra looks absent, which no kernel needs.

    It is optional for Numba, which would otherwise spend a third of the start-up on importing it.
    """
    if _UNNEEDED in sys.modules:
        return
    sys.modules[_UNNEEDED] = None  # type: ignore[assignment]
    try:
        count_ones(np.uint64(0))
    finally:
        del sys.modules[_UNNEEDED]
