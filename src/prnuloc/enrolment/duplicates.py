"""Finding the turned, re-saved and edited copies among reference photos, which would count twice."""

from collections.abc import Sequence

import numpy as np

from prnuloc.camera.references import is_copy
from prnuloc.grouping.sketch import Sketch, best_agreement, stack

_MARGIN = 0.3
_WORDS = 128
"""About so much of each sketch is enough to pick the earlier photo that it resembles most."""
_BASIS = 15


def find_duplicates(sketches: Sequence[Sketch], kin: Sequence[int]) -> dict[int, int]:
    """The photos that correlate with an earlier one far better than either does with the `kin`, and which.

    Photos are known by their index, and the `kin` are those that are known to share a sensor.
    """
    basis = (kin if len(kin) > 1 else range(len(sketches)))[:_BASIS]
    words = [sketch.noise.words.reshape(2, -1) for sketch in sketches]
    step = words[0].shape[1] // _WORDS | 1
    samples = np.stack([np.ascontiguousarray(each[:, ::step]) for each in words])
    usual: list[float] = []
    duplicates: dict[int, int] = {}
    for photo, sketch in enumerate(sketches):
        turned = stack([sketch.noise.turned(code) for code in sketch.turns])
        others = sorted(_correlation(turned, words[other]) for other in basis if other != photo)
        # Two photos alone cannot tell what is usual.
        usual.append(others[(len(others) - 1) // 2] if len(basis) > 2 else 0.5)
        if photo:
            found = (
                best_agreement(samples[:photo], np.ascontiguousarray(each[:, ::step])) for each in turned
            )
            closest = max(found, key=lambda best: best[1])[0]
            typical = np.maximum(usual[photo], usual[closest])
            if is_copy(np.array(_correlation(turned, words[closest])), typical, _MARGIN):
                duplicates[photo] = duplicates.get(closest, closest)
    return duplicates


def _correlation(turned: np.ndarray, other: np.ndarray) -> float:
    _, excess, total = best_agreement(turned, other)
    return excess / (total + 100)
