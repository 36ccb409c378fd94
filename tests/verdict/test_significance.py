import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.clues.evidence_model import shipped
from prnuloc.clues.missing.calibration import TRAITS, Evidence, calibrate
from prnuloc.verdict.significance import RegionTest, sigmas

GRID = (96, 128)
NOTHING = np.zeros(GRID, bool)


def evidence(mean, seed=0, trait=0.0):
    traits = np.zeros((len(TRAITS), *GRID), np.float32)
    traits[1] = trait - np.mean(trait)
    score = (mean + np.random.default_rng(seed).standard_normal(GRID)).astype(np.float32)
    return Evidence(
        features=np.empty(0),
        score=score,
        predicted=np.ones(GRID, np.float32),
        traits=traits,
        prior_effects=np.zeros(len(TRAITS)),
    )


def examine(found, shares, visible):
    return RegionTest(found, visible, **shipped().table("constants"))(shares)


def box(rows, columns):
    shares = np.zeros(GRID, np.float32)
    shares[:rows, :columns] = 1
    return shares


def test_calibration_follows_the_photo():
    brightness = np.broadcast_to(np.linspace(-1, 1, GRID[1]), GRID)
    truth = 0.4 * np.exp(0.3 * brightness)
    np.testing.assert_allclose(calibrate(evidence(truth, trait=brightness)).expected, truth, rtol=0.1)


def test_an_edit_of_one_kind_of_content_is_not_explained_away():
    sky = box(38, 128)
    expected = calibrate(evidence(0.3 * (1 - sky), trait=sky)).expected
    np.testing.assert_allclose(expected, 0.3, rtol=0.25)


def test_a_missing_pattern_is_significant_and_a_present_one_is_not():
    edit = box(30, 30)
    (missing,) = examine(evidence(0.4 * (1 - edit)), edit, NOTHING)
    (present,) = examine(evidence(0.4), edit, NOTHING)
    assert missing.p_value < 1e-3
    assert (missing.expected, missing.observed) == pytest.approx((0.4, 0), abs=0.08)
    assert present.p_value == 1


def test_a_pattern_that_is_weak_but_plainly_there_is_not_reported():
    area = box(60, 60)
    (weak,) = examine(evidence(1.5 - 1.2 * area), area, NOTHING)
    assert weak.p_value < 0.01
    assert not weak.significant(0.01)


def test_a_visible_object_needs_less_evidence_than_a_searched_region():
    edit = box(30, 30)
    found = evidence(0.15 * (1 - edit))
    (searched,), (seen,) = (examine(found, edit, visible) for visible in (NOTHING, edit > 0))
    assert seen.p_value < searched.p_value / 50


def test_p_values_of_untouched_objects_are_not_too_small():
    edit = box(30, 30)
    values = [examine(evidence(0.1, seed), edit, edit > 0)[0].p_value for seed in range(100)]
    assert np.mean(np.less(values, 0.1)) <= 0.1


@given(st.floats(1, 1e4), st.floats(0, 1), st.floats(0.05, 1))
def test_misfit_only_weakens_a_deficit(expected, kept, spread):
    plain = (1 - kept) * np.sqrt(expected)
    assert 0 <= sigmas(np.array([kept * expected]), np.array([expected]), spread)[0] <= plain + 1e-6


def test_stronger_patterns_show_smaller_edits():
    sizes = [
        RegionTest(None, NOTHING, **shipped().table("constants")).needed_cells(strength, 0.01)
        for strength in (0.001, 0.1, 0.4)
    ]
    assert np.inf == sizes[0] > sizes[1] > sizes[2]
