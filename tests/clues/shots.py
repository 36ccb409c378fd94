"""Simulated photos for the tests of repeated noise and of the displaced pattern."""

from functools import cache

import cv2
import numpy as np

from prnuloc.noise.residual import analyse
from prnuloc.simulation.camera import SimulatedCamera, resave
from prnuloc.simulation.edits import heal
from prnuloc.simulation.scenes import random_scene

SHAPE = (480, 640)
CAMERA = SimulatedCamera(SHAPE, 1, strength=0.015, noise=0.02)


@cache
def shot(seed=0):
    rng = np.random.default_rng(seed)
    return CAMERA.shoot(60 + 0.6 * random_scene(SHAPE, rng), rng)


def disc(x, y, radius):
    rows, columns = np.ogrid[: SHAPE[0], : SHAPE[1]]
    return np.hypot(columns - x, rows - y) < radius


def shift(x, y):
    return np.array([[1.0, 0, x], [0, 1, y]])


def pasted(host, mask, mapping, donor=None):
    """The mask healed from where the mapping takes it."""
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return heal(
        host, cv2.warpAffine(host if donor is None else donor, mapping, SHAPE[::-1], flags=flags), mask, 1.5
    )


def saved(pixels, quality=92):
    return analyse(resave(pixels, quality))


def overlap(found, truth):
    """F1."""
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())
