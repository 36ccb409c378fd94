import numpy as np
import pytest

from prnuloc.simulation.scenes import add_balloon, random_scene


@pytest.mark.parametrize("shape", [(1, 1), (33, 500), (301, 17)])
def test_a_scene_of_any_size_follows_its_seed(shape):
    scene = random_scene(shape, np.random.default_rng(0))
    assert (scene.shape, scene.dtype) == ((*shape, 3), np.float32)
    assert 0 <= scene.min() <= scene.max() <= 255
    np.testing.assert_array_equal(scene, random_scene(shape, np.random.default_rng(0)))
    assert not np.array_equal(scene, random_scene(shape, np.random.default_rng(1)))


def test_the_sky_is_bright_and_smooth_and_the_land_is_not():
    grey = random_scene((400, 600), np.random.default_rng(1)).mean(axis=2)
    sky, land = grey[:30], grey[200:280]
    assert sky.mean() > land.mean()
    assert np.diff(land).std() > 3 * np.diff(sky).std()


def test_a_balloon_changes_exactly_its_mask():
    scene = np.zeros((200, 150, 3), np.float32)
    painted, mask = add_balloon(scene, (70, 75), 50, np.random.default_rng(0))
    np.testing.assert_array_equal(painted.any(axis=2), mask)
    assert 1 < mask.sum() / (np.pi * 50**2) < 1.2
    assert not scene.any()
