import cv2
import numpy as np
import pytest

from prnuloc.grouping import merging
from prnuloc.grouping.merging import form_groups
from prnuloc.grouping.sketch import Sketch
from prnuloc.imaging.orientation import then, turn
from prnuloc.simulation.camera import SimulatedCamera, resave
from prnuloc.simulation.scenes import random_scene

SHAPE = (240, 320)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cameras():
    return {name: SimulatedCamera(SHAPE, seed) for seed, name in enumerate("ab")}


def grouped(photos):
    """Each group of two or more, as the names of its photos' cameras."""
    groups = form_groups(enumerate(Sketch.of(pixels) for _, pixels in photos), len(photos))
    return sorted("".join(sorted(photos[i][0] for i in group.turns)) for group in groups if len(group) > 1)


@pytest.mark.parametrize("batch", [256, 3])
def test_photos_are_grouped_and_turned_alike(cameras, rng, batch, monkeypatch):
    monkeypatch.setattr(merging, "_BATCH", batch)
    monkeypatch.setattr(merging, "_ANCHORS", 4)
    codes = [code for code in range(1, 9) for _ in cameras]
    photos = [turn(cameras["ab"[i % 2]].flat_field(rng), code) for i, code in enumerate(codes)]
    photos.append(SimulatedCamera(SHAPE, 9).flat_field(rng))
    groups = form_groups(enumerate(map(Sketch.of, photos)), len(photos))
    assert [sorted(group.turns) for group in groups] == [[*range(0, 16, 2)], [*range(1, 16, 2)], [16]]
    for group in groups[:2]:
        assert len({then(codes[photo], code) for photo, code in group.turns.items()}) == 1


def test_shared_scenes_do_not_link_two_cameras(cameras, rng):
    scenes = [70 + 0.6 * random_scene(SHAPE, rng) for _ in range(5)]
    photos = [(name, camera.shoot(scene, rng)) for name, camera in cameras.items() for scene in scenes]
    assert grouped(photos) == ["aaaaa", "bbbbb"]


def test_a_faintly_textured_wall_does_not_either(cameras, rng):
    noise = rng.normal(0, 1, (*SHAPE, 3)).astype(np.float32)
    wall = 150 + 2 * noise + 12 * cv2.GaussianBlur(noise, (0, 0), 6)
    assert grouped([(name, camera.shoot(wall, rng)) for name, camera in cameras.items() for _ in "12"]) == []


def test_nor_does_a_caption_or_a_pasted_patch(cameras, rng):
    patch, photos = cameras["a"].flat_field(rng)[:64, :64], []
    for name, camera in [*cameras.items()] * 5:
        pixels = camera.shoot(70 + 0.6 * random_scene(SHAPE, rng), rng).copy()
        pixels[:64, :64] = patch
        photos.append((name, cv2.putText(pixels, "2024-01-02 12:00", (20, 220), 0, 0.6, (255, 255, 0), 2)))
    assert grouped(photos) == ["aaaaa", "bbbbb"]


def test_many_copies_do_not_add_up_to_a_link(rng):
    originals = {name: SimulatedCamera(SHAPE, seed).flat_field(rng) for seed, name in enumerate("abcd")}
    photos = [
        (name, resave(pixels, quality)) for name, pixels in originals.items() for quality in range(85, 97)
    ]
    assert all(len(set(names)) == 1 for names in grouped(photos))


@pytest.mark.parametrize(("period", "share"), [((16, 16), 1.5), (SHAPE, 0.6)], ids=["periodic", "faint"])
def test_two_bodies_that_share_their_model_s_pattern_stay_apart(cameras, rng, period, share):
    common = np.tile(rng.normal(0, 0.012 * share, period), np.floor_divide(SHAPE, period)).astype(np.float32)
    for camera in cameras.values():
        camera.pattern = camera.pattern + common
    photos = [(name, camera.flat_field(rng)) for name, camera in [*cameras.items()] * 6]
    assert grouped(photos) == ["aaaaaa", "bbbbbb"]


def test_the_middle_of_a_larger_frame_joins_its_sensor(cameras, rng):
    photos = [cameras["a"].flat_field(rng)[cut : 240 - cut] for cut in (0, 0, 16, 16)]
    assert len(form_groups(enumerate(Sketch.of(pixels, 200) for pixels in photos), 4)) == 1
