from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

from prnuloc.decision import Decision
from prnuloc.evaluation.scores import THRESHOLDS, boundary_f1, region_f1
from prnuloc.evaluation.trial import Lattice


def blobs(rng):
    return ndimage.gaussian_filter(rng.standard_normal((250, 300)), 30) > 0


@given(st.integers(0, 5))
def test_scores_follow_the_equations(seed):
    truth = blobs(np.random.default_rng(seed))
    mask = np.roll(truth, (seed, 3), (0, 1))
    contours = [
        np.argwhere(m & ~ndimage.binary_erosion(m, np.ones((3, 3)), border_value=1)) for m in (truth, mask)
    ]
    near = cdist(*contours) < 0.0075 * np.hypot(250, 300)
    recall, precision = near.any(axis=1).mean(), near.any(axis=0).mean()
    assert boundary_f1(truth, mask) == pytest.approx(2 * precision * recall / (precision + recall))
    assert region_f1(truth, mask) == pytest.approx(2 * (truth & mask).sum() / (truth.sum() + mask.sum()))


@pytest.mark.parametrize("score", [region_f1, boundary_f1])
def test_the_truth_scores_one_and_an_empty_mask_zero(score):
    truth = blobs(np.random.default_rng(0))
    assert (score(truth, truth), score(truth, np.zeros_like(truth))) == (1, 0)


@pytest.mark.parametrize("has_rule", [False, True])
def test_lattice_masks_are_samples_of_the_full_ones(has_rule):
    shape, grid = (803, 1405), np.random.default_rng(0).random((101, 176), np.float32)
    decision = Decision(grid=grid, shape=shape, cell=8, rule=partial(np.greater, grid) if has_rule else None)
    lattice = Lattice(np.ones(shape, bool))
    for threshold, mask in zip(THRESHOLDS, lattice.masks(decision), strict=True):
        np.testing.assert_array_equal(mask, lattice.sample(decision.mask_at(threshold)))


def test_the_lattice_is_a_quarter_of_1080p_but_never_loses_a_small_forgery():
    assert Lattice(np.ones((1080, 1920), bool)).truth.forged.shape == (270, 480)
    speck = np.zeros((1080, 1920), bool)
    speck[4, 4] = True
    assert Lattice(speck).truth.forged.any()
