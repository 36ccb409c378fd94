import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.geometry.window import filled_corners, find_window
from prnuloc.simulation.camera import resave

rng = np.random.default_rng(0)
PICTURE = np.uint8(cv2.resize(rng.uniform(60, 190, (5, 6)), (300, 200)) + rng.normal(0, 3, (200, 300)))


def saved(image):
    return resave(np.dstack([image] * 3), 92)[..., 0].astype(np.float32)


@given(st.lists(st.sampled_from([0, 9, 23, 140]), min_size=3, max_size=3), st.sampled_from([0, 240, 255]))
def test_the_picture_is_found_beside_a_caption(borders, shade):
    top, left, right = borders
    framed = cv2.copyMakeBorder(PICTURE, top, 50, left, right, cv2.BORDER_CONSTANT, value=shade)
    cv2.putText(framed, "A caption here", (20, len(framed) - 14), 0, 0.9, 255 - shade, 2)
    assert find_window(saved(framed)) == (left, top, left + 300, top + 200)


def test_skies_and_plain_photos_have_no_window():
    blown, clear = PICTURE.copy(), PICTURE.copy()
    blown[np.arange(200)[:, None] < 60 + 20 * np.sin(np.arange(300) / 30)] = 255
    clear[:80] = rng.normal(225, 2, (80, 300))
    for photo in (PICTURE, blown, clear, 0 * PICTURE):
        assert find_window(photo.astype(np.float32)) is None


def test_filled_corners_are_found():
    matrix = cv2.getRotationMatrix2D((150, 100), 8, 1)
    filled = cv2.warpAffine(PICTURE, matrix, (300, 200), borderValue=30)
    found = filled_corners(filled.astype(np.float32))
    assert found[filled == 30].mean() > 0.95
    assert found.mean() < 2 * (filled == 30).mean()
    assert not filled_corners(PICTURE.astype(np.float32)).any()
