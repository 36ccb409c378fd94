"""Searching the small warps of a photo that lies nearly in place: keystone, lens bend and stabilisation."""

import math
from itertools import product

import numpy as np

from prnuloc.compute import for_bands, parallel_map, vector_kernel
from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.beam import likeliest_warp
from prnuloc.geometry.correlation import emphasise
from prnuloc.geometry.families import FIELD_MODES, GENERAL, MODE_SPREADS, SIMILARITY, SMOOTH, Family
from prnuloc.geometry.resampling import corners, shrink, whole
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
_BLOCKS = ((15, 1), (10, 3))
"""For local searches: a block's side in tiles, and how many blocks."""
_ZOOMS, _TILTS = range(-15, 6), range(-7, 8)
"""For stabilisation, in steps at the frame's ends: at 1080p, a zoom of up to 2% and half a degree."""
_CORNER_SPREAD = 0.006
"""Of the longer side: how far a corner is expected to move."""
_FIELD_SHIFT = 1.5
_FAMILIES = 4 + sum(count for _, count in _BLOCKS)
_AT_ONCE = 5
"""Surfaces that are added in one pass."""


def find_warps(levelled: np.ndarray, fingerprint: np.ndarray, base: Alignment) -> list[Peak]:
    """The best warps of the whole frame, the best smooth field, and the best affine warps of rich parts."""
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

    basis, warps = _whole_frame_warps(points - np.divide(small.shape[::-1], 2), small.shape)
    amounts = np.arange(-reach, reach, _STEP) + _STEP / 2
    scores = surfaces.scores(basis, warps, amounts)
    which, amount = np.unravel_index(scores.argmax(), scores.shape)
    peaks = [
        peak(float(scores.max()), scores.size, basis @ warps[which] * amounts[amount], GENERAL),
        peak(*_best_similarity(surfaces), SIMILARITY),
    ]
    peaks += [
        peak(*likeliest_warp(surfaces, _perspective_prior(points, small.shape)), Family("any")),
        peak(*likeliest_warp(surfaces, _field_prior(base.node_weights(points / factor))), SMOOTH),
    ]
    for side, count in _BLOCKS:
        blocks = _richest_blocks(surfaces, side, count)
        peaks += [peak(*_best_affine(surfaces, block, min(reach, 26)), Family("any")) for block in blocks]
    return peaks


def _whole_frame_warps(points: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """How points (from the centre) move with the four corners, a bend and a zoom: N x 2 x 10.

    Also M x 10 mixes of those, each of which moves a point by about one pixel at most.
    """

    def perspective(at: np.ndarray) -> np.ndarray:
        x, y = (at / max(shape)).T
        one, none = np.ones_like(x), np.zeros_like(x)
        rows = [x, y, one, none, none, none, x * x, x * y], [none, none, none, x, y, one, x * y, y * y]
        return np.transpose(rows, (2, 0, 1))

    frame = corners(whole(shape)) - np.divide(shape[::-1], 2)
    by_corner = perspective(points) @ np.linalg.inv(perspective(frame).reshape(8, 8))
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
    zoom = (points / np.linalg.norm(frame[0]))[..., None]
    basis = np.dstack([by_corner, zoom * np.square(zoom).sum(1, keepdims=True), zoom])
    axes, angles = np.eye(10), np.linspace(0, np.pi, 120, endpoint=False)[:, None, None]
    kinds = np.vstack([np.array([*edges, *views]) @ axes[:8], axes[8]])
    zoomed = 1.5 * (kinds * np.cos(angles) + axes[9] * np.sin(angles))
    return basis, np.vstack([np.vstack([signs, mixed]) @ axes[:8], zoomed.reshape(-1, 10)])


_EDGES = ((0, 1), (1, 0)), ((2, 3), (1, 0)), ((0, 3), (0, 1)), ((1, 2), (0, 1))
"""Two corners, and the axis along which they draw together."""


def _perspective_prior(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """For `likeliest_warp`: each corner moves on its own, and points bunch up a little between them."""
    x, y = (2 * points / shape[::-1] - 1).T
    aspect = shape[1] / shape[0]
    terms = [np.ones_like(x), x, y, x * y, 0.7 * aspect * (x * x - 1), 0.7 / aspect * (y * y - 1)]
    return _CORNER_SPREAD * max(shape) / 2 * np.transpose(terms)


def _field_prior(node_weights: np.ndarray) -> np.ndarray:
    """For `likeliest_warp`: a smooth field, and a small shift of the whole."""
    return np.column_stack(
        [node_weights @ FIELD_MODES.T * MODE_SPREADS, np.full(len(node_weights), _FIELD_SHIFT)]
    )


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


def _best_similarity(surfaces: Surfaces, reach: int = 20) -> tuple[float, float, np.ndarray]:
    """Score, number of trials, and the tiles' shifts, of the best small zoom, tilt and shift of all tiles.

    The centre may move by `reach` up or down, and by the surfaces' own reach across.
    """
    tiles = np.arange(len(surfaces.values))
    x, y = _leverage(surfaces, tiles.reshape(surfaces.grid)).T
    warps = np.array([(zoom * x - tilt * y, tilt * x + zoom * y) for zoom in _ZOOMS for tilt in _TILTS])
    span = surfaces.values.shape[1]
    starts, length = tiles * span**2 + (surfaces.reach - reach) * span, (2 * reach + 1) * span
    starts = starts + _flat(warps.swapaxes(1, 2), span)
    sums = np.vstack(for_bands(lambda a, b: _sums(surfaces.values, starts[a:b], length), len(starts), 32))
    which, down, across = np.unravel_index(sums.argmax(), (len(warps), 2 * reach + 1, span))
    moves = warps[which].T + np.array([across - surfaces.reach, down - reach])
    return float(sums.max()) / math.sqrt(surfaces.variances.sum() + 1e-30), sums.size, moves


def _best_affine(surfaces: Surfaces, block: np.ndarray, reach: int) -> tuple[float, float, np.ndarray]:
    """The same for the affine warps of one block.

    Its rows are summed once for each slope along them, and those sums serve every slope down the columns.
    """
    span, leverage = surfaces.values.shape[1], _leverage(surfaces, block)
    slopes = np.array(list(product(range(-4, 5), repeat=2)))[:, None]
    along = _flat(slopes * leverage[block[0], :1], span)
    downward = _flat(slopes * leverage[block[:, 0], 1:], span)
    length, spare = (2 * reach + 1) * span, int(np.abs(downward).max())
    starts = block * span**2 + (surfaces.reach - reach) * span - spare
    downward += np.arange(len(block)) * (length + 2 * spare) + spare

    def best(offsets: np.ndarray) -> tuple[float, int]:
        sums = _sums(_sums(surfaces.values, starts + offsets, length + 2 * spare), downward, length).ravel()
        return float(sums[place := int(sums.argmax())]), place

    totals, places = zip(*parallel_map(best, along), strict=True)
    first = int(np.argmax(totals))
    second, down, across = np.unravel_index(places[first], (len(slopes), 2 * reach + 1, span))
    moves = leverage @ slopes[[first, second], 0] + np.array([across - surfaces.reach, down - reach])
    score = totals[first] / math.sqrt(surfaces.variances[block].sum() + 1e-30)
    return score, len(slopes) ** 2 * length, moves


def _leverage(surfaces: Surfaces, block: np.ndarray) -> np.ndarray:
    """N x 2: the tiles' places from a block's centre, scaled so that its ends lie one `_STEP` away."""
    offsets = (surfaces.centres - surfaces.centres[block].mean((0, 1))) / surfaces.side
    return offsets * _STEP / (max(*block.shape, 4) / 2)


def _flat(moves: np.ndarray, span: int) -> np.ndarray:
    """Shifts (... x 2) as distances in a flattened surface."""
    return (np.rint(moves) @ (1, span)).astype(np.int64)


def _sums(values: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """For each row of `starts`, the sum of the runs of the flattened values that start there.

    A run that leaves its surface reads a neighbour's, which is only noise.
    """
    return _sum_runs(values.reshape(-1), np.minimum(np.maximum(starts, 0), values.size - length), length)


@vector_kernel
def _sum_runs(values: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    count, terms = starts.shape
    sums, grouped = np.zeros((count, length), np.float32), terms - terms % _AT_ONCE
    for term in range(0, grouped, _AT_ONCE):
        for row in range(count):
            total, at = sums[row], starts[row, term:]
            a, b, c, d, e = (
                values[at[0] :],
                values[at[1] :],
                values[at[2] :],
                values[at[3] :],
                values[at[4] :],
            )
            for i in range(length):
                total[i] += a[i] + b[i] + c[i] + d[i] + e[i]
    for term in range(grouped, terms):
        for row in range(count):
            total, a = sums[row], values[starts[row, term] :]
            for i in range(length):
                total[i] += a[i]
    return sums
