import numpy as np

from prnuloc.geometry import lens

SHAPE = (720, 960)
rng = np.random.default_rng(0)
PATTERN, NOISE = rng.standard_normal((2, *SHAPE), np.float32)


def test_a_bend_is_recovered():
    bent = lens.bend(PATTERN, np.array([-3.0, 8.0, 0.0]))
    found = lens.find_bend(NOISE + 0.1 * bent, PATTERN)
    assert np.corrcoef(lens.bend(PATTERN, found).ravel(), bent.ravel())[0, 1] > 0.9


def test_no_bend_is_invented():
    assert lens.find_bend(NOISE + 0.1 * PATTERN, PATTERN) is None
    assert lens.find_bend(NOISE, PATTERN) is None


def test_fading_all_round_differs_from_an_edit_on_one_side():
    rows, columns = np.ogrid[-45:45, -60:60]
    expected, noise = np.full((90, 120), 0.3), NOISE[:90, :120]
    centre, side = noise + 0.3 * (np.hypot(rows, columns) < 35), noise + 0.3 * (columns < 0)
    assert lens.fades_all_round(centre, expected)
    assert lens.varies_with_radius(centre, expected)
    assert not lens.fades_all_round(side, expected)
    assert not lens.varies_with_radius(noise + 0.3, expected)
