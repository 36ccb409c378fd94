"""Changes of geometry, made by OpenCV, through the whole search."""

import cv2
import numpy as np
import pytest

import prnuloc
from prnuloc import Hints, identify
from prnuloc.simulation.camera import resave

SIZE = 640, 480
CORNERS = np.float32([[0, 0], [640, 0], [640, 480], [0, 480]])
POINTS = np.mgrid[80:600:120, 60:440:90].reshape(2, -1).T.astype(np.float32)


@pytest.fixture(scope="module")
def device(make_device):
    return make_device(7, SIZE[::-1], count=6)


@pytest.fixture(scope="module")
def camera(device):
    return prnuloc.enroll(device.references)


@pytest.fixture(scope="module")
def photo(device):
    return device.photo()


def similarity(angle, zoom, shift=(0, 0)):
    matrix = np.vstack([cv2.getRotationMatrix2D((320, 240), angle, zoom), (0, 0, 1)])
    matrix[:2, 2] += shift
    return matrix


def keystone(*moves):
    return cv2.getPerspectiveTransform(CORNERS, CORNERS + np.float32(moves).reshape(4, 2))


def apply(pixels, matrix, size=SIZE):
    return resave(
        cv2.warpPerspective(pixels, matrix, size, flags=cv2.INTER_CUBIC, borderValue=(128,) * 3), 95
    )


def error(match, matrix):
    """OpenCV counts from the centre of the first pixel."""
    assert match.matched
    moved = cv2.perspectiveTransform(POINTS[None], matrix)[0]
    return np.abs(match.alignment.to_sensor(moved + 0.5) - 0.5 - POINTS).max()


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (similarity(-4, 1.1), "zoomed by 1.1, tilted by 4.0"),
        (similarity(0, 1.45), "resized by 1.45"),
        (similarity(0.3, 1.01, (9, -6)), "anticlockwise"),
        (keystone(1.5, 0, -1.5, 0, 0, 0, 0, 0), "perspective"),
        (keystone(-12, 0, 12, 0, 0, 0, 0, 0), "perspective"),
        (keystone(3, -2, 5, 4, -1, 6, 2, 0), "perspective"),
    ],
)
def test_a_warp_is_undone_around_a_paste(photo, camera, matrix, words):
    forged = photo.copy()
    forged[100:260, 330:550] = photo[::-1][100:260, 330:550]
    match = identify(apply(forged, matrix), camera)
    assert error(match, matrix) < 0.4
    assert words in match.alignment.describe()


def test_a_wide_tilt_with_a_crop_needs_the_full_search(photo, camera):
    matrix = similarity(12, 1, (-130, -60))
    assert error(identify(apply(photo, matrix, (420, 320)), camera, search="full"), matrix) < 0.5


def test_a_smooth_field_is_fitted(photo, camera):
    y, x = np.indices(SIZE[::-1], np.float32)
    across, down = 2 * np.sin(y / 110), 1.5 * np.cos(x / 130) - 1
    alignment = identify(cv2.remap(photo, x + across, y + down, cv2.INTER_CUBIC), camera).alignment
    moves = np.dstack([across, down])[tuple(POINTS.T[::-1].astype(int))]
    assert np.abs(alignment.to_sensor(POINTS) - POINTS - moves).max() < 0.5
    assert "warped locally" in alignment.describe()


@pytest.mark.parametrize("framed", [False, True])
def test_a_field_too_faint_to_show_in_any_part_is_found(framed):
    rng = np.random.default_rng(3)
    pattern, noise = cv2.GaussianBlur(rng.standard_normal((2, 720, 960), np.float32).T, (3, 3), 0.6).T
    y, x = np.indices(pattern.shape, np.float32)
    across, down = 3 * np.sin(y / 120 + x / 300), 3 * np.cos(x / 130)
    moved = cv2.remap(np.ascontiguousarray(pattern), x + across, y + down, cv2.INTER_CUBIC)
    pixels = np.pad(np.uint8(128.5 + 5 * noise + 0.2 * moved), 40 * framed, constant_values=255)
    match = identify(pixels, prnuloc.CameraModel.from_fingerprint(pattern))
    assert match.matched
    points = np.dstack([x, y])[40:-40:40, 40:-40:40]
    moves = match.alignment.to_sensor(points + 40 * framed) - points
    assert np.median(np.hypot(*(moves - np.dstack([across, down])[40:-40:40, 40:-40:40]).T)) < 0.5


@pytest.mark.parametrize(
    ("shift", "absorbed"), [((3, -2), True), ((-16, 9), True), ((17, 17), False), ((24, 0), False)]
)
def test_a_near_shift_is_absorbed_and_a_clone_is_not(photo, camera, shift, absorbed):
    part, merged = np.s_[120:330, 200:460], photo.copy()
    merged[part] = np.roll(photo, (-shift[1], -shift[0]), (0, 1))[part]
    result = prnuloc.localize(merged, camera)
    assert ("merged-frames" in result.flags, result.verdict == "tampered") == (absorbed, not absorbed)
    assert result.match.to_dict()["alignment"]["shifts"] == [pytest.approx(shift, abs=0.2)] * absorbed


def test_a_clone_of_most_of_the_photo_does_not_take_over(photo, camera):
    forged = photo.copy()
    forged[:, 220:] = np.roll(photo, 24, 1)[:, 220:]
    assert identify(forged, camera).alignment.describe() == "aligned"


def test_a_border_is_outside_and_a_stripe_is_not_a_border(photo, camera):
    small = cv2.resize(photo, (512, 384), interpolation=cv2.INTER_AREA)
    framed = cv2.copyMakeBorder(small, 30, 90, 45, 200, cv2.BORDER_CONSTANT, value=(250,) * 3)
    alignment = identify(framed, camera, search="quick").alignment
    assert alignment.describe() == "resized by 0.8, framed: the picture is 512 x 384 px at (45, 30)"
    np.testing.assert_array_equal(alignment.outside, (framed == 250).all(2))
    striped = photo.copy()
    striped[:10] = striped[330:350] = 0
    assert identify(striped, camera).alignment.outside is None


def test_what_a_smaller_fingerprint_does_not_cover_is_outside(photo, camera):
    part = prnuloc.CameraModel.from_fingerprint(camera.fingerprint[100:356, 150:406])
    alignment = identify(photo, part).alignment
    assert alignment.box == (-150, -100, 490, 380)
    assert (~alignment.outside).sum() == (~alignment.outside)[100:356, 150:406].sum() == 256**2


@pytest.mark.parametrize("kind", ["corners", "transform"])
def test_a_rough_start_finds_a_strong_perspective(photo, camera, kind):
    matrix = keystone(70, 40, 20, 90, 10, 30, 110, 80)
    rough = keystone(72, 38, 21, 92, 8, 31, 112, 79)
    given = {"corners": cv2.perspectiveTransform(CORNERS[None], rough)[0], "transform": rough}[kind]
    match = identify(apply(photo, matrix, (700, 600)), camera, hints=Hints(**{kind: given}))
    assert error(match, matrix) < 0.4
    assert match.alignment.outside[:30].all()


def test_what_is_left_out_is_not_accused(photo, camera):
    forged, mask = photo.copy(), np.zeros(SIZE[::-1], bool)
    mask[100:300, 200:450] = True
    forged[mask] = photo[::-1, ::-1][mask]
    result = prnuloc.localize(forged, camera, hints=Hints(leave_out=mask))
    assert result.verdict != "tampered"
    np.testing.assert_array_equal(result.match.alignment.outside, mask)


def test_a_search_shows_progress_and_ignores_the_thread_count(photo, camera, monkeypatch):
    questioned, stages, matches = apply(photo, similarity(0.3, 1.01, (9, -6))), [], []
    for threads in "13":
        monkeypatch.setenv("PRNULOC_THREADS", threads)
        matches.append(identify(questioned, camera, progress=lambda stage, *_: stages.append(stage)))
    assert matches[0] == matches[1]
    assert "Searching: straightened or zoomed" in stages
