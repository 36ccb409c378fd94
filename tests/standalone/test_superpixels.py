import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

import prnuloc
from prnuloc.imaging.reading import read_photo
from prnuloc.simulation.camera import SimulatedCamera
from prnuloc.simulation.scenes import random_scene
from tests.naive.segmentation import label_sums

ALGORITHMS = ["slic", "ers", "etps"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 60), st.sampled_from([1, 20, 256]))
def test_superpixels_are_connected_and_numbered_without_gaps(algorithm, height, width, count, contrast):
    pixels = np.random.default_rng(count).integers(0, contrast, (height, width, 3), np.uint8)
    count = min(count, height * width)
    labels = prnuloc.superpixels(pixels, count, algorithm)
    assert (labels.shape, labels.dtype) == ((height, width), np.int32)
    parts = label(labels + 1, connectivity=2 if algorithm == "ers" else 1).max()
    assert parts == len(np.unique(labels)) == labels.max() + 1
    assert algorithm != "ers" or parts == count


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_bit_depth_channels_and_threads_do_not_matter(algorithm, monkeypatch):
    grey = np.random.default_rng(0).integers(0, 256, (20, 12), np.uint8).repeat(7, 0).repeat(7, 1)
    monkeypatch.setenv("PRNULOC_THREADS", "1")
    expected = prnuloc.superpixels(grey, 12, algorithm)
    monkeypatch.setenv("PRNULOC_THREADS", "3")
    for same in (np.dstack([grey] * 3), grey.astype(np.uint16) * 257, np.minimum(grey + 0.2, 255)):
        np.testing.assert_array_equal(prnuloc.superpixels(same, 12, algorithm.upper()), expected)


@pytest.mark.parametrize(
    ("count", "algorithm", "cause"),
    [
        (0, "etps", "count"),
        (2.5, "ers", "count"),
        (101, "slic", "count"),
        (4, "seeds", "unknown"),
        (4, "eg-etps", "camera"),
    ],
)
def test_bad_arguments_are_refused(count, algorithm, cause):
    with pytest.raises(prnuloc.PrnulocError, match=cause):
        prnuloc.superpixels(np.zeros((10, 10), np.uint8), count, algorithm)


def test_eg_etps_is_guided_by_the_photos_own_camera_only():
    rng, shape = np.random.default_rng(0), (256, 320)
    device, scene = SimulatedCamera(shape, 1), random_scene(shape, rng)
    camera = prnuloc.enroll([device.shoot(random_scene(shape, rng), rng) for _ in range(6)])
    photo, foreign = device.shoot(scene, rng), SimulatedCamera(shape, 2).shoot(scene, rng)
    photo[:, :100] = foreign[:, :100]
    assert (prnuloc.superpixels(photo, 60, "eg-etps", camera=camera) != prnuloc.superpixels(photo, 60)).any()
    with pytest.raises(prnuloc.PrnulocError, match="not found"):
        prnuloc.superpixels(foreign, 60, "eg-etps", camera=camera)


@pytest.mark.parametrize(("algorithm", "least"), [("slic", 0.779), ("ers", 0.87), ("etps", 0.895)])
def test_explained_variation_of_a_real_photo(data, algorithm, least):
    pixels = read_photo(data / "cameras/nikon-d70-b/pristine/photo-00.jpg").pixels
    centred = (pixels - pixels.mean(axis=(0, 1))).transpose(2, 0, 1)
    sums = label_sums(prnuloc.superpixels(pixels, 2025, algorithm), centred)
    assert (sums[:, :3] ** 2 / sums[:, 3:]).sum() / (centred**2).sum() >= least
