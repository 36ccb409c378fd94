"""Edited photos, measured on the cell grid. All three networks learn from the same ones."""

from collections.abc import Callable
from copy import copy
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.calibration import calibrate, gather
from prnuloc.clues.missing.cells import BANDS, FEATURES, Cells, measure_cells
from prnuloc.clues.missing.pooling import pooling_inputs
from prnuloc.compute import run_inline, thread_count
from prnuloc.imaging.writing import as_bytes
from prnuloc.noise.residual import analyse
from prnuloc.settings import CELL
from prnuloc.standalone.map_network import guide_planes
from training.forgeries import outline, paint_over, paste
from training.processing import finish, random_camera, restage, save_again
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


def _planes(count: int) -> tuple:
    return np.float16, (count, *GRID)


EXAMPLE = np.dtype(
    [
        ("camera", np.int32),
        ("has_pattern", np.bool_),
        ("features", *_planes(FEATURES)),
        ("roughness", *_planes(BANDS)),
        ("scores", *_planes(BANDS)),
        ("displaced", *_planes(BANDS)),
        ("coverage", np.float16, GRID),
        ("shares", *_planes(EDITS + 1)),
        ("guide", *_planes(10)),
    ],
    align=True,
)
"""`shares`: the part of each cell in each edit, and last in an outline that changed no pixel."""
WEIGHED = np.dtype([("inputs", *_planes(4 + FEATURES)), ("displaced", np.float16, GRID)])
"""An example as the pooling network reads it."""


def example(sources: Sources, rng: np.random.Generator) -> tuple:
    """One `EXAMPLE`."""
    host = _host(sources, rng)
    pixels, masks = host.pixels, np.zeros((EDITS + 1, *SHAPE), np.uint8)
    for edit in range(rng.choice(EDITS + 1, p=(0.08, 0.5, 0.28, 0.14))):
        pixels, masks[edit] = _edit(pixels, host, sources, edit, rng)
        masks[:edit] &= ~masks[edit]
    masks[-1] = outline(pixels, log_uniform(rng, 12_000, 350_000), rng.random() < 0.5, rng) & ~masks.any(0)
    fingerprint = rng.standard_normal(SHAPE, np.float32) if host.fingerprint is None else host.fingerprint
    if (
        rng.random() < 0.22
    ):  # Cropped or straightened afterwards, so that no JPEG grid lines up with the cells.
        angle, scale = (0, 1) if rng.random() < 0.3 else (rng.uniform(-5, 5), log_uniform(rng, 1, 1.6))
        matrix = cv2.getRotationMatrix2D((SHAPE[1] / 2, SHAPE[0] / 2), angle, scale)
        matrix[:, 2] += rng.integers(CELL, size=2)

        def move(image: np.ndarray, how: int = cv2.INTER_CUBIC) -> np.ndarray:
            return cv2.warpAffine(image, matrix, SHAPE[::-1], flags=how, borderMode=cv2.BORDER_REFLECT)

        pixels, fingerprint = move(pixels), move(fingerprint)
        masks = [move(mask, cv2.INTER_NEAREST) for mask in masks]
    pixels = finish(pixels, rng)
    cells = measure_cells(analyse(pixels), fingerprint)
    shares = [
        cv2.resize(mask * np.uint8(255), GRID[::-1], interpolation=cv2.INTER_AREA) / 255 for mask in masks
    ]
    guide = guide_planes(cv2.resize(pixels, (2 * GRID[1], 2 * GRID[0]), interpolation=cv2.INTER_AREA))
    measured = cells.features, cells.roughness, cells.scores, cells.displaced, cells.coverage
    return host.camera, host.fingerprint is not None, *measured, shares, guide


def weighed(stored: np.void, model: EvidenceModel) -> tuple:
    """One `WEIGHED`. Without a fingerprint, μ is only the network's prediction."""
    cells = Cells(**{name: stored[name].astype(np.float32) for name in Cells.__annotations__})
    evidence = gather(cells, model)
    trust = 1 - 0.98 * stored["shares"][:EDITS].sum(0, dtype=np.float32).clip(0, 1)
    expected = calibrate(evidence, trust).expected if stored["has_pattern"] else evidence.predicted
    return pooling_inputs(evidence, expected), evidence.displaced


def fill(path: Path, kind: np.dtype, count: int, make: Callable[[int], tuple]) -> np.ndarray:
    """The array of ``make(index)`` at `path`, made on all cores unless it is there."""
    if not path.exists():
        partial = path.with_suffix(".partial")
        stored = np.lib.format.open_memmap(partial, "w+", kind, (count,))
        stored[0] = make(0)  # Compiles before the fork.

        def store(first: int) -> None:
            run_inline()
            for index in range(first + 1, count, thread_count()):
                stored[index] = make(index)

        workers = [
            get_context("fork").Process(target=store, args=(first,)) for first in range(thread_count())
        ]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        if any(worker.exitcode for worker in workers):
            raise RuntimeError(f"{path} could not be made")
        partial.rename(path)
    return np.load(path, mmap_mode="c")


def _host(sources: Sources, rng: np.random.Generator) -> Host:
    """A real photo with its own noise, perhaps reduced; or a scene through a simulated camera."""
    kind = rng.random()
    if kind < 0.14:
        camera = random_camera(SHAPE, rng)
        steady = copy(camera)  # One flat field with little noise stands for the mean of many.
        steady.noise, steady.denoise, steady.quality = camera.noise / 5, 0, None
        pixels = camera.shoot(restage(pick(sources.scenes, rng).pixels, SHAPE, rng), rng)
        return Host(pixels, fingerprint=analyse(steady.flat_field(rng)).residual)
    host = pick(sources.redrawn, rng) if kind < 0.28 and sources.redrawn else sources.photo(0.36, rng)
    room = min(np.divide(host.pixels.shape[:2], SHAPE))
    reduction = log_uniform(rng, 1, room) if host.redrawn is None and rng.random() < 0.2 else 1
    host = host.part(random_window(host.pixels.shape, tuple(int(side * reduction) for side in SHAPE), rng))
    flip = int(rng.integers(-1, 2))
    pixels, fingerprint, redrawn = (
        None
        if plane is None
        else cv2.flip(cv2.resize(plane, SHAPE[::-1], interpolation=cv2.INTER_AREA), flip)
        for plane in (host.pixels, host.fingerprint, host.redrawn)
    )
    if fingerprint is None and redrawn is None and rng.random() < 0.4:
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
        left, top, width, height = cv2.boundingRect((host.redrawn != pixels).any(2).view(np.uint8))
        box, mask = np.s_[top + 8 : top + height - 8, left + 8 : left + width - 8], np.zeros(SHAPE, bool)
        mask[box] = outline(
            pixels[box], log_uniform(rng, 0.08, 0.6) * width * height, rng.random() < 0.2, rng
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
