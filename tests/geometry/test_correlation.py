import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from prnuloc.geometry.correlation import correlate, emphasise, levelled_residual, log_p_value, threshold
from prnuloc.geometry.fourier import at_all_shifts, spectrum
from prnuloc.noise.residual import analyse
from tests.naive.camera import plain_pce
from tests.naive.geometry import plain_levelled


@given(st.integers(1, 20), st.integers(1, 20))
def test_packed_spectra_give_the_cyclic_correlation(rows, columns):
    shape = 2 * rows, 2 * columns
    pattern, photo = np.random.default_rng(shape).standard_normal((2, *shape), np.float32)
    expected = np.fft.ifft2(np.fft.fft2(pattern) * np.fft.fft2(photo).conj()).real
    found = at_all_shifts(spectrum(pattern, shape), spectrum(photo, shape)) / pattern.size
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(128, 64), (261, 70), (195, 67)])
def test_filters_show_no_seams_between_bands(shape):
    analysis = analyse(np.random.default_rng(0).integers(90, 110, (*shape, 1), np.uint8))
    residual = analysis.residual
    np.testing.assert_allclose(
        levelled_residual(analysis), plain_levelled(residual, analysis.grey), atol=1e-4
    )
    band = cv2.GaussianBlur(residual, (3, 3), 0.55) - cv2.GaussianBlur(residual, (7, 7), 1.8)
    np.testing.assert_allclose(emphasise(residual), band, atol=1e-4)


@pytest.mark.parametrize(("shape", "tolerance"), [((128, 128), 1e-4), ((521, 769), 0.03), ((67, 601), 0.05)])
@pytest.mark.parametrize("sign", [1, -1])
def test_pce_follows_the_definition(shape, tolerance, sign):
    pattern, noise = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    photo = noise + np.float32(0.1 * sign) * pattern
    assert correlate(photo, pattern).pce == pytest.approx(plain_pce(photo, pattern), rel=tolerance)


def test_unrelated_planes_give_a_standard_normal_root():
    rng = np.random.default_rng(1)
    values = np.array([correlate(*rng.standard_normal((2, 70, 90), np.float32)).pce for _ in range(400)])
    assert np.mean(np.abs(values)) == pytest.approx(1, abs=0.2)


def test_shared_block_patterns_raise_the_pce_but_not_the_score():
    rng = np.random.default_rng(2)
    pattern = 0.2 * np.tile(rng.standard_normal((8, 8), np.float32), (32, 32))
    edges = np.where(np.arange(256) % 8, 1, 3).astype(np.float32)
    pces, scores = np.transpose(
        [correlate(*(pattern + edges * rng.standard_normal((2, 256, 256), np.float32))) for _ in range(100)]
    )
    assert pces.mean() > 5
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.25)


def test_no_signal_gives_zero():
    assert correlate(np.zeros((64, 64), np.float32), np.ones((64, 64), np.float32)) == (0, 0)


@pytest.mark.parametrize("value", [-40, 0, 3, 8, 29.9, 30.1, 300])
def test_p_value_is_the_normal_tail_times_the_trials(value):
    tail = norm.logsf(value)
    assert log_p_value(value, 1000) == pytest.approx(min(tail + math.log(1000), 0), abs=0.01)


def test_threshold_grows_from_60_and_keeps_false_matches_rare():
    trials = 10.0 ** np.arange(18)
    thresholds = list(map(threshold, trials))
    assert thresholds[0] == 60
    assert (np.diff(thresholds) > 0).all()
    assert max(map(log_p_value, np.sqrt(thresholds), trials)) <= math.log(1e-5)
