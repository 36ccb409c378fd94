"""Random edits of the kinds that people make."""

import cv2
import numpy as np

from prnuloc.blocks import CellGrid
from prnuloc.simulation.edits import heal, splice
from prnuloc.simulation.shapes import random_shape
from training.sources import log_uniform

Box = tuple[slice, slice]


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


def outline(pixels: np.ndarray, area: float, follows_edges: bool, rng: np.random.Generator) -> np.ndarray:
    """A mask that follows an object, or else is drawn freely, or is the dab of a round brush."""
    if follows_edges:
        return segment(pixels, area, rng)
    if rng.random() < 0.88:
        return random_shape(pixels.shape, area, rng)
    centre, radii = (
        rng.uniform(0.1, 0.9, 2) * pixels.shape[1::-1],
        np.sqrt(area / np.pi) * rng.uniform(0.8, 1.2, 2),
    )
    dab = centre.tolist(), (2 * radii).tolist(), rng.uniform(0, 180)
    return cv2.ellipse(np.zeros(pixels.shape[:2], np.uint8), dab, 1, -1).view(bool)


def paste(
    host: np.ndarray, donor: np.ndarray, mask: np.ndarray, rng: np.random.Generator, *, move: bool
) -> np.ndarray:
    """Fill the mask from a donor of the host's size, with more or less care.

    If `move`, the donor shifts to the best of a few places, half of the time by whole JPEG blocks.
    """
    box = _around(mask)
    below, inside = host[box], mask[box]
    patch = _best_fit(host, donor, box, inside, rng) if move else donor[box]
    if donor is not host and rng.random() < 0.25:
        patch = _match_grain(below, patch, inside, rng)
    if rng.random() < (0.75 if move else 0.3):
        return _with(host, box, heal(below, patch, inside, log_uniform(rng, 0.8, 7), log_uniform(rng, 7, 60)))
    difference = np.subtract(*(cv2.mean(image, inside.view(np.uint8))[:3] for image in (below, patch)))
    matched = patch + np.rint(min(rng.uniform(-0.1, 1.3), 1) * difference).astype(np.float32)
    feather = log_uniform(rng, 0.4, 2) if rng.random() < 0.75 else rng.uniform(2, 8)
    return _with(host, box, splice(below, matched, inside, feather))


def paint_over(host: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blur the mask's content away, and perhaps add grain."""
    box = _around(mask)
    patch = cv2.blur(host[box], (int(rng.integers(7, 70)),) * 2)
    patch = _match_grain(host[box], patch, mask[box], rng) if rng.random() < 0.7 else patch
    return _with(host, box, splice(host[box], patch, mask[box], rng.uniform(1, 6)))


def cell_shares(mask: np.ndarray) -> np.ndarray:
    return CellGrid(mask.shape).shares(mask)


def _around(mask: np.ndarray) -> Box:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[max(top - 32, 0) : top + height + 32, max(left - 32, 0) : left + width + 32]


def _with(host: np.ndarray, box: Box, patch: np.ndarray) -> np.ndarray:
    forged = host.copy()
    forged[box] = patch
    return forged


def _best_fit(
    host: np.ndarray, donor: np.ndarray, box: Box, inside: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    rows, columns = (np.arange(side)[span] for side, span in zip(host.shape, box, strict=False))
    unit = 16 if rng.random() < 0.5 else 1
    shifts = rng.integers(32, 420, (rng.integers(1, 16), 2)) // unit * unit
    shifts *= rng.choice([-1, 1], shifts.shape)

    def source(shift: np.ndarray, step: int) -> np.ndarray:
        lines = donor.take(rows[::step] - shift[0], 0, mode="wrap")
        return lines.take(columns[::step] - shift[1], 1, mode="wrap")

    sample, weight = host[box][::8, ::8].astype(np.float32), inside[::8, ::8, None]
    return source(min(shifts, key=lambda shift: (np.abs(source(shift, 8) - sample) * weight).sum()), 1)


def _match_grain(
    below: np.ndarray, patch: np.ndarray, inside: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Add noise to the patch, or dull its own, until its finest detail is about as strong as the host's."""
    images = [image.astype(np.float32) for image in (below, patch)]
    details = [image - cv2.GaussianBlur(image, (5, 5), 1) for image in images]
    wanted, has = (1.48 * float(np.median(np.abs(detail[..., 1][inside]))) + 0.05 for detail in details)
    if has > wanted:
        return images[1] - (1 - max(wanted / has, 0.4)) * details[1]
    grain = cv2.GaussianBlur(rng.standard_normal(inside.shape, np.float32), (5, 5), rng.uniform(0.3, 0.8))
    fine = float((grain - cv2.GaussianBlur(grain, (5, 5), 1)).std())
    return images[1] + grain[..., None] * ((wanted**2 - has**2) ** 0.5 / fine)
