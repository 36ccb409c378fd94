import numpy as np
import pytest

from prnuloc.clues.missing.calibration import TRAITS, Evidence, calibrate
from prnuloc.clues.missing.prior import Sample, fit_prior, unevenness, zone_sums

GRID = (96, 128)
ONES = np.ones(GRID, np.float32)


def scores(mean, seed=0):
    return (mean + np.random.default_rng(seed).standard_normal(GRID)).astype(np.float32)


def evidence(mean, trait):
    traits = np.zeros((len(TRAITS), *GRID), np.float32)
    traits[1] = trait - np.mean(trait)
    return Evidence(
        features=np.empty(0),
        score=scores(mean),
        displaced=scores(0, 1),
        predicted=ONES,
        uncertainty=ONES / 10,
        traits=traits,
    )


def box(rows, columns):
    shares = np.zeros(GRID, np.float32)
    shares[rows, columns] = 1
    return shares


def test_calibration_follows_the_photo():
    brightness = np.broadcast_to(np.linspace(-1, 1, GRID[1]), GRID)
    truth = 0.4 * np.exp(0.3 * brightness)
    np.testing.assert_allclose(calibrate(evidence(truth, brightness)).expected, truth, rtol=0.1)


def test_an_edit_of_one_kind_of_content_is_not_explained_away():
    sky = box(slice(38), slice(None))
    np.testing.assert_allclose(calibrate(evidence(0.3 * (1 - sky), sky)).expected, 0.3, rtol=0.25)


def test_noise_alone_is_even_and_a_hole_is_not():
    hole = box(slice(20, 60), slice(30, 70))
    assert np.mean([unevenness(zone_sums(scores(0.4, seed), 0.4 * ONES)) for seed in range(9)]) < 0.07
    assert unevenness(zone_sums(scores(0.4 * (1 - hole)), 0.4 * ONES)) > 0.3


def prior_of(means):
    zones = (zone_sums(scores(mean, seed), 0.6 * ONES) for seed, mean in enumerate(means))
    return fit_prior([Sample(1.0, one) for one in zones])


def test_a_place_that_is_weak_in_all_references_is_poor_quality_and_no_hole():
    prior = prior_of([0.6 - 0.4 * box(slice(32, 56), slice(40, 64))] * 20)
    assert prior.quality[5, 6] < 0.55
    assert prior.quality[:2].mean() == pytest.approx(1, abs=0.08)
    assert prior.unevenness < 0.1


def test_holes_that_move_make_a_camera_uneven():
    assert (
        prior_of(
            [0.6 - 0.6 * box(slice(3 * k, 3 * k + 30), slice(9 * k % 90, 9 * k % 90 + 30)) for k in range(20)]
        ).unevenness
        > 0.2
    )
