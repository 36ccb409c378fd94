import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.geometry.tiles import Surfaces
from prnuloc.geometry.warps import _best_sum
from tests.naive.geometry import plain_best_sum, plain_cubic, plain_nearest_sum, plain_surfaces

PHOTO, PATTERN = np.random.default_rng(0).standard_normal((2, 70, 101), np.float32)
SURFACES = Surfaces.measure(PHOTO, PATTERN, 32, 5)
SEEDS = st.integers(0, 1000)


def test_surfaces_are_the_tiles_correlations():
    np.testing.assert_allclose(SURFACES.values, plain_surfaces(PHOTO, PATTERN, 32, 5), atol=1e-3)
    assert SURFACES.variances[[0, 1, 5]] == pytest.approx([1024] * 3, rel=0.35)


@given(SEEDS)
def test_a_warp_scores_the_sum_of_its_nearest_values(seed):
    warps, amounts = np.random.default_rng(seed).normal(0, 3, (12, 2, 2)), np.array([-1.5, 1])
    expected = [[plain_nearest_sum(SURFACES.values, warps[:, m] * a) for a in amounts] for m in range(2)]
    found = SURFACES.scores(warps, amounts) * np.sqrt(SURFACES.variances.sum())
    np.testing.assert_allclose(found, expected, atol=1e-2)


@given(SEEDS)
def test_values_between_pixels_are_cubic(seed):
    moves = np.random.default_rng(seed).uniform(-3.9, 3.9, (12, 2))
    expected = [plain_cubic(surface, *move + 5) for surface, move in zip(SURFACES.values, moves, strict=True)]
    np.testing.assert_allclose(SURFACES.at(moves), expected, atol=1e-2)
    assert not SURFACES.at(moves + 9).any()


@given(SEEDS)
def test_the_best_sum_of_shifted_surfaces(seed):
    rng = np.random.default_rng(seed)
    values = np.pad(rng.standard_normal((3, 4, 50), np.float32), ((0, 0), (0, 0), (8, 8)))
    arguments = values, rng.integers(-4, 5, 4), rng.integers(-4, 5, (6, 3)), 8
    assert _best_sum(*arguments) == pytest.approx(plain_best_sum(*arguments), abs=1e-4)
