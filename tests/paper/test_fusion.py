import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.paper.fusion.crf import RandomField
from prnuloc.paper.fusion.orientations import oriented_map, superpixel_count
from prnuloc.paper.fusion.scales import choose_scales
from prnuloc.paper.fusion.thresholding import simple_threshold
from prnuloc.paper.predictor import forgery_probability
from prnuloc.paper.regions.labelled import Superpixels
from prnuloc.paper.regions.oriented import OrientedWindows
from prnuloc.settings import Settings
from tests.naive.evidence import constant_predictor, naive_sums
from tests.naive.fusion import adaptive_value, drifted_cost, edges

SETTINGS = Settings()


def random_maps(count, seed):
    return np.random.default_rng(seed).random((count, 6, 7), np.float32)


@given(st.integers(1, 7), st.floats(0.04, 0.96), st.integers(0, 999))
def test_costs_follow_the_drifting_threshold(count, threshold, seed):
    maps = random_maps(count, seed)
    costs = RandomField(list(maps), np.zeros((6, 7, 3), np.float32), SETTINGS.ms, drift=0.18).costs(threshold)
    expected = np.apply_along_axis(drifted_cost, 0, maps.astype(float), threshold, -1, 0.18)
    np.testing.assert_allclose(costs, expected, atol=1e-3)


@pytest.mark.parametrize("channels", [1, 3])
def test_neighbours_of_like_colour_are_tied_closer(channels):
    colours = 60 * np.random.default_rng(0).random((6, 7, channels), np.float32)
    weights, rgb = RandomField(list(random_maps(1, 0)), colours, SETTINGS.ms).weights, colours * np.ones(3)
    for a, b, k in edges((6, 7)):
        assert weights[a][k] == pytest.approx(
            0.55 + 5.6 * np.exp(-np.square(rgb[a] - rgb[b]).sum() / 1250), 1e-5
        )


@pytest.mark.parametrize(
    ("shape", "side", "found"), [((135, 240), 17, False), ((135, 240), 19, True), ((500, 500), 19, True)]
)
def test_a_blank_map_is_dropped_but_a_small_edit_survives_in_a_large_photo(shape, side, found):
    edit = np.zeros(shape, np.float32)
    edit[50 : 50 + side, 50 : 50 + side] = 1
    mask = RandomField([np.zeros_like(edit), edit], np.zeros((*shape, 3), np.float32), SETTINGS.ms).label(0.5)
    assert mask.sum() == pytest.approx(found * side**2, rel=0.1)


@given(st.integers(1, 7), st.integers(0, 999))
def test_the_adaptive_window_stops_where_the_rule_says(count, seed):
    maps = random_maps(count, seed)
    np.testing.assert_array_equal(
        choose_scales(list(maps), SETTINGS.aw), np.apply_along_axis(adaptive_value, 0, maps)
    )


def test_simple_thresholding_drops_small_regions_and_dilates_the_rest():
    grid = np.zeros((30, 40), np.float32)
    grid[5:13, 5:13] = grid[5:12, 25:34] = 0.8
    mask = simple_threshold(grid, SETTINGS.st, 0.5)
    assert np.flatnonzero(mask.any(axis=0)).tolist() == list(range(3, 15))
    assert not mask[3, 3]
    assert not simple_threshold(grid, SETTINGS.st, 0.9).any()


def test_window_and_superpixel_are_mixed_by_their_overlap():
    planes, predictor = np.ones((7, 72, 72), np.float32), constant_predictor(0.06)
    labels, window = np.zeros((72, 72), np.int32), np.zeros((72, 72), bool)
    labels[28:44, 28:44], window[20:52, 20:52] = 1, True
    planes[0] = np.where(labels, 0, 0.06)
    own, around = (forgery_probability(naive_sums(planes, r), predictor.table) for r in (labels == 1, window))
    fused = oriented_map(Superpixels(labels), OrientedWindows(32, (1, 2, 3), (1, 4, 6)), planes, predictor)
    assert own > 0.5 > around
    assert fused[4, 4] == pytest.approx(0.25 * around + 0.75 * own, abs=1e-5)


def test_superpixel_counts():
    assert [superpixel_count(1920 * 1080, 32, xi) for xi in (1, 0.2)] == [2025, 10125]
    assert superpixel_count(100, 128, 1) == 1
