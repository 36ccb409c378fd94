"""Searching the small warps of a photo that lies nearly in place: keystone, lens bend and stabilisation."""

import math
from itertools import product

import numpy as np

from prnuloc.compute import parallel_map, vector_kernel
from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.correlation import emphasise
from prnuloc.geometry.families import GENERAL, SIMILARITY, Family
from prnuloc.geometry.resampling import corners, scaling, shrink, transform, whole
from prnuloc.geometry.shifts import Peak
from prnuloc.geometry.tiles import Surfaces

_SIDE = 48
_WORKING_PIXELS = 3.5e6
"""Larger photos are shrunk, at most to `_COARSEST`."""
_COARSEST = 0.42
_REACH = 0.022
"""Of the longer side."""
_STEP = 1.3
"""Pixels between the amounts of a warp, where it is largest."""
_BLOCKS = ((16, 1), (10, 3))
"""For local searches: a block's side in tiles, and how many blocks."""
_ZOOMS, _TILTS = range(-15, 6), range(-7, 8)
"""For stabilisation, in the steps of `_best_affine`: at 1080p, a zoom of up to 2% and half a degree."""
_FAMILIES = 2 + sum(count for _, count in _BLOCKS)

Slope = tuple[int, ...]
"""How the shift changes from one tile to the next, across and down."""


def find_warps(levelled: np.ndarray, fingerprint: np.ndarray, base: Alignment) -> list[Peak]:
    """The best of the warps of the whole frame, and the best affine ones of its richest parts."""
    factor = min(max(math.sqrt(_WORKING_PIXELS / levelled.size), _COARSEST), 1, 1.2 / base.scale)
    small = shrink(levelled, factor)
    pattern = emphasise(shrink(base.project(fingerprint), factor), base.scale * factor)
    reach = int(np.clip(_REACH * max(small.shape), 20, 56))
    surfaces = Surfaces.measure(small, pattern, _SIDE if small.size > 3e5 else 32, reach)
    points = surfaces.centres

    def peak(score: float, trials: float, moves: np.ndarray, family: Family) -> Peak:
        targets = base.to_sensor((points + moves) / factor)
        return Peak(
            score, trials * _FAMILIES, family.fit(base, points / factor, targets, np.ones(len(points))), 0
        )

    warps = _whole_frame_warps(transform(scaling(1, -np.divide(small.shape[::-1], 2)), points), small.shape)
    amounts = np.arange(-reach, reach, _STEP) + _STEP / 2
    scores = surfaces.scores(warps, amounts)
    which, amount = np.unravel_index(scores.argmax(), scores.shape)
    peaks = [peak(float(scores.max()), scores.size, warps[:, which] * amounts[amount], GENERAL)]
    similar = [((zoom, tilt), [(-tilt, zoom)]) for zoom in _ZOOMS for tilt in _TILTS]
    searches: list[tuple] = [(np.arange(len(points)).reshape(surfaces.grid), similar, 20, SIMILARITY)]
    slopes = list(product(range(-4, 5), repeat=2))
    for side, count in _BLOCKS:
        affine = [(across, slopes) for across in slopes]
        searches += [
            (block, affine, min(reach, 26), Family("any")) for block in _richest_blocks(surfaces, side, count)
        ]
    for block, choices, rows, family in searches:
        peaks.append(peak(*_best_affine(surfaces, block, choices, rows), family))
    return peaks


def _whole_frame_warps(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """N x M x 2: how points (from the centre) move under each kind of warp, for one pixel at most."""

    def perspective(at: np.ndarray) -> np.ndarray:
        x, y = (at / max(shape)).T
        one, none = np.ones_like(x), np.zeros_like(x)
        rows = [x, y, one, none, none, none, x * x, x * y], [none, none, none, x, y, one, x * y, y * y]
        return np.transpose(rows, (2, 0, 1))

    frame = corners(whole(shape)) - np.divide(shape[::-1], 2)
    by_corner = (perspective(points) @ np.linalg.inv(perspective(frame).reshape(8, 8))).astype(np.float32)
    # Each corner moves by one amount or stays. Some programs scale that to the side along which it moves.
    signs = np.array(list(product((1, 0, -1), repeat=8)))[: 3**8 // 2]
    diagonal = (np.abs(signs[:, ::2]) == np.abs(signs[:, 1::2])).all(1)
    mixed = signs[diagonal] * np.tile(np.divide(shape[::-1], max(shape)), 4)
    # Editors add a zoom that hides the corners: to a narrowed edge, a tilted view, or a lens's bend.
    inward = -np.sign(frame)
    edges = [(inward * np.outer(np.isin(range(4), pair), axis)).ravel() for pair, axis in _EDGES]
    views = (
        frame[None] * frame.T[:, :, None] / np.abs(frame[0])[:, None, None] / np.abs(frame).max()
    ).reshape(2, 8)
    radius = np.linalg.norm(frame[0])
    zoom = (points / radius)[..., None]
    kinds = np.dstack(
        [by_corner @ np.transpose([*edges, *views]), zoom * np.square(zoom).sum(1, keepdims=True)]
    )
    angles = np.linspace(0, np.pi, 120, endpoint=False)
    zoomed = 1.5 * (kinds[..., None] * np.cos(angles) + zoom[..., None] * np.sin(angles))
    moved = by_corner @ np.vstack([signs, mixed]).T.astype(np.float32)
    return np.dstack([moved, zoomed.reshape(len(points), 2, -1).astype(np.float32)]).swapaxes(1, 2)


_EDGES = ((0, 1), (1, 0)), ((2, 3), (1, 0)), ((0, 3), (0, 1)), ((1, 2), (0, 1))
"""Two corners, and the axis along which they draw together."""


def _richest_blocks(surfaces: Surfaces, side: int, count: int) -> list[np.ndarray]:
    """The indices of the tiles of squares that hold the most evidence and overlap little."""
    tiles = np.arange(len(surfaces.values)).reshape(surfaces.grid)
    squares = np.lib.stride_tricks.sliding_window_view(tiles, np.minimum(side, surfaces.grid).tolist())
    squares = squares.reshape(-1, *squares.shape[2:])
    evidence = surfaces.variances.copy()
    blocks: list[np.ndarray] = []
    while len(blocks) < count and evidence.sum() > 0.2 * surfaces.variances.sum():
        blocks.append(squares[evidence[squares].sum((1, 2)).argmax()])
        evidence[blocks[-1]] = 0
    return blocks


def _best_affine(
    surfaces: Surfaces, block: np.ndarray, choices: list[tuple[Slope, list[Slope]]], reach: int
) -> tuple[float, float, np.ndarray]:
    """Score, number of trials, and the shifts of all tiles, of the best affine warp of one block.

    `choices` pairs each slope along the rows with slopes along the columns, which then share the rows' sums.
    The block's centre may move by `reach` up or down, and by the surfaces' own reach across.
    """
    span, step = surfaces.values.shape[1], _STEP / (max(*block.shape, 4) / 2)

    def offsets(slopes: list[Slope], count: int) -> np.ndarray:
        moves = step * np.array(slopes)[:, None] * (np.arange(count) - (count - 1) / 2)[:, None]
        return (np.rint(moves) @ (1, span)).astype(np.int64)

    trials = [(offsets([across], block.shape[1])[0], offsets(down, len(block))) for across, down in choices]
    padding = int(max(np.abs(across).max() + np.abs(down).max() for across, down in trials))
    values = np.pad(surfaces.values[block].reshape(*block.shape, -1), ((0, 0), (0, 0), (padding, padding)))
    found = parallel_map(
        lambda pair: _best_sum(values, *pair, padding + (surfaces.reach - reach) * span), trials
    )
    (total, which, place), (across, down) = max(zip(found, choices, strict=True), key=lambda pair: pair[0][0])
    x, y = (step * (surfaces.centres - surfaces.centres[block].mean((0, 1))) / surfaces.side).T
    moves = (
        np.outer(x, across)
        + np.outer(y, down[which])
        + np.array([place % span - surfaces.reach, place // span - reach])
    )
    count = len(choices) * len(down) * span * (2 * reach + 1)
    return total / math.sqrt(surfaces.variances[block].sum() + 1e-30), count, moves


@vector_kernel
def _best_sum(
    values: np.ndarray, across: np.ndarray, down: np.ndarray, margin: int
) -> tuple[float, int, int]:
    """The highest sum of R x C flat surfaces, with its row of `down` and its place.

    Surface (r, c) is read `across[c] + down[row, r]` further on. `margin` places at either end are not tried.
    """
    length, spare = values.shape[2] - 2 * margin, np.abs(down).max()
    rows, total = np.zeros((len(values), length + 2 * spare), np.float32), np.empty(length, np.float32)
    for r in range(len(values)):
        for c in range(len(across)):
            source, target = values[r, c, margin - spare + across[c] :], rows[r]
            for i in range(len(target)):
                target[i] += source[i]
    best, best_row, best_place = np.float32(0), 0, 0
    for row in range(len(down)):
        total[:] = 0
        for r in range(len(values)):
            source = rows[r, spare + down[row, r] :]
            for i in range(length):
                total[i] += source[i]
        higher = 0
        for i in range(length):
            higher += total[i] > best
        if higher:
            best_place = int(total.argmax())
            best, best_row = total[best_place], row
    return float(best), best_row, best_place
