import math

import numpy as np
import pytest
from scipy.stats import norm

from prnuloc.camera.correlation import log_p_value, pce, threshold
from tests.naive.camera import plain_pce


@pytest.mark.parametrize(("shape", "tolerance"), [((128, 128), 1e-4), ((521, 769), 0.03), ((67, 601), 0.05)])
@pytest.mark.parametrize("sign", [1, -1])
def test_pce_follows_the_definition(shape, tolerance, sign):
    pattern, noise = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    photo = noise + np.float32(0.1 * sign) * pattern
    assert pce(photo, pattern) == pytest.approx(plain_pce(photo, pattern), rel=tolerance)


def test_unrelated_planes_give_a_standard_normal_root():
    rng = np.random.default_rng(1)
    values = np.array([pce(*rng.standard_normal((2, 70, 90), np.float32)) for _ in range(400)])
    assert np.mean(np.abs(values)) == pytest.approx(1, abs=0.2)


def test_no_signal_gives_zero():
    assert pce(np.zeros((64, 64), np.float32), np.ones((64, 64), np.float32)) == 0


@pytest.mark.parametrize("value", [-30, 0, 9, 60, 999, 1001, 1e5])
def test_p_value_is_the_normal_tail_times_the_trials(value):
    tail = norm.logsf(math.copysign(math.sqrt(abs(value)), value))
    assert log_p_value(value, 1000) == pytest.approx(min(tail + math.log(1000), 0), abs=0.01)


def test_threshold_grows_from_60_and_keeps_false_matches_rare():
    trials = 10.0 ** np.arange(18)
    thresholds = list(map(threshold, trials))
    assert thresholds[0] == 60
    assert (np.diff(thresholds) > 0).all()
    assert max(map(log_p_value, thresholds, trials)) <= math.log(1e-6)
