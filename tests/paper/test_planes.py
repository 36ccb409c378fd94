import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.noise.residual import analyse
from prnuloc.paper.planes import FLATTENING, grid_sums, planes
from tests.naive.evidence import naive_planes, naive_sums


def ramp(shape, seed):
    """From black to clipped, with enough noise for both values of the flattening feature."""
    rng = np.random.default_rng(seed)
    image = np.linspace(-10, 270, shape[1])[:, None] + rng.normal(0, 5, (*shape, 3))
    return analyse(image.clip(0, 255).astype(np.uint8)), rng.normal(0, 1, shape).astype(np.float32)


@given(st.integers(33, 80), st.integers(33, 80), st.integers(0, 99))
def test_planes_follow_their_definitions(height, width, seed):
    analysis, fingerprint = ramp((height, width), seed)
    fast, slow = planes(analysis, fingerprint), naive_planes(analysis, fingerprint)
    assert 0 < slow[FLATTENING].mean() < 1
    assert (fast[FLATTENING] != slow[FLATTENING]).sum() <= 1
    np.testing.assert_allclose(
        np.delete(fast, FLATTENING, 0), np.delete(slow, FLATTENING, 0), rtol=1e-3, atol=1e-6
    )


@given(st.integers(33, 80), st.integers(33, 80), st.sampled_from([4, 8, 16]))
def test_grid_sums_are_the_planes_summed(height, width, side):
    analysis, fingerprint = ramp((height, width), 0)
    whole, sums = planes(analysis, fingerprint), grid_sums(analysis, fingerprint, side)
    rows, columns = np.indices((height, width)) // side
    assert sums.shape == (rows.max() + 1, columns.max() + 1, 8)
    for row, column in np.ndindex(sums.shape[:2]):
        expected = naive_sums(whole, (rows == row) & (columns == column))
        np.testing.assert_allclose(sums[row, column], expected, rtol=1e-5, atol=1e-2)
