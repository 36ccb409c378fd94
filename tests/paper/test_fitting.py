from itertools import product

import numpy as np
import pytest

from prnuloc.errors import ModelError
from prnuloc.noise.residual import analyse
from prnuloc.paper.fitting import RIDGE, fit_predictor, measure, measure_foreign
from prnuloc.paper.planes import planes
from prnuloc.settings import SCALES
from tests.naive.evidence import naive_regressors

SHAPE = (300, 410)
FINGERPRINT = np.random.default_rng(100).normal(0, 1, SHAPE).astype(np.float32)


def shoot(seed, fingerprint=FINGERPRINT):
    rng = np.random.default_rng(seed)
    light = np.linspace(rng.uniform(10, 60), rng.uniform(150, 240), fingerprint.shape[1])
    image = light * (1 + 0.004 * fingerprint) + rng.normal(0, 2, fingerprint.shape)
    return analyse(image.round().clip(0, 255).astype(np.uint8)[..., None])


@pytest.fixture(scope="module")
def records():
    return [measure(shoot(seed), FINGERPRINT) for seed in range(12)]


def test_the_fit_is_least_squares_over_windows():
    analysis = shoot(0)
    whole = planes(analysis, FINGERPRINT).astype(float)
    sums = np.array(
        [
            [*whole[:, y : y + 48, x : x + 48].sum((1, 2)), 48 * 48]
            for y in range(0, SHAPE[0] - 47, 16)
            for x in range(0, SHAPE[1] - 47, 16)
        ]
    )
    design, observed = (
        np.array([naive_regressors(s) for s in sums]),
        sums[:, 0] / np.sqrt(sums[:, 1] * sums[:, 2]),
    )
    padded = np.vstack([design, np.sqrt(RIDGE * len(design)) * np.eye(15)])
    fitted = design @ np.linalg.lstsq(padded, np.append(observed, np.zeros(15)))[0]
    predictor = fit_predictor([measure(analysis, FINGERPRINT)])
    np.testing.assert_allclose(design @ predictor.theta[1], fitted, atol=1e-5)
    assert predictor.sigma1[1] == pytest.approx(np.std(observed - fitted), rel=0.03)
    assert predictor.r2[1] == pytest.approx(1 - np.var(observed - fitted) / np.var(observed), abs=0.01)


def test_the_displaced_null_is_that_of_white_noise(records):
    predictor = fit_predictor(records)
    assert tuple(predictor.scales) == SCALES
    np.testing.assert_allclose((predictor.sigma0 * predictor.scales)[:5], 1, rtol=0.15)


def test_the_null_keeps_periodic_patterns():
    shared = FINGERPRINT + np.tile(FINGERPRINT[:16, :16], (19, 26))[: SHAPE[0], : SHAPE[1]]
    analysis = shoot(0, shared)
    analysis.residual[:] = shared  # The clean-up would remove most of the pattern.
    assert fit_predictor([measure(analysis, shared)]).sigma0[0] == pytest.approx(0.5, abs=0.05)


def test_foreign_photos_of_any_size_replace_the_null_where_they_can(records):
    other = np.random.default_rng(101).normal(0, 1, (120, 500))
    foreign = [measure_foreign(shoot(seed, other), FINGERPRINT) for seed in range(4)]
    own, mixed = fit_predictor(records), fit_predictor(records, foreign)
    assert mixed.sigma0[0] != own.sigma0[0]
    assert mixed.sigma0[0] == pytest.approx(1 / 32, rel=0.15)
    np.testing.assert_array_equal(mixed.sigma0[4:], own.sigma0[4:])
    np.testing.assert_array_equal(mixed.theta, own.theta)


def test_small_photos_fit_only_the_scales_they_hold():
    small = FINGERPRINT[:80, :90].copy()
    assert tuple(fit_predictor([measure(shoot(seed, small), small) for seed in range(8)]).scales) == (
        32,
        48,
        64,
    )


def test_blank_photos_are_refused():
    with pytest.raises(ModelError, match="blank"):
        fit_predictor([measure(analyse(np.zeros((*SHAPE, 1), np.uint8)), FINGERPRINT)])


def test_flat_fields_alone_predict_nothing_wild_for_other_content():
    rng = np.random.default_rng(0)
    flats = [180 * (1 + 0.004 * FINGERPRINT) + rng.normal(0, 2, SHAPE) for _ in range(4)]
    predictor = fit_predictor(
        measure(analyse(flat.astype(np.uint8)[..., None]), FINGERPRINT) for flat in flats
    )
    flat, dark_and_busy = np.array([[0, 0, 0, 0.72, 0.2, 1, 0.14, 1], [0, 0, 0, 0.2, 0.02, 0, 0.004, 1]])
    assert (
        0 < naive_regressors(dark_and_busy) @ predictor.theta[2] < naive_regressors(flat) @ predictor.theta[2]
    )


def test_the_null_is_the_correlation_with_a_rolled_fingerprint():
    analysis, squares = shoot(0), []
    for move in (96, 208), (192, 112):
        signal = np.roll(FINGERPRINT[:288, :400], np.negative(move), (0, 1)) * analysis.grey[:288, :400]
        for y, x in product(range(0, 288 - 47, 16), range(0, 400 - 47, 16)):
            r, z = analysis.residual[y : y + 48, x : x + 48], signal[y : y + 48, x : x + 48]
            squares.append((r * z).sum() ** 2 / (r * r).sum() / (z * z).sum())
    assert measure(analysis, FINGERPRINT).null[1] == pytest.approx([len(squares), sum(squares)], rel=1e-4)
