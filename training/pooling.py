"""Training the network that pools evidence.

Edits are made in pixels, so that their looks are real. The evidence is drawn anew at every step, on the
cell grid, and some edits keep theirs: the network must not learn to flag whatever looks pasted.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import torch
from torch.nn import functional

from prnuloc.clues.evidence_model import shipped
from prnuloc.clues.missing.cells import BANDS, FEATURES, measure_cells
from prnuloc.clues.missing.pooling import network_inputs
from prnuloc.noise.residual import analyse
from prnuloc.settings import CELL
from prnuloc.simulation.camera import resave
from training.forgeries import KINDS, forge
from training.sources import Sources, log_uniform, pick, pixels_of, process, random_crop, restage

GRID = (112, 144)
SHAPE = (GRID[0] * CELL, GRID[1] * CELL)
EDITS = 3
STRENGTH, SHARES, GUIDE = (
    FEATURES,
    slice(FEATURES + 1, FEATURES + 1 + EDITS),
    slice(FEATURES + 1 + EDITS, None),
)
"""An example's planes: features, the pattern's strength, each edit's share of the cell, 2x2 RGB samples."""
KEPT = 0.3
"""The share of edits that keep their evidence and count as untouched."""


def _photo(sources: Sources, rng: np.random.Generator) -> np.ndarray:
    """A crop that keeps the photo's own noise and JPEG grid, or a restaged scene with new ones."""
    pixels = pixels_of(pick(sources.scenes if rng.random() < 0.72 else sources.references, rng))
    if rng.random() < 0.3:
        grain = rng.standard_normal((*SHAPE, 1), np.float32) * np.float32(log_uniform(rng, 0.5, 4))
        scene = np.clip(restage(pixels, SHAPE, rng) + grain, 0, 255).astype(np.uint8)
        return scene if rng.random() < 0.2 else resave(scene, int(rng.integers(70, 100)))
    crop = cv2.flip(pixels[random_crop(pixels.shape, SHAPE, CELL, rng)], int(rng.integers(-1, 2)))
    return crop if rng.random() < 0.6 else np.ascontiguousarray(crop[..., rng.permutation(3)])


def _donor(sources: Sources, rng: np.random.Generator) -> np.ndarray:
    photo = _photo(sources, rng)
    return photo if rng.random() < 0.5 else np.roll(photo, rng.integers(CELL, size=2), (0, 1))


def example(sources: Sources, rng: np.random.Generator, move: Callable = np.asarray) -> np.ndarray:
    """A photo with up to `EDITS` edits, on the cell grid. `move` is applied to the finished forgery."""
    pixels, shares = _photo(sources, rng), np.zeros((EDITS, *GRID), np.float32)
    for edit in range(rng.choice(EDITS + 1, p=(0.05, 0.5, 0.3, 0.15))):
        kind = rng.choice(list(KINDS), p=list(KINDS.values()))
        large = edit == 0 and (kind == "backdrop" or rng.random() < 0.1)
        area = log_uniform(rng, 200_000, 750_000) if large else log_uniform(rng, 7_000, 280_000 / (1 + edit))
        pixels, mask = forge(pixels, partial(_donor, sources, rng), kind, area, rng)
        shares[edit] = cv2.resize(
            move(mask.astype(np.float32)).clip(0, 1), GRID[::-1], interpolation=cv2.INTER_AREA
        )
        shares[:edit] *= 1 - shares[edit]
    analysis = analyse(process(move(pixels), rng))
    features = measure_cells(analysis, analysis.residual).features
    bands = np.exp(shipped().run("strength", features) + rng.normal(0, 0.4, (BANDS, 1, 1)))
    guide = cv2.resize(analysis.pixels, (2 * GRID[1], 2 * GRID[0]), interpolation=cv2.INTER_AREA)
    guide = guide.reshape(GRID[0], 2, GRID[1], 2, 3).transpose(1, 3, 4, 0, 2).reshape(12, *GRID)
    return np.concatenate([features, np.linalg.norm(bands, axis=0)[None], shares, guide]).astype(np.float16)


def moved_example(sources: Sources, rng: np.random.Generator) -> np.ndarray:
    """As a rule cropped or resized after editing, so that no JPEG grid lines up with the cells."""
    if rng.random() < 0.45:
        return example(sources, rng)
    scale = 1 if rng.random() < 0.4 else log_uniform(rng, 0.6, 1.7)
    shifts = np.rint((1 - scale) * np.array(SHAPE[::-1]) / 2) + rng.integers(CELL, size=2)
    matrix = np.column_stack([scale * np.eye(2), shifts])
    options = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REFLECT}
    return example(sources, rng, partial(cv2.warpAffine, M=matrix, dsize=SHAPE[::-1], **options))


def turned(examples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random example, randomly mirrored. Float32."""
    planes = torch.from_numpy(examples[rng.integers(len(examples))]).float()
    return planes.flip([axis for axis in (1, 2) if rng.random() < 0.5]).numpy()


def smooth_field(step: int, rng: np.random.Generator) -> np.ndarray:
    """Unit noise that changes over about `step` cells."""
    knots = rng.standard_normal((GRID[0] // step + 3, GRID[1] // step + 3), np.float32)
    top, left = rng.integers(step, size=2)
    field = cv2.resize(knots, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
    return field[top : top + GRID[0], left : left + GRID[1]]


def misfit(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The shape of a prediction's error: part smooth, part tied to content. About unit variance."""
    content = np.einsum("f,fyx->yx", rng.standard_normal(FEATURES, np.float32), features)
    content = np.tanh(
        cv2.blur(content - content.mean(), (3, 3)) / (content.std() + 1e-3) + np.float32(rng.normal(0, 0.7))
    )
    content = (content - content.mean()) / (content.std() + np.float32(0.1))
    return 0.7 * content + 0.5 * smooth_field(48, rng) + 0.4 * smooth_field(12, rng)


def draw_truth(planes: np.ndarray, kept: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Choose which edits count. Returns each cell's forged share, and how much pattern it keeps."""
    forged, remaining = np.zeros(GRID, np.float32), np.ones(GRID, np.float32)
    for share in planes[SHARES]:
        if rng.random() < kept:
            remaining += share * np.float32(rng.normal(0, 0.15))
        else:
            forged += share
            remaining -= share * np.float32(1 if rng.random() < 0.85 else rng.uniform(0.7, 1))
    return forged.clip(0, 1), remaining


def draw(examples: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The network's inputs and the truth, for a camera of random strength."""
    planes = turned(examples, rng)
    features, strength = planes[:FEATURES], planes[STRENGTH] ** np.float32(rng.uniform(0.6, 1.3))
    expected = strength * np.float32(
        np.exp(rng.normal(-1.75, 0.85)) / np.sqrt(np.square(strength).mean() + 1e-9)
    )
    forged, remaining = draw_truth(planes, KEPT, rng)
    error = np.float32(log_uniform(rng, 0.08, 0.35)) * misfit(features, rng) + np.float32(rng.normal(0, 0.1))
    noise = rng.standard_normal(GRID, np.float32)
    noise = 0.94 * noise + np.float32(rng.uniform(0, 0.5)) * cv2.blur(noise, (3, 3))
    score = noise + expected * remaining * np.maximum(1 + error, 0)
    if rng.random() < 0.08:
        score = expected / 2  # As when the network is asked which objects stand out to the eye.
    jitter = np.exp(rng.normal(0, 0.15, (FEATURES, 1, 1))).astype(np.float32)
    return network_inputs(features * jitter, score, expected), forged


def mask_loss(network: torch.nn.Module, samples: list[tuple[np.ndarray, np.ndarray]]) -> torch.Tensor:
    """Cross-entropy, heavier along outlines, plus one minus a soft F1 for each photo that has an edit."""
    planes, truth = (torch.from_numpy(np.stack(column)) for column in zip(*samples, strict=True))
    logits, truth = network(planes.contiguous(memory_format=torch.channels_last)).float(), truth[:, None]
    near = functional.avg_pool2d(truth, 5, 1, 2, count_include_pad=False)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, 1 + 10 * near * (1 - near))
    found, area = logits.sigmoid(), truth.sum((1, 2, 3))
    f1 = 2 * (found * truth).sum((1, 2, 3)) / (found.sum((1, 2, 3)) + area + 1)
    return entropy + 0.3 * ((1 - f1) * (area > 0)).mean()


def loss(network: torch.nn.Module, examples: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
    return mask_loss(network, [draw(examples, rng) for _ in range(8)])
