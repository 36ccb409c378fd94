import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.clues.outline import logistic, refine
from prnuloc.decision import enlarge
from tests.naive.clues import refined


@given(st.integers(9, 50), st.integers(9, 50), st.sampled_from([1, 3]))
def test_kernel_equals_plain_regression(height, width, channels):
    rng = np.random.default_rng(height + 50 * width)
    odds = rng.normal(-2, 2, (-(-height // 8), -(-width // 8))).astype(np.float32)
    coarse = enlarge(logistic(odds), (height, width), 8)
    pixels = (200 * coarse[..., None] + rng.uniform(0, 50, (height, width, channels))).astype(np.uint8)
    np.testing.assert_allclose(refine(odds, pixels, 8), refined(pixels, coarse, logistic(odds)), atol=1e-4)


def test_an_outline_moves_to_a_nearby_edge():
    pixels = np.full((48, 96, 3), 60, np.uint8)
    pixels[:, 51:] = 180
    odds = np.broadcast_to(np.where(np.arange(12) >= 6, 4, -4).astype(np.float32), (6, 12)).copy()
    np.testing.assert_array_equal(refine(odds, pixels, 8) > 0.5, pixels[..., 0] == 180)
