"""Random edits of the kinds that people make."""

from collections.abc import Callable

import cv2
import numpy as np

from prnuloc.simulation.edits import heal, splice
from prnuloc.simulation.shapes import random_shape
from training.sources import log_uniform

KINDS = {
    "insert": 0.3,
    "object": 0.1,
    "heal": 0.25,
    "mixed": 0.12,
    "backdrop": 0.07,
    "smooth": 0.03,
    "traceless": 0.13,
}
"""How often each kind is drawn. A traceless edit changes no pixel: only the evidence will give it away."""


def segment(pixels: np.ndarray, area: float, rng: np.random.Generator) -> np.ndarray:
    """A region of about `area` pixels whose outline follows the image's own edges."""
    height, width = pixels.shape[:2]
    small = cv2.resize(pixels, (width // 4, height // 4), interpolation=cv2.INTER_AREA)
    guess = random_shape(small.shape, area / 16, rng).astype(np.uint8)
    depth = cv2.distanceTransform(guess, cv2.DIST_L2, 3)
    distance = cv2.distanceTransform(1 - guess, cv2.DIST_L2, 3)
    markers = (depth > 0.6 * depth.max()) * 2 + (distance > rng.uniform(0.15, 0.6) * np.sqrt(area / 16))
    markers = np.pad(markers.astype(np.int32), 1)
    smooth = cv2.copyMakeBorder(cv2.GaussianBlur(small, (0, 0), 0.8), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    labels = cv2.watershed(smooth, markers)[1:-1, 1:-1]
    share = np.select([labels == 2, labels < 0], [1, 0.5]).astype(np.float32)
    return cv2.resize(cv2.GaussianBlur(share, (0, 0), 0.8), (width, height)) > 0.5


def forge(
    host: np.ndarray, donors: Callable[[], np.ndarray], kind: str, area: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Make one edit; `donors` gives other photos of the host's size. Returns the pixels and the mask."""
    donor = donors() if kind in ("insert", "object", "mixed", "backdrop") else host
    follows_edges = kind in ("object", "backdrop") or (kind == "traceless" and rng.random() < 0.6)
    outlined = donor if kind == "object" else host
    mask = segment(outlined, area, rng) if follows_edges else random_shape(host.shape, area, rng)
    if kind == "traceless" or not mask.any():
        return host, mask
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = np.s_[max(top - 32, 0) : top + height + 32, max(left - 32, 0) : left + width + 32]
    patch, inside, pasted = host[box], mask[box], mask[box]
    if kind in ("heal", "mixed"):
        patch = _cover(host, box, inside, rng)
    if kind == "mixed":
        rows, columns = np.indices(inside.shape, sparse=True)
        along = rng.normal() * rows + rng.normal() * columns
        pasted = inside & (along <= np.quantile(along[inside][::7], rng.uniform(0.25, 0.75)))
    if kind == "smooth":
        grain = rng.normal(0, rng.uniform(0, 3), (*inside.shape, 1))
        patch = splice(
            patch, cv2.blur(patch, (int(rng.integers(9, 60)),) * 2) + grain, inside, rng.uniform(1, 6)
        )
    elif kind != "heal":
        difference = np.subtract(
            cv2.mean(patch, pasted.view(np.uint8)), cv2.mean(donor[box], pasted.view(np.uint8))
        )
        matched = donor[box] + (min(rng.uniform(-0.1, 1.15), 1) * difference[:3]).astype(np.float32)
        patch = splice(
            patch, matched, pasted, log_uniform(rng, 0.4, 2) if rng.random() < 0.8 else rng.uniform(2, 8)
        )
    forged = host.copy()
    forged[box] = patch
    return forged, mask


def _cover(
    host: np.ndarray, box: tuple[slice, slice], inside: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Clone or heal from the best of a few nearby places."""
    rows, columns = (np.arange(side)[span] for side, span in zip(host.shape, box, strict=False))
    shifts = rng.integers(24, 400, (rng.integers(1, 12), 2))
    shifts *= rng.choice([-1, 1], shifts.shape)

    def source(shift: np.ndarray, step: int) -> np.ndarray:
        return host.take(rows[::step] - shift[0], 0, mode="wrap").take(
            columns[::step] - shift[1], 1, mode="wrap"
        )

    shift = min(shifts, key=lambda shift: cv2.absdiff(source(shift, 8), host[box][::8, ::8]).mean())
    feather = log_uniform(rng, 1, 9)
    if rng.random() < 0.25:
        return splice(host[box], source(shift, 1), inside, feather)
    return heal(host[box], source(shift, 1), inside, feather, log_uniform(rng, 7, 40))
