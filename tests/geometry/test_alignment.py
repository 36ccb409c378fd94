from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from prnuloc.geometry.alignment import Alignment
from prnuloc.imaging.orientation import TURNS, turn, turn_back, upright

PLANE = np.random.default_rng(0).standard_normal((150, 200), np.float32)


@pytest.mark.parametrize("code", TURNS)
@pytest.mark.parametrize("shape", [(4, 6), (4, 6, 1), (4, 6, 3)])
def test_turns_are_the_exif_orientations(code, shape):
    image = np.arange(np.prod(shape), dtype=np.uint8).reshape(shape)
    np.testing.assert_array_equal(turn(image, code), upright(image, code))
    np.testing.assert_array_equal(turn_back(turn(image, code), code), image)


def test_turns_do_what_their_names_say():
    done = {
        "not turned": PLANE,
        "rotated by 180°": np.rot90(PLANE, 2),
        "rotated by 90° clockwise": np.rot90(PLANE, -1),
        "rotated by 90° anticlockwise": np.rot90(PLANE),
        "mirrored left to right": np.fliplr(PLANE),
        "mirrored top to bottom": np.flipud(PLANE),
        "mirrored and rotated by 90° anticlockwise": np.rot90(np.fliplr(PLANE)),
        "mirrored and rotated by 90° clockwise": np.rot90(np.fliplr(PLANE), -1),
    }
    for code, name in TURNS.items():
        np.testing.assert_array_equal(turn(PLANE, code), done[name])


def test_an_aligned_photo_gets_the_fingerprint_itself():
    alignment = Alignment.of_box(PLANE.shape, PLANE.shape, (0, 0, 200, 150))
    assert alignment.project(PLANE) is PLANE
    assert (alignment.describe(), alignment.scale) == ("aligned", 1)


@pytest.mark.parametrize("code", TURNS)
def test_a_crop_is_projected_and_sampled_exactly(code):
    photo = turn(PLANE[10:90, 30:130], code)
    alignment = Alignment.of_box(photo.shape, PLANE.shape, (30, 10, 130, 90), orientation=code)
    np.testing.assert_array_equal(alignment.project(PLANE), photo)
    sampled = alignment.sample(photo, np.array([10, 89, 90, 0]), np.array([30, 129, 50, 0]))
    np.testing.assert_array_equal(sampled, [PLANE[10, 30], PLANE[89, 129], 0, 0])
    assert alignment.describe().startswith("cropped to 100 x 80 px at (30, 10)")


@given(st.floats(8, 40), st.floats(8, 40), st.integers(50, 200), st.integers(70, 280))
def test_resizing_agrees_with_pillow(left, top, height, width):
    box = left, top, left + 140, top + 100
    expected = Image.fromarray(PLANE).resize((width, height), Image.Resampling.BICUBIC, box)
    projected = Alignment.of_box((height, width), PLANE.shape, box).project(PLANE)
    np.testing.assert_allclose(projected, expected, atol=1e-3)


@given(st.integers(0, 1000), st.sampled_from(list(TURNS)))
def test_a_warp_inverts_and_projects_what_it_maps(seed, code):
    rng = np.random.default_rng(seed)
    tilt = np.eye(3) + rng.normal(0, 1, (3, 3)) * [[0.02, 0.02, 3], [0.02, 0.02, 3], [5e-5, 5e-5, 0]]
    shape = turn(PLANE, code).shape
    alignment = Alignment.of_box(shape, PLANE.shape, None, code).through(tilt, shape)
    alignment = replace(alignment, lens=(0.02, -0.005), field=tuple(rng.normal(0, 0.2, 128)))
    assert alignment.orientation == code
    points = np.stack(np.meshgrid(np.arange(shape[1]), np.arange(shape[0])), -1) + 0.5
    mapped = alignment.to_sensor(points)
    np.testing.assert_allclose(alignment.to_photo(mapped), points, atol=0.01)
    inside = ((mapped > 3) & (mapped < (197, 147))).all(-1)
    for axis, ramp in enumerate(np.indices(PLANE.shape, np.float32)[::-1] + 0.5):
        np.testing.assert_allclose(alignment.project(ramp)[inside], mapped[inside][:, axis], atol=0.15)
    beyond = ((mapped < -1) | (mapped > (201, 151))).any(-1)
    assert not beyond.any() or alignment.outside[beyond].all()
