import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from prnuloc.clues.missing import history
from prnuloc.noise.residual import analyse
from prnuloc.noise.wavelet import as_rows
from tests.naive.clues import magnitude_bins

PASTE, CELLS = np.s_[128:224, 160:288], np.s_[16:28, 20:36]


def texture(seed, shape=(480, 640, 3)):
    rng = np.random.default_rng(seed)
    layers = (
        strength * ndimage.gaussian_filter(rng.normal(size=shape[:2]), size)
        for strength, size in ((5, 0), (25, 1), (60, 3))
    )
    return np.clip(128 + sum(layers)[..., None] + rng.normal(0, 1, shape), 0, 255).astype(np.uint8)


def saved(pixels, quality):
    if quality is None:
        return pixels
    file = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.ascontiguousarray(cv2.imdecode(file, cv2.IMREAD_COLOR)[..., ::-1])


def breaks(first, last, paste=None):
    pixels = saved(texture(0), first)
    if paste is not None:
        pixels[PASTE] = paste[PASTE]
    return history.history_breaks(analyse(saved(pixels, last)))


@given(st.integers(64, 130), st.integers(64, 130), st.sampled_from([1, 3]), st.booleans())
def test_kernels_equal_the_plain_versions(height, width, channels, whole):
    pixels = texture(height * width, (height, width, channels))
    pixels[::29, ::31, -1], pixels[-1, -1, 0] = 255, 0
    analysis = analyse(pixels if whole else pixels.astype(np.float32))
    plain = magnitude_bins(analysis).transpose(0, 2, 1)
    bins = np.empty(plain.shape, np.uint8)
    history._bin(analysis.grey, as_rows(analysis.pixels), 0, bins[:3])
    history._bin(analysis.grey, as_rows(analysis.pixels), 3, bins[3:])
    np.testing.assert_allclose(bins + 0.5, plain, atol=0.502)

    counts = [np.bincount(bins[1::2, k].ravel(), minlength=256) for k in range(64)]
    np.testing.assert_array_equal(history._count(bins, 1, 2), counts)

    tables = np.random.default_rng(0).standard_normal((64, 256, history.BREAKS), np.float32)
    planes = np.zeros((history.BREAKS, *bins[:, 0].shape), np.float32)
    history._look_up(bins, tables, 0, len(bins), planes)
    np.testing.assert_allclose(
        planes, tables[np.arange(64)[:, None], bins].sum(1).transpose(2, 0, 1), atol=1e-4
    )


@given(st.integers(1, 30), st.floats(1, 4))
def test_the_last_step_is_found(step, spread):
    rng = np.random.default_rng(step)
    values = step * np.rint(rng.laplace(0, spread, 5000)) + rng.normal(0, 0.33, 5000)
    counts = np.histogram(np.abs(values), np.arange(256) / 4)[0]
    assert history.last_steps(counts[None]) == [step]


@pytest.mark.parametrize(("last", "plane"), [(95, 0), (90, 0), (None, 1)])
@pytest.mark.parametrize("donor", [None, 97])
def test_a_paste_breaks_the_history(last, plane, donor):
    found = breaks(85, last, saved(texture(1), donor))[plane]
    assert np.quantile(found[CELLS], 0.1) > np.quantile(found[30:], 0.9)


@pytest.mark.parametrize(("first", "last"), [(85, 95), (85, None), (None, None), (None, 80)])
def test_a_paste_with_the_same_history_does_not(first, last):
    found = breaks(first, last, saved(texture(1), first))[:2]
    np.testing.assert_allclose(found[:, *CELLS].mean((1, 2)), found[:, 30:].mean((1, 2)), atol=0.2)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_flat_photos_show_nothing_and_clipped_ones_are_ignored(level):
    found = history.history_breaks(analyse(np.full((100, 90, 3), level, np.uint8)))
    assert (found[:2] <= 0).all()
    np.testing.assert_allclose(np.sinh(found[2]), level != 128, atol=1e-5)
