"""Choosing a photo, and making a few edits to it."""

from copy import copy

import cv2
import numpy as np

from prnuloc.imaging.writing import as_bytes
from prnuloc.noise.residual import analyse
from prnuloc.settings import CELL
from training.forgeries import outline, paint_over, paste
from training.processing import random_camera, restage, save_again
from training.sources import ALWAYS, CAMERAS, Host, Sources, log_uniform, pick, random_window, resize

GRID = (112, 144)
SHAPE = (GRID[0] * CELL, GRID[1] * CELL)
EDITS = 3
KINDS = {
    "foreign": 0.27,
    "object": 0.1,
    "shot": 0.2,
    "clone": 0.2,
    "mixed": 0.08,
    "backdrop": 0.06,
    "painted": 0.09,
}
"""How often each kind of edit is drawn, but for the first on a host that has a redrawn twin."""


def make_edits(host: Host, sources: Sources, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The edited pixels, and `EDITS` masks that do not overlap. Some stay empty."""
    pixels, masks = host.pixels, np.zeros((EDITS, *SHAPE), bool)
    for edit in range(rng.choice(EDITS + 1, p=(0.08, 0.5, 0.28, 0.14))):
        pixels, masks[edit] = _edit(pixels, host, sources, edit, rng)
        masks[:edit] &= ~masks[edit]
    return pixels, masks


def choose_host(sources: Sources, rng: np.random.Generator) -> Host:
    """A real photo with its own noise, perhaps reduced; or a scene through a simulated camera."""
    kind = rng.random()
    if kind < 0.12:
        camera = random_camera(SHAPE, rng)
        steady = copy(camera)  # One flat field with little noise stands for the mean of many.
        steady.noise, steady.denoise, steady.quality = camera.noise / 5, 0, None
        pixels = camera.shoot(restage(pick(sources.scenes, rng).pixels, SHAPE, rng), rng)
        return Host(pixels, fingerprint=analyse(steady.flat_field(rng)).residual)
    host = pick(sources.redrawn, rng) if kind < 0.31 and sources.redrawn else sources.photo(0.36, rng)
    room = min(np.divide(host.pixels.shape[:2], SHAPE))
    reduction = log_uniform(rng, 1, room) if host.redrawn is None and rng.random() < 0.17 else 1
    host = host.part(random_window(host.pixels.shape, tuple(int(side * reduction) for side in SHAPE), rng))
    flip = int(rng.integers(-1, 2))
    pixels, fingerprint, redrawn = (
        None
        if plane is None
        else cv2.flip(cv2.resize(plane, SHAPE[::-1], interpolation=cv2.INTER_AREA), flip)
        for plane in (host.pixels, host.fingerprint, host.redrawn)
    )
    if fingerprint is None and redrawn is None and rng.random() < 0.15:
        pixels = np.ascontiguousarray(pixels[..., rng.permutation(3)])
    if reduction > 1 and rng.random() < 0.5:
        pixels = save_again(pixels, rng.integers(80, 98), rng)
    return Host(pixels, host.camera, fingerprint, redrawn)


def _donor(sources: Sources, camera: int, rng: np.random.Generator) -> np.ndarray:
    """A photo of this camera, or with -1 of another. Those of a fold's cameras never reach the other fold."""
    if camera < 0 and rng.random() < 0.15:
        camera = CAMERAS.index(pick(ALWAYS, rng))
    pixels = pick(sources.cameras[camera] if camera >= 0 else sources.scenes, rng).pixels
    if camera < 0 and rng.random() < 0.25:
        return as_bytes(restage(pixels, SHAPE, rng))
    return resize(pixels[random_window(pixels.shape, SHAPE, rng)], SHAPE, rng)


def _edit(
    pixels: np.ndarray, host: Host, sources: Sources, number: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    if host.redrawn is not None and number == 0:
        box, mask = host.redrawn_box, np.zeros(SHAPE, bool)
        mask[box] = outline(
            pixels[box], log_uniform(rng, 0.1, 0.75) * mask[box].size, rng.random() < 0.2, rng
        )
        return (paste(pixels, host.redrawn, mask, rng, move=False) if mask.any() else pixels), mask
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    large = number == 0 and (kind == "backdrop" or rng.random() < 0.08)
    area = log_uniform(rng, 200_000, 700_000) if large else log_uniform(rng, 6_000, 280_000 / (1 + number))
    donor = (
        pixels if kind in ("clone", "mixed") else _donor(sources, host.camera if kind == "shot" else -1, rng)
    )
    follows_edges = kind in ("object", "backdrop") or rng.random() < 0.12
    mask = outline(donor if kind == "object" else pixels, area, follows_edges, rng)
    if not mask.any():
        return pixels, mask
    if kind == "painted":
        return paint_over(pixels, mask, rng), mask
    if kind in ("object", "backdrop"):
        shift = rng.integers(CELL, size=2) * (rng.random() < 0.5)
        return paste(pixels, np.roll(donor, shift, (0, 1)), mask, rng, move=False), mask
    pixels = paste(pixels, donor, mask, rng, move=True)
    if kind == "mixed":
        rows, columns = np.indices(SHAPE, np.float32, sparse=True)
        along = np.float32(rng.normal()) * rows + np.float32(rng.normal()) * columns
        part = mask & (along <= np.quantile(along[mask][::7], rng.uniform(0.25, 0.75)))
        pixels = paste(pixels, _donor(sources, -1, rng), part, rng, move=False)
    return pixels, mask
