from functools import partial

import numpy as np
import pytest

from prnuloc.paper.predictor import forgery_probability
from prnuloc.paper.segmentation.colour import integrate, to_lab
from prnuloc.paper.segmentation.etps import Guidance, Partition, etps
from prnuloc.settings import SegmentationSettings
from tests.naive import segmentation as naive
from tests.naive.evidence import constant_predictor


def evidence(forged, rng, rho):
    """Planes in which the residual correlates with the signal by `rho`, except where forged."""
    signal, noise = rng.standard_normal((2, *forged.shape))
    residual = noise + rho * signal * ~forged
    return np.stack([residual * signal, residual**2, signal**2, *rng.random((4, *forged.shape))]).astype(
        np.float32
    )


@pytest.mark.parametrize("entropy_weight", [0, 0.02])
@pytest.mark.parametrize(("seed", "shape", "count"), [(0, (14, 21), 6), (1, (19, 13), 4)])
def test_makes_the_moves_of_the_printed_algorithm_and_each_lowers_the_energy(
    seed, shape, count, entropy_weight
):
    rng, settings = np.random.default_rng(seed), SegmentationSettings(etps_boundary=2.0, etps_position=0.5)
    lab = to_lab(rng.integers(60, 160, (*shape, 3), np.uint8))
    planes, table = evidence(np.zeros(shape, bool), rng, 0.2), constant_predictor(0.2).table
    energy = partial(
        naive.energy,
        lab=lab,
        settings=settings,
        planes=planes,
        probability=lambda sums: forgery_probability(sums, table),
        entropy_weight=entropy_weight,
    )
    partition, moves = Partition(integrate(lab), count, settings), 0
    smallest = partition.moments[:, -1] / 4
    for _ in range(3):
        grid = partition.rows, partition.columns
        expected, energies = naive.refine(partition.labels[1:-1, 1:-1].copy(), *grid, smallest, energy)
        sums = partition.refine(Guidance(planes, table, entropy_weight) if entropy_weight else None)
        np.testing.assert_array_equal(partition.labels[1:-1, 1:-1], expected)
        assert (np.diff(energies) < 0).all()
        moves += len(energies) - 1

        labels = naive.to_pixels(expected, *grid)
        np.testing.assert_array_equal(partition.moments, naive.label_sums(labels, [*lab, *np.indices(shape)]))
        if entropy_weight:
            np.testing.assert_allclose(sums, naive.label_sums(labels, planes), atol=1e-4)
        partition.bisect()
    assert moves > 20


@pytest.mark.parametrize("share", [0.25, 0.6])
def test_superpixels_have_no_holes_and_keep_their_minimal_size(share):
    rgb = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8).repeat(5, 0).repeat(5, 1)
    labels = etps(
        integrate(to_lab(rgb)), 48, SegmentationSettings(etps_minimal_size=share, etps_position=0.0)
    )
    assert all(naive.is_whole(labels == label) for label in range(48))
    assert share * 400 <= np.bincount(labels.ravel()).min() < share * 400 + 40


def test_sums_are_exact_where_the_integral_image_wraps():
    lab = to_lab(np.full((800, 800, 3), 255, np.uint8))
    moments = Partition(integrate(lab), 4, SegmentationSettings()).moments
    assert moments[:, 0].sum() == lab[0].sum(dtype=np.int64) > 2**31


def test_the_entropy_term_finds_an_invisible_boundary_but_only_with_large_macropixels():
    forged = np.broadcast_to(np.arange(256) < 96, (256, 256))
    integral, settings = integrate(to_lab(np.full((256, 256, 3), 128, np.uint8))), SegmentationSettings()
    planes, predictor = evidence(forged, np.random.default_rng(0), 0.1), constant_predictor(0.1)
    guidance = Guidance(planes, predictor.table, 2.0)

    def doubt(guide):
        partition = Partition(integral, 16, settings)
        partition.refine(guide)
        labels = naive.to_pixels(partition.labels[1:-1, 1:-1], partition.rows, partition.columns)
        p = predictor.probabilities(naive.label_sums(labels, planes))[labels]
        return np.minimum(p, 1 - p).mean()

    assert doubt(guidance) < doubt(None) / 2
    assert (etps(integral, 16, settings, guidance) != etps(integral, 16, settings)).any()
    np.testing.assert_array_equal(etps(integral, 100, settings, guidance), etps(integral, 100, settings))
