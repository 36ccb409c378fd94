import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.fft import next_fast_len

import prnuloc
from prnuloc.noise.cleanup import _fast_length, clean, tiles
from prnuloc.noise.residual import analyse
from tests.naive.residual import channel_noise, plain_clean, plain_highpass, plain_residual


def picture(height, width, channels=3, seed=0):
    rng = np.random.default_rng(seed)
    roughness = np.linspace(1, 25, width)[:, None]
    return np.clip(120 + roughness * rng.normal(size=(height, width, channels)), 0, 255).astype(np.uint8)


@given(st.integers(112, 260), st.integers(112, 260), st.sampled_from([1, 3]))
def test_wavelet_noise_equals_pywavelets(height, width, channels):
    pixels = picture(height, width, channels)
    analysis = analyse(pixels, keep_channels=True)
    for channel in range(channels):
        np.testing.assert_allclose(
            analysis.channels[channel], channel_noise(pixels[..., channel] * 1.0), atol=2e-3
        )
    np.testing.assert_allclose(analysis.highpass, plain_highpass(analysis.grey), atol=2e-3)
    np.testing.assert_allclose(analysis.residual, analyse(pixels).residual, atol=2e-3)


@pytest.mark.parametrize("shape", [(128, 160), (135, 240), (270, 128)])
def test_residual_equals_the_plain_one(shape):
    pixels = picture(*shape)
    np.testing.assert_allclose(prnuloc.noise_residual(pixels), plain_residual(pixels), atol=2e-3)


@pytest.mark.parametrize("shape", [(131, 157), (67, 4211)])
def test_padding_and_tiles_change_little(shape):
    noise = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    stripes = np.sin(np.arange(shape[0])[:, None] * 0.9 + np.arange(shape[1]) * 0.7)
    cleaned = clean(noise + stripes)
    assert np.corrcoef(cleaned.ravel(), plain_clean(noise + stripes).ravel())[0, 1] > 0.97
    assert abs(np.corrcoef(cleaned.ravel(), stripes.ravel())[0, 1]) < 0.05


@given(st.integers(1, 9000), st.integers(1, 9000))
def test_tiles_cover_the_plane_once(height, width):
    sizes = [
        (rows.stop - rows.start, columns.stop - columns.start) for rows, columns in tiles((height, width))
    ]
    assert sum(h * w for h, w in sizes) == height * width
    assert max(map(max, sizes)) <= 2048


def test_a_black_image_has_no_noise():
    assert not prnuloc.noise_residual(np.zeros((80, 96, 3), np.uint8)).any()


def test_thread_count_does_not_matter(monkeypatch):
    pixels, results = picture(400, 300), []
    for threads in "13":
        monkeypatch.setenv("PRNULOC_THREADS", threads)
        results.append(prnuloc.noise_residual(pixels))
    np.testing.assert_array_equal(*results)


def test_residual_agrees_with_prnu_python(data):
    pixels = np.asarray(Image.open(data / "cameras/nikon-d70-b/pristine/photo-00.jpg"))[:512, :512]
    peer = np.load(data / "peers/residual-512.npy")
    assert np.corrcoef(prnuloc.noise_residual(pixels).ravel(), peer.ravel())[0, 1] >= 0.95


def test_tiles_are_padded_as_scipy_would():
    assert [_fast_length(length) for length in range(1, 2100)] == list(map(next_fast_len, range(1, 2100)))


@pytest.mark.filterwarnings("ignore:Level value")
@given(st.integers(1, 20), st.integers(1, 20))
def test_images_smaller_than_the_filter_are_mirrored_as_often_as_needed(height, width):
    pixels = picture(height, width)
    noise = analyse(pixels, keep_channels=True).channels[2]
    np.testing.assert_allclose(noise, channel_noise(pixels[..., 2] * 1.0), atol=2e-3)
