import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from prnuloc.clues.missing import cells
from prnuloc.noise.residual import analyse
from tests.naive.clues import by_band, cells_of, spectra


def measured(height, width, channels, strength=0.0):
    rng = np.random.default_rng(height * width)
    pattern = rng.standard_normal((height, width), np.float32)
    image = np.linspace(20, 262, width)[:, None] + rng.normal(0, 2, (height, width, channels))
    analysis = analyse(np.clip(image + strength * pattern[..., None], 0, 255).astype(np.uint8))
    return analysis, pattern, cells.measure_cells(analysis, pattern)


@given(st.integers(64, 130), st.integers(64, 130), st.sampled_from([1, 3]))
def test_kernels_equal_plain_sums(height, width, channels):
    analysis, pattern, found = measured(height, width, channels)
    noise, image, pattern = spectra(analysis.residual), spectra(analysis.grey), spectra(pattern)
    image[..., 0], sizes = 0, cells.BAND_SIZE[:, None, None]
    red, green, blue = np.moveaxis(np.broadcast_to(analysis.pixels, (height, width, 3)).astype(float), 2, 0)
    tint = cells_of(red - blue)
    across = cells_of(np.diff(red - blue, axis=1, append=(red - blue)[:, -1:]))
    zeroed = 1 / (1 + 2 * image[..., cells.BAND > 2] ** 2)
    for feature, plain in [
        (cells.BLUE, cells.log_colour(cells_of(blue).mean((2, 3)))),
        (cells.GREY, cells.log_colour(cells_of(analysis.grey).mean((2, 3)))),
        (cells.CLIPPED, cells_of(0.5 * (red > 252) + (green > 252) + 0.5 * (blue > 252)).mean((2, 3))),
        (cells.COLOUR_ACROSS, 0.5 * np.log((across**2).mean((2, 3)) + 0.05)),
        (cells.COLOUR_DOWN, 0.5 * np.log((np.diff(tint, axis=2) ** 2).sum((2, 3)) / 64 + 0.05)),
        (cells.ZEROED_HIGH, 4 * zeroed.mean(-1) - 2),
        (cells.DETAIL, 0.4 * np.log(by_band(image**2) / sizes + 0.02) - 0.5),
        (cells.NOISE, 0.7 * np.log(by_band(noise**2) / sizes + 0.02) + 0.5),
    ]:
        np.testing.assert_allclose(found.features[feature], plain, atol=2e-3)

    local = ndimage.uniform_filter(by_band(pattern**2), (1, 3, 3), mode="mirror")
    local += 0.01 * np.median(local[:, ::4, ::4], (1, 2), keepdims=True)

    def scores(shift):
        products = by_band(noise * np.roll(pattern, shift, axis=1))
        return products / np.sqrt((by_band(noise**2) + 1e-3) * np.roll(local, shift, axis=2))

    displaced = scores(-6)
    spread = displaced.std((1, 2), keepdims=True)
    np.testing.assert_allclose(found.scores, scores(0) / spread, atol=2e-3)
    np.testing.assert_allclose(found.displaced, displaced / spread, atol=2e-3)


def test_scores_are_standard_without_the_pattern_and_positive_with_it():
    absent, present = (measured(400, 400, 3, strength)[2].scores for strength in (0, 0.5))
    assert abs(absent.mean()) < 0.03
    assert abs(absent.std() - 1) < 0.05
    assert present.mean((1, 2)).min() > 0.3


def test_scores_stay_standard_where_the_fingerprint_has_another_spectrum():
    analysis, pattern, _ = measured(400, 800, 3)
    pattern[200:] = ndimage.gaussian_filter(pattern[200:], 0.5)
    scores = cells.measure_cells(analysis, pattern).scores[..., :80]
    np.testing.assert_allclose(scores[:, :24].std((1, 2)), scores[:, 26:].std((1, 2)), rtol=0.15)


def test_a_clipped_cell_is_expected_to_hold_no_pattern():
    rng = np.random.default_rng(0)
    pixels = rng.integers(120, 126, (96, 96, 3), np.uint8)
    pixels[:, 48:] = rng.integers(253, 256, (96, 48, 3))
    coverage = cells.measure_cells(analyse(pixels), rng.standard_normal((96, 96), np.float32)).coverage
    assert coverage[:, :6].min() > 0.9 and coverage[:, 6:].max() == 0
