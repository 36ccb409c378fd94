import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.clues.repeated.direction import both_original, which_is_copy, whole_copy
from prnuloc.clues.repeated.pair import Patch, Repeat, moved
from prnuloc.clues.repeated.sameness import rounding_noise
from prnuloc.clues.repeated.search import find_repeats
from prnuloc.imaging.reading import read_photo
from prnuloc.noise.residual import analyse
from prnuloc.simulation.camera import resave
from tests.clues.shots import CAMERA, SHAPE, disc, overlap, pasted, saved, shift, shot

COPY = disc(170, 300, 70)


def similar(angle, scale):
    return cv2.getRotationMatrix2D((170, 300), angle, scale) + np.c_[np.zeros((2, 2)), (280, -50)]


def copy_first(repeat, analysis):
    odds = which_is_copy(repeat, analysis, CAMERA.pattern)
    assert abs(odds) > 5
    return repeat if odds > 0 else repeat.reversed()


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        (shift(288, -48), ""),
        (shift(283, 37), ""),
        (shift(283.5, 36.4), ""),
        (np.array([[-1.0, 0, 630], [0, 1, 21]]), "mirrored"),
        (np.array([[-1.0, 0, 630], [0, 1, 0]]), "mirrored"),
        (np.array([[1.0, 0, 200], [0, -1, 500]]), "mirrored"),
        (np.array([[-1.0, 0, 630], [0, -1, 520]]), "turned by 180°"),
        (similar(6, 1), "turned by 6°"),
        (similar(0, 1.07), "resized by 7%"),
    ],
)
def test_a_clone_is_found_outlined_and_told_from_its_source(mapping, words):
    analysis = saved(pasted(shot(), COPY, mapping))
    (repeat,) = find_repeats(analysis)
    repeat = copy_first(repeat, analysis)
    assert overlap(repeat.a.full(SHAPE), COPY) > 0.92
    centre = np.array([170, 300])
    assert moved(centre, repeat.mapping) == pytest.approx(moved(centre, mapping), abs=0.3)
    assert overlap(repeat.b.full(SHAPE), disc(*moved(centre, mapping), 70)) > 0.88
    assert repeat.describe() == words and repeat.correlation > 0.5
    assert not both_original(repeat, analysis, CAMERA.pattern)
    assert overlap(whole_copy(repeat, analysis, CAMERA.pattern).full(SHAPE), COPY) > 0.92


def test_pieces_with_one_mapping_are_one_repeat_and_another_mapping_is_another():
    first, second = disc(90, 90, 55) | disc(110, 390, 55), disc(540, 240, 55)
    analysis = saved(pasted(pasted(shot(), first, shift(201, 11)), second, shift(-130, 3)))
    copies = sorted((copy_first(r, analysis).a for r in find_repeats(analysis)), key=lambda side: side.box)
    assert len(copies) == 2
    assert overlap(copies[0].full(SHAPE), first) > 0.9 and overlap(copies[1].full(SHAPE), second) > 0.9


def test_a_copy_that_covers_its_source_is_followed_by_the_shifted_pattern():
    mask = disc(280, 240, 150)
    analysis = saved(pasted(shot(), mask, shift(70, 30)))
    repeat = copy_first(find_repeats(analysis)[0], analysis)
    assert overlap(repeat.a.full(SHAPE), mask) < 0.6
    assert overlap(whole_copy(repeat, analysis, CAMERA.pattern).full(SHAPE), mask) > 0.92


def test_a_clipped_part_inside_a_copy_belongs_to_it():
    host, mask = shot().copy(), disc(170, 300, 100)
    host[disc(453, 337, 45)] = 255
    analysis = saved(pasted(host, mask, shift(283, 37)))
    assert copy_first(find_repeats(analysis)[0], analysis).a.full(SHAPE)[disc(170, 300, 80)].all()


def test_without_a_pattern_neither_side_is_chosen():
    analysis = saved(pasted(shot(), COPY, shift(283, 37)))
    (repeat,) = find_repeats(analysis)
    assert which_is_copy(repeat, analysis, np.zeros(SHAPE, np.float32)) == 0
    assert whole_copy(repeat, analysis, np.zeros(SHAPE, np.float32)).area == repeat.a.area


def test_ignored_pixels_are_on_neither_side():
    analysis, ignore = saved(pasted(shot(), COPY, shift(283, 37))), np.zeros(SHAPE, bool)
    ignore[:, :140] = True
    (repeat,) = find_repeats(analysis, ignore)
    assert min(repeat.a.box[0], repeat.b.box[0]) >= 140
    assert not find_repeats(analysis, COPY)


def repeating_scenes():
    rng = np.random.default_rng(0)
    for grain, contrast, period in ((0.8, 60, 96), (1.0, 15, 128), (2.0, 100, 101)):
        tile = cv2.GaussianBlur(rng.normal(0, contrast, (period, period)), (0, 0), grain)
        yield 130 + np.tile(tile, (6, 8))[: SHAPE[0], : SHAPE[1]]
    page = np.full(SHAPE, 220, np.uint8)
    for row in range(16, SHAPE[0], 16):
        cv2.putText(page, "the same words " * 8, (0, row), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 30, 1, cv2.LINE_AA)
    yield cv2.GaussianBlur(page, (0, 0), 0.7)
    half = shot()[:, : SHAPE[1] // 2, 1]
    yield np.c_[half, half[:, ::-1]]
    yield np.linspace(60, 200, SHAPE[1]) + np.zeros(SHAPE)


@pytest.mark.parametrize("quality", [75, 90, 100])
def test_scenes_that_repeat_exactly_are_no_clones(quality):
    for number, scene in enumerate(repeating_scenes()):
        photo = CAMERA.shoot(np.dstack([scene] * 3), np.random.default_rng(number))
        assert not find_repeats(saved(photo, quality)), number


def test_a_repeated_scene_holds_its_own_pattern_on_both_sides():
    a, b = (Patch((left, 100, left + 200, 300), np.ones((200, 200), bool)) for left in (50, 350))
    repeat = Repeat(a=a, b=b, mapping=shift(300, 0), correlation=0.5, strength=0.5)
    assert both_original(repeat, saved(shot()), CAMERA.pattern)


@pytest.mark.parametrize("quality", [80, 100])
@pytest.mark.parametrize(("ink", "size"), [(255, 0.5), (255, 2), (120, 0.5), (120, 1)])
def test_a_drawn_caption_is_no_clone(quality, ink, size):
    photo = shot().copy()
    photo[320:] = 40
    for row in range(336, SHAPE[0], int(32 * size)):
        cv2.putText(photo, "00:00 08/08 " * 8, (0, row), 0, size, (ink,) * 3, int(2 * size), cv2.LINE_AA)
    assert not find_repeats(saved(photo, quality))


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from([0, 3, 100]))
def test_small_and_flat_images_have_no_repeats(height, width, noise):
    grey = np.random.default_rng(0).normal(128, noise, (height + 63, width + 63, 1))
    assert find_repeats(analyse(grey.clip(0, 255).astype(np.uint8))) == []


@pytest.mark.parametrize(
    ("quality", "step", "top", "left"),
    [(98, 2, 0, 0), (90, 3, 0, 0), (85, 4, 0, 0), (50, 6, 0, 0), (85, 4, 3, 6), (50, 6, 5, 1)],
)
def test_the_rounding_noise_follows_the_jpeg_step(quality, step, top, left):
    assert np.sqrt(12 * rounding_noise(saved(shot(), quality).grey[top:, left:]) - 1) == pytest.approx(
        step, abs=0.6
    )


def test_threads_do_not_change_the_result(monkeypatch):
    analysis, found = saved(pasted(shot(), COPY, similar(4, 1))), []
    for threads in "13":
        monkeypatch.setenv("PRNULOC_THREADS", threads)
        found += find_repeats(analysis)
    first, second = found
    assert first.strength == second.strength and np.array_equal(first.a.mask, second.a.mask)


def test_a_real_photo_has_a_repeat_only_once_it_is_cloned(data):
    pixels = read_photo(data / "cameras/canon-s100/reference/scene-08.jpg").pixels[:480, :640].copy()
    assert not find_repeats(saved(pixels))
    (repeat,) = find_repeats(saved(pasted(pixels, COPY, shift(283, 37))))
    assert max(overlap(side.full(SHAPE), COPY) for side in (repeat.a, repeat.b)) > 0.92


@pytest.mark.parametrize("quality", [88, 95])
def test_the_steps_of_a_clean_ramp_are_not_noise(quality):
    y, x = np.indices((256, 640))
    halo = np.uint8(100.5 + 60 * np.exp(-(x + 0.3 * y) / 300))
    assert not find_repeats(analyse(resave(np.dstack([halo] * 3), quality)))
