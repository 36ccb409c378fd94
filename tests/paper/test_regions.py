"""Every way of summing over a region equals the sum over a boolean image of it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prnuloc.blocks import HALF_CELL, SquareWindows, block_sums, cell_colours, grid_shape
from prnuloc.paper.regions.labelled import Superpixels
from prnuloc.paper.regions.oriented import OrientedWindows
from prnuloc.paper.regions.similar import similar_sums
from prnuloc.settings import SegmentationGuidedSettings
from tests.naive.evidence import naive_sums
from tests.naive.regions import blobs, similar_region, turned_rectangle

shapes = st.tuples(st.integers(1, 70), st.integers(1, 70))
seeds = st.integers(0, 999)
KINDS = [(1, 0)] + [(2, np.pi * k / 4) for k in range(4)] + [(3, np.pi * k / 6) for k in range(6)]


def noise(shape):
    return np.random.default_rng(0).normal(size=(7, *shape)).astype(np.float32)


def eleven(scale):
    return OrientedWindows(scale, (1, 2, 3), (1, 4, 6))


def check(sums, planes, region_of, every=1):
    assert sums.shape[:2] == grid_shape(planes.shape[1:])
    for cell in list(np.ndindex(sums.shape[:2]))[::-every]:
        np.testing.assert_allclose(sums[cell], naive_sums(planes, region_of(cell)), atol=1e-3)


@given(shapes, st.sampled_from([16, 24, 48, 256]))
def test_square_windows(shape, side):
    sums = SquareWindows(block_sums(noise(shape), HALF_CELL), HALF_CELL).around_cells(shape, side)
    check(sums, noise(shape), lambda cell: turned_rectangle(shape, cell, side, 1, 0))


@pytest.mark.parametrize(
    ("shape", "scale"), [((61, 75), 32), ((3, 2), 48), ((20, 1200), 48), ((1200, 20), 128)]
)
def test_oriented_windows(shape, scale):
    chosen = np.random.default_rng(0).integers(11, size=grid_shape(shape), dtype=np.int32)
    sums = eleven(scale).sums(noise(shape), chosen)
    check(sums, noise(shape), lambda cell: turned_rectangle(shape, cell, scale, *KINDS[chosen[cell]]))


def test_oriented_windows_have_the_papers_sizes():
    widths = np.diff(eleven(32).spans)[..., 0]
    assert [(np.count_nonzero(w), w.max()) for w in widths[[0, 1, 3, 5, 8]]] == [
        (32, 32), (22, 44), (44, 22), (18, 54), (54, 18),
    ]  # fmt: skip
    np.testing.assert_allclose(widths.sum(axis=1), 1000, rtol=0.05)


@settings(max_examples=8)
@given(shapes, st.integers(1, 12), seeds)
def test_the_chosen_window_overlaps_most(shape, count, seed):
    labels = blobs(shape, count, seed)
    superpixels = Superpixels(labels)
    chosen, overlap = eleven(32).choose(superpixels)
    for cell in np.ndindex(chosen.shape):
        own = labels == superpixels.at_cells[cell]
        overlaps = [(own & turned_rectangle(shape, cell, 32, *kind)).sum() for kind in KINDS]
        assert overlap[cell] == overlaps[chosen[cell]] == max(overlaps)


@pytest.mark.parametrize("size", [20, 64], ids=["inside-every-window", "as-large-as-the-window"])
@pytest.mark.parametrize("window", range(11))
def test_an_elongated_superpixel_picks_the_window_along_it(window, size):
    labels = turned_rectangle((168, 168), (10, 10), size, *KINDS[window]).astype(np.int32)
    assert eleven(64).choose(Superpixels(labels))[0][10, 10] == window


@given(shapes, st.integers(1, 12), seeds)
def test_superpixel_sums_and_cell_means(shape, count, seed):
    labels = blobs(shape, count, seed)
    superpixels, planes = Superpixels(labels), noise(shape)
    expected = [naive_sums(planes, labels == label) for label in range(labels.max() + 1)]
    np.testing.assert_allclose(superpixels.sums(planes), expected, atol=1e-3)
    cells = superpixels.to_cells(np.arange(superpixels.count, dtype=np.float32))
    for y, x in np.ndindex(cells.shape):
        assert cells[y, x] == pytest.approx(labels[8 * y : 8 * y + 8, 8 * x : 8 * x + 8].mean())


@pytest.mark.parametrize(
    ("shape", "channels", "options", "every"),
    [
        ((150, 301), 3, {}, 23),
        ((43, 50), 1, {"window": 32, "closing_radius": 0, "smallest_area": 1}, 1),
        ((60, 41), 3, {"window": 48, "closing_radius": 2, "growth_radius": 1, "smallest_area": 300}, 1),
        ((5, 11), 3, {"window": 16, "closing_radius": 20, "growth_radius": 32}, 1),
    ],
)
def test_similar_regions(shape, channels, options, every):
    rng, options = np.random.default_rng(0), SegmentationGuidedSettings(**options)
    colours = rng.integers(30, 200, (9, channels))[blobs(shape, 9, 1)]
    pixels = (colours + rng.integers(-20, 20, colours.shape)).astype(np.uint8)
    sums = similar_sums(pixels, noise(shape), options)
    check(sums, noise(shape), lambda cell: similar_region(pixels, cell, options), every)


@pytest.mark.parametrize("channels", [1, 3])
def test_cell_colours_keep_to_their_cells_at_any_size(channels):
    colours = np.random.default_rng(0).integers(256, size=(3, 4, channels), dtype=np.uint8)
    np.testing.assert_array_equal(cell_colours(colours.repeat(8, 0).repeat(8, 1)[:17, :29]), colours)
