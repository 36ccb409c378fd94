from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.errors import ModelError
from prnuloc.paper.predictor import forgery_probability, spreads
from tests.naive.evidence import constant_predictor, naive_probability

PREDICTOR = replace(constant_predictor(0), theta=np.random.default_rng(0).normal(0.01, 0.03, (7, 15)))


def sums_of(area, correlation, features=(0.5, 0.4, 0.9, 0.2)):
    return area * np.array([6 * correlation, 4, 9, *features, 1.0])


@given(st.integers(0, 6), st.floats(-0.05, 0.15), st.tuples(*[st.floats(0, 1)] * 4))
def test_probability_is_bayes_rule_at_each_scale(scale, correlation, features):
    sums = sums_of(PREDICTOR.scales[scale] ** 2, correlation, features)
    expected = naive_probability(
        sums, PREDICTOR.theta[scale], PREDICTOR.sigma0[scale], PREDICTOR.sigma1[scale]
    )
    assert forgery_probability(sums, PREDICTOR.table) == pytest.approx(expected, abs=1e-9)
    assert PREDICTOR.probabilities(sums[None]) == pytest.approx([expected], abs=1e-6)


@pytest.mark.parametrize(("area", "scale"), [(9, 0), (1600, 0), (1700, 1), (10**6, 6)])
def test_other_sizes_take_the_nearest_weights(area, scale):
    sums = sums_of(area, 0.002)
    expected = naive_probability(sums, PREDICTOR.theta[scale], *spreads(float(area), PREDICTOR.table))
    assert forgery_probability(sums, PREDICTOR.table) == pytest.approx(expected)


@given(st.floats(1, 1e6))
def test_spreads_follow_white_noise_at_any_size(area):
    sigma0, sigma1 = spreads(area, PREDICTOR.table)
    assert sigma0 == pytest.approx(1.3 / area**0.5)
    assert sigma1 == pytest.approx(np.hypot(sigma0, 0.02), rel=0.02)


def test_sigma1_below_sigma0_stays_positive_in_huge_regions():
    narrow = replace(PREDICTOR, sigma1=PREDICTOR.sigma0 * 0.8)
    assert spreads(1e8, narrow.table)[1] > 0


@pytest.mark.parametrize("missing", [[1], [2], list(range(8))])
def test_no_signal_is_undecided(missing):
    sums = sums_of(4096, 0.0)
    sums[missing] = 0
    assert forgery_probability(sums, PREDICTOR.table) == 0.5


def test_an_extreme_correlation_does_not_overflow():
    assert forgery_probability(sums_of(65536, 1.0), PREDICTOR.table) == 0


def test_entropy_weight_follows_the_64_px_fit():
    r2 = np.array([0, 0, 0.7, 0, 0, 0, 0])
    assert replace(PREDICTOR, r2=r2).entropy_weight == pytest.approx(2.5 * np.exp(-0.3))


@pytest.mark.parametrize(
    "change",
    [
        {"sigma0": np.zeros(7)},
        {"theta": np.zeros((7, 14))},
        {"r2": np.full(7, np.nan)},
        {"scales": np.ones(7)},
    ],
)
def test_inconsistent_arrays_are_refused(change):
    with pytest.raises(ModelError):
        replace(PREDICTOR, **change)
