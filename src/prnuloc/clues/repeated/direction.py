"""Which side of a repeat is the copy: it carries the sensor pattern of its source, and not its own."""

import cv2
import numpy as np
from scipy.special import log_ndtr

from prnuloc.blocks import cell_colours
from prnuloc.clues.displaced import pattern_weights
from prnuloc.clues.repeated.extent import smooth_choice, soft_pixels
from prnuloc.clues.repeated.pair import IDENTITY, Patch, PixelBox, Repeat, box_around, corners, facing, moved
from prnuloc.noise.residual import Analysis

_CONTACT = 16
_BORDER = 1.0
"""What one cell's length of outline costs, in nats."""
_CERTAIN = 50.0


def which_is_copy(repeat: Repeat, analysis: Analysis, fingerprint: np.ndarray) -> float:
    """ln of the odds that side a is the copy, given the fingerprint as it lies in the photo.

    It is near 0 where the pattern is weak, or where both sides are copies of a third place.
    """
    scores = np.array(own_patterns(repeat, analysis, fingerprint))
    # The likelihood of each side's score if it is the source, over all strengths that the pattern may have.
    a, b = scores**2 / 2 + log_ndtr(scores)
    return float(b - a)


def both_original(repeat: Repeat, analysis: Analysis, fingerprint: np.ndarray) -> bool:
    """Whether each side plainly holds its own pattern, so that the scene repeats and nothing was copied."""
    lower, higher = sorted(own_patterns(repeat, analysis, fingerprint))
    return lower > max(3.0, higher / 2)


def own_patterns(repeat: Repeat, analysis: Analysis, fingerprint: np.ndarray) -> tuple[float, float]:
    """The standard scores of the shared noise with the fingerprint of side a, and with that of side b."""
    box = repeat.a.box
    shared = _weights(analysis, box, IDENTITY) + _weights(analysis, box, repeat.mapping)
    # In a chain of copies of copies only the two ends can be original.
    first, last = ~repeat.b.seen(box), ~repeat.a.seen(box, repeat.mapping)

    def score(end: np.ndarray, mapping: np.ndarray) -> float:
        sums = cell_colours(shared * facing(fingerprint, box, mapping) * (repeat.a.mask & end))
        return float(sums.sum() / (np.linalg.norm(sums) + 1e-30))

    return score(first, IDENTITY), score(last, repeat.mapping)


def whole_copy(repeat: Repeat, analysis: Analysis, fingerprint: np.ndarray) -> Patch:
    """All that was copied, given that side a is the copy.

    Where a copy covers part of its own source, what came from there repeats nowhere. It lies a whole number
    of steps behind side a, and carries the pattern of the place one step ahead.
    """
    a, mapping, shape = repeat.a, repeat.mapping, fingerprint.shape
    near = box_around(corners(a.box), _CONTACT, shape)
    behind = cv2.dilate(a.seen(near, mapping).view(np.uint8), np.ones((_CONTACT + 1,) * 2, np.uint8))
    if not behind[a.seen(near)].any():
        return a
    box, steps = _chain(repeat, shape)
    gain = cell_colours(_weights(analysis, box, IDENTITY) * (facing(fingerprint, box, mapping) - facing(fingerprint, box)))[..., 0]
    copy, source = (_cells(side.seen(box)) > 0.5 for side in (a, repeat.b))
    source &= ~copy
    known = np.r_[gain[copy], -gain[source]]
    if known.size < 2 or known.mean() <= 0:
        return a
    possible = cv2.dilate(_cells(np.logical_or.reduce([a.seen(box, step) for step in steps])), np.ones((5, 5))) > 0
    evidence = gain * 2 * known.mean() / known.var()
    evidence[~possible | source], evidence[copy] = -_CERTAIN, _CERTAIN
    cells = smooth_choice(evidence, _BORDER)
    visible = a.seen(box)
    hidden = cv2.morphologyEx((cells & ~copy).view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    added = (soft_pixels(cells, visible.shape) > 0.5) & (soft_pixels(hidden, visible.shape) > 0.01)
    return Patch.tight(box, visible | added)


def _chain(repeat: Repeat, shape: tuple[int, ...]) -> tuple[PixelBox, list[np.ndarray]]:
    """Powers of the mapping, enough to span twice the visible copy's length, and the box that they reach."""
    own, square = corners(repeat.a.box), np.r_[repeat.mapping, [[0, 0, 1]]]
    stride = max(np.hypot(*(moved(own, repeat.mapping) - own).T).mean(), _CONTACT)
    steps = [np.linalg.matrix_power(square, k + 1)[:2] for k in range(int(2 * max(repeat.a.mask.shape) / stride) + 1)]
    reached = [moved(own, cv2.invertAffineTransform(step)) for step in steps]
    return box_around(np.concatenate([own, *reached]), 2 * _CONTACT, shape), steps


def _weights(analysis: Analysis, box: PixelBox, mapping: np.ndarray) -> np.ndarray:
    return pattern_weights(facing(analysis.residual, box, mapping), facing(analysis.grey, box, mapping))


def _cells(mask: np.ndarray) -> np.ndarray:
    return cell_colours(mask.astype(np.float32))[..., 0]
