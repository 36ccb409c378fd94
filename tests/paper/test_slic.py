import numpy as np
from skimage.color import rgb2lab
from skimage.metrics import adapted_rand_error
from skimage.segmentation import slic as their_slic

from prnuloc.paper.segmentation.colour import LAB_UNIT, to_lab
from prnuloc.paper.segmentation.slic import cluster, slic
from prnuloc.settings import SegmentationSettings
from prnuloc.simulation.scenes import random_scene


def test_lab_agrees_with_scikit_image():
    rgb = np.random.default_rng(0).integers(0, 256, (100, 100, 3), np.uint8)
    assert np.abs(to_lab(rgb).transpose(1, 2, 0) / LAB_UNIT - rgb2lab(rgb)).max() < 0.3


def test_agrees_with_scikit_image():
    rgb = np.clip(random_scene((150, 200), np.random.default_rng(1)), 0, 255).astype(np.uint8)
    lab, settings = to_lab(rgb), SegmentationSettings()
    options = {"n_segments": 48, "convert2lab": False, "min_size_factor": 0.25, "start_label": 1}
    colours = rgb2lab(rgb)
    options["compactness"] = 10 / np.ptp(colours)  # scikit-image scales its input to 0-1.
    # Its first round only lays the grid, half a pixel off ours, and that difference grows with each round.
    for rounds, least in [(1, 0.98), (2, 0.95), (10, 0.85)]:
        theirs = their_slic(colours, enforce_connectivity=False, max_num_iter=rounds + 1, **options)
        assert (cluster(lab, 48, SegmentationSettings(slic_iterations=rounds)) + 1 == theirs).mean() > least
    assert adapted_rand_error(their_slic(colours, **options), slic(lab, 48, settings) + 1)[0] < 0.25


def test_fragments_are_absorbed():
    rgb = np.random.default_rng(0).integers(0, 256, (80, 80, 3), np.uint8)
    labels = slic(to_lab(rgb), 16, SegmentationSettings())
    assert np.bincount(labels.ravel())[1:].min(initial=100) >= 100
