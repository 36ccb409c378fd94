import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.geometry.nearby import strongest_nearby

PATTERN, NOISE = np.random.default_rng(0).standard_normal((2, 200, 300), np.float32)
REGION = np.zeros(PATTERN.shape, bool)
REGION[:100, 120:220] = True


def holding(across, down):
    return NOISE + np.float32(0.15) * np.roll(PATTERN, (-down, -across), (0, 1))


@given(st.integers(-16, 16), st.integers(-16, 16))
def test_a_small_shift_is_found_with_its_standard_score(across, down):
    score, shift = strongest_nearby(holding(across, down), PATTERN, REGION)
    assert shift == (across, down)
    assert 10 < score < 20


def test_a_far_shift_and_the_rest_of_the_photo_do_not_count():
    assert strongest_nearby(np.where(REGION, holding(24, 0), holding(0, 0)), PATTERN, REGION).score < 4.5
    assert strongest_nearby(NOISE, PATTERN, REGION & False) == (0, (0, 0))
