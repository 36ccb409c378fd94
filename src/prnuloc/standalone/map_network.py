"""Fusing anyone's probability maps with a network."""

from itertools import product

import cv2
import numpy as np

from prnuloc.clues.evidence_model import shipped
from prnuloc.clues.missing.cells import log_colour
from prnuloc.clues.outline import logistic, refine
from prnuloc.compute import parallel_map
from prnuloc.decision import Decision
from prnuloc.noise.residual import LUMA

SCALES = 7
"""Any number of maps is interpolated to this many."""
GUIDES = 10
"""The number of `guide_planes`."""
_CONFIDENT, _LARGEST_GAIN = 8.0, 4.0


def guide_planes(guide: np.ndarray) -> np.ndarray:
    """GUIDES x h x w from a 2h x 2w x 3 guide: light, tint, edges, clipping, and ones where it is."""
    colours = log_colour(guide.astype(np.float32))
    mean = cv2.resize(colours, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
    grey = np.einsum("yxc,c->yx", colours, LUMA)
    a, b, c, d = grey[::2, ::2], grey[::2, 1::2], grey[1::2, ::2], grey[1::2, 1::2]
    detail = np.arcsinh(5 * np.stack([a + b - c - d, a - b + c - d, a - b - c + d])) / 2
    brightness = mean.mean(0)
    planes = [
        brightness,
        brightness - brightness.mean(),
        *(3 * (mean - brightness)[::2]),
        *detail,
        cv2.blur(np.abs(detail).sum(0), (3, 3)),
        np.clip(10 * (mean.max(0) - log_colour(np.array(240, np.float32))), 0, 1),
        np.ones_like(brightness),
    ]
    return np.stack(planes)


def mixing(count: int) -> np.ndarray:
    """The SCALES x `count` weights that interpolate so many maps."""
    places = np.linspace(0, count - 1, SCALES)
    return np.maximum(1 - np.abs(places[:, None] - np.arange(count)), 0).astype(np.float32)


def _embolden(maps: np.ndarray) -> np.ndarray:
    """Scale up the log odds of timid maps: in training, the last map is mostly near 0 or 1."""
    odds = np.log((maps + np.float32(1e-6)) / (1 - maps + np.float32(1e-6)))
    gain = min(_CONFIDENT / (float(np.quantile(np.abs(odds[-1]), 0.75)) + 1e-6), _LARGEST_GAIN)
    return logistic(gain * odds) if gain > 1 else maps


def fuse_learned(maps: np.ndarray, guide: np.ndarray) -> Decision:
    """Fuse S x h x w maps, small windows first, along the structure of the guide's pixels."""
    height, width = maps.shape[1:]
    small = np.atleast_3d(cv2.resize(guide, (2 * width, 2 * height), interpolation=cv2.INTER_AREA))
    centred = np.einsum("ts,syx->tyx", mixing(len(maps)), 2 * _embolden(maps) - 1)
    colours = np.broadcast_to(small, (2 * height, 2 * width, 3))

    def mirrored(steps: tuple[int, ...]) -> np.ndarray:
        view = np.s_[:: steps[0], :: steps[1]]
        planes = np.concatenate([centred[:, *view], guide_planes(np.ascontiguousarray(colours[view]))])
        return shipped().run("fusion", planes)[0][view]

    # The network errs differently on each mirror image, so their mean is better than any.
    odds = np.mean(parallel_map(mirrored, product((1, -1), repeat=2)), axis=0)
    return Decision(grid=refine(odds, guide), shape=guide.shape[:2])
