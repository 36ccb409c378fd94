"""Which side of a repeat is the copy: it carries the sensor pattern of its source, and not its own."""

import cv2
import numpy as np

from prnuloc.blocks import cell_colours
from prnuloc.clues.displaced import pattern_weights
from prnuloc.clues.repeated.extent import smooth_choice, soft_pixels
from prnuloc.clues.repeated.pair import IDENTITY, Patch, PixelBox, Repeat, box_around, corners, facing, moved
from prnuloc.geometry.correlation import log_p_value
from prnuloc.noise.residual import Analysis
from prnuloc.settings import CELL

_CONTACT = 16
_BORDER = 0.6
"""What one cell's length of outline costs, in nats."""
_CERTAIN = 50.0
_REACH = 0.3
"""How far a copy is expected to go on, as a share of the length over which it must. At most one step."""
_PRIOR = 0.4
"""What that expectation weighs for each cell of that length, in nats."""


def which_is_copy(repeat: Repeat, analysis: Analysis, fingerprint: np.ndarray) -> float:
    """ln of the odds that side a is the copy, given the fingerprint as it lies in the photo.

    It is near 0 where the pattern is weak, or where both sides are copies of a third place.
    """
    scores = np.array(own_patterns(repeat, analysis, fingerprint))
    # The likelihood of each side's score if it is the source, over all strengths that the pattern may have.
    a, b = scores**2 / 2 + [log_p_value(-score, 1) for score in scores]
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
    box, steps, stride = _chain(repeat, shape)
    visible = a.seen(box)
    copy = _cells(visible) > 0.5
    source = (_cells(repeat.b.seen(box)) > 0.5) & ~copy
    ahead = facing(fingerprint, box, mapping) - facing(fingerprint, box)
    gain = _cells(_weights(analysis, box, IDENTITY) * ahead)
    known = np.r_[gain[copy], -gain[source]]
    if known.size < 2 or known.mean() <= 0:
        return a
    evidence = gain * 2 * known.mean() / known.var()
    evidence += _continuation(copy, _behind(copy, box, mapping), stride / CELL)

    def reachable(within: np.ndarray) -> np.ndarray:
        """The cells from which steps lead to the visible part without leaving `within`."""
        chain = [_behind(copy, box, step) for step in steps]
        inside = np.logical_and.accumulate([_behind(_widened(within, 1), box, step) for step in steps])
        return _widened(copy | (inside & chain).any(0), 1)

    evidence[~reachable(np.ones_like(copy)) | source], evidence[copy] = -_CERTAIN, _CERTAIN
    cells = smooth_choice(np.pad(evidence, 1, constant_values=-_CERTAIN), _BORDER)[1:-1, 1:-1]
    _, labels = cv2.connectedComponents((cells & reachable(cells)).astype(np.uint8))
    cells = np.isin(labels, labels[copy])
    hidden = cv2.morphologyEx((cells & ~copy).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    added = (soft_pixels(cells, visible.shape) > 0.5) & (soft_pixels(hidden, visible.shape) > 0.01)
    return Patch.tight(box, visible | added)


def _continuation(copy: np.ndarray, behind: np.ndarray, stride: float) -> np.ndarray:
    """Prior log odds by cell. A visible part exactly one step thick is no chance: the copy goes on there."""
    contact = _widened(copy, 1) & _widened(behind, 1) & ~copy
    distance = cv2.distanceTransform((~contact).view(np.uint8), cv2.DIST_L2, 5)
    reach = min(_REACH * max(int(contact.sum()), 1), stride)
    return 2 * _PRIOR / reach * np.maximum(1 - distance / reach, 0)


def _behind(cells: np.ndarray, box: PixelBox, mapping: np.ndarray) -> np.ndarray:
    """Which cells of a box a mapping of pixels takes to some of them."""
    first = np.add(box[:2], (CELL - 1) / 2)
    frame = 0, 0, cells.shape[1], cells.shape[0]
    return Patch(frame, cells).seen(frame, np.c_[mapping[:, :2], (moved(first, mapping) - first) / CELL])


def _widened(cells: np.ndarray, by: int) -> np.ndarray:
    return cv2.dilate(cells.astype(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)) > 0


def _chain(repeat: Repeat, shape: tuple[int, ...]) -> tuple[PixelBox, list[np.ndarray], float]:
    """The box that enough steps back may reach, the mapping's powers for those, and the length of one."""
    own, square = corners(repeat.a.box), np.r_[repeat.mapping, [[0, 0, 1]]]
    stride = max(float(np.hypot(*(moved(own, repeat.mapping) - own).T).mean()), _CONTACT)
    count = int(1.5 * max(repeat.a.mask.shape) / stride) + 1
    steps = [np.linalg.matrix_power(square, k + 1)[:2] for k in range(count)]
    reached = [moved(own, cv2.invertAffineTransform(step)) for step in steps]
    return box_around(np.concatenate([own, *reached]), 2 * _CONTACT, shape), steps, stride


def _weights(analysis: Analysis, box: PixelBox, mapping: np.ndarray) -> np.ndarray:
    return pattern_weights(facing(analysis.residual, box, mapping), facing(analysis.grey, box, mapping))


def _cells(mask: np.ndarray) -> np.ndarray:
    return cell_colours(mask.astype(np.float32))[..., 0]
