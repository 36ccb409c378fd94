import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.geometry.beam import _sum_choices, likeliest_warp
from prnuloc.geometry.correlation import log_p_value
from prnuloc.geometry.tiles import Surfaces
from prnuloc.geometry.warps import _sums
from tests.naive.geometry import plain_cubic, plain_nearest_sum, plain_surfaces

PHOTO, PATTERN = np.random.default_rng(0).standard_normal((2, 70, 101), np.float32)
SURFACES = Surfaces.measure(PHOTO, PATTERN, 32, 5)
SEEDS = st.integers(0, 1000)


def test_surfaces_are_the_tiles_correlations():
    np.testing.assert_allclose(SURFACES.values, plain_surfaces(PHOTO, PATTERN, 32, 5), atol=1e-3)
    assert SURFACES.variances[[0, 1, 5]] == pytest.approx([1024] * 3, rel=0.35)


@given(SEEDS)
def test_a_warp_scores_the_sum_of_its_nearest_values(seed):
    rng, amounts = np.random.default_rng(seed), np.array([-1.5, 1])
    basis, trials = rng.normal(0, 2, (12, 2, 3)), rng.standard_normal((4, 3))
    expected = [[plain_nearest_sum(SURFACES.values, basis @ trial * a) for a in amounts] for trial in trials]
    found = SURFACES.scores(basis, trials, amounts) * np.sqrt(SURFACES.variances.sum())
    np.testing.assert_allclose(found, expected, atol=1e-2)


@given(SEEDS)
def test_values_between_pixels_are_cubic(seed):
    moves = np.random.default_rng(seed).uniform(-3.9, 3.9, (12, 2))
    expected = [plain_cubic(surface, *move + 5) for surface, move in zip(SURFACES.values, moves, strict=True)]
    np.testing.assert_allclose(SURFACES.at(moves), expected, atol=1e-2)
    assert not SURFACES.at(moves + 9).any()


@given(SEEDS, st.integers(1, 12))
def test_runs_of_the_surfaces_are_summed(seed, terms):
    flat = SURFACES.values.ravel()
    starts = np.random.default_rng(seed).integers(-9, len(flat), (3, terms))
    expected = [sum(flat[start:][:50] for start in row) for row in starts.clip(0, len(flat) - 50)]
    np.testing.assert_allclose(_sums(SURFACES.values, starts, 50), expected, atol=1e-3)


@given(SEEDS)
def test_a_beam_scores_each_pair_of_choices(seed):
    rng = np.random.default_rng(seed)
    moves, offsets = np.float32(rng.normal(0, 2, (2, 2, 12))), np.float32(rng.normal(0, 2, (12, 3)))
    found = _sum_choices(SURFACES.values, moves, offsets)
    for path, down, across in np.ndindex(found.shape):
        expected = plain_nearest_sum(SURFACES.values, moves[path].T + offsets[:, [across, down]])
        assert found[path, down, across] == pytest.approx(expected, abs=1e-2)


def test_a_beam_pays_for_the_noise_that_it_fits():
    rng = np.random.default_rng(0)
    for _ in range(5):
        surfaces = Surfaces.measure(*rng.standard_normal((2, 256, 384), np.float32), 32, 12)
        distances = np.linalg.norm(surfaces.centres[:, None] - surfaces.centres[::5], axis=-1)
        score, trials, _ = likeliest_warp(surfaces, 2 * np.exp(-np.square(distances / 80)))
        assert score > 5
        assert log_p_value(score, trials) > np.log(0.01)
