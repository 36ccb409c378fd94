import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from prnuloc.graphcut import minimum_cut
from tests.naive.fusion import energy, least_energy


@settings(max_examples=80)
@given(
    st.integers(1, 30), st.integers(1, 30), st.sampled_from([0, 2]), st.integers(1, 60), st.integers(0, 999)
)
def test_the_energy_equals_scipys(height, width, smoothness, strength, seed):
    rng = np.random.default_rng(seed)
    cost = ndimage.gaussian_filter(rng.normal(size=(height, width)), smoothness)
    cost = np.rint(100 * cost / np.abs(cost).max())
    weights = rng.integers(0, strength, (height, width, 4)).astype(np.float32)
    assert energy(minimum_cut(cost, weights), cost, weights) == least_energy(cost, weights)


def test_of_equal_cuts_the_smallest_set_wins():
    cost = np.array([[-1.0, 0, 0, 1]])
    assert minimum_cut(cost, np.zeros((1, 4, 4))).tolist() == [[True, False, False, False]]
    assert not minimum_cut(np.zeros((3, 3)), np.zeros((3, 3, 4))).any()
