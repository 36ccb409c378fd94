import cv2
import numpy as np
import pytest

from prnuloc.clues.displaced import find_source
from prnuloc.imaging.orientation import ORIENTATIONS, turn_back
from prnuloc.noise.residual import analyse
from prnuloc.simulation.camera import SimulatedCamera
from tests.clues.shots import CAMERA, SHAPE, disc, pasted, saved, shift, shot

REGION = disc(170, 300, 90)


@pytest.mark.parametrize(
    ("mapping", "orientation", "box"),
    [
        (shift(301, -150), 1, (382, 61, 561, 240)),
        (np.array([[-1.0, 0, 600], [0, 1, 9]]), 2, (341, 220, 520, 399)),
    ],
)
def test_a_paste_from_another_shot_is_traced_to_its_place(mapping, orientation, box):
    source = find_source(saved(pasted(shot(), REGION, mapping, shot(1))), REGION, CAMERA.pattern)
    assert (source.orientation, source.box) == (orientation, box) and source.p_value < 1e-9


@pytest.mark.parametrize("place", [(0, 0), (1200, 130), (710, 1900), (1700, 2100)])
def test_a_folded_search_finds_the_same_place(place):
    sensor = np.random.default_rng(0).normal(0, CAMERA.pattern.std(), (2300, 2800)).astype(np.float32)
    top, left = place
    sensor[top : top + SHAPE[0], left : left + SHAPE[1]] = CAMERA.pattern[:, ::-1]
    plain, folded = (find_source(saved(shot()), REGION, sensor, power=power) for power in (0, 700))
    assert folded.box == plain.box == (left + 380, top + 211, left + 559, top + 390)
    assert folded.orientation == 2 and plain.p_value < folded.p_value < 1e-9


@pytest.mark.parametrize("orientation", ORIENTATIONS)
@pytest.mark.parametrize("window", [np.s_[:, :], np.s_[190:411, 30:333], np.s_[230:370, 100:250]])
def test_a_donor_of_any_size_and_orientation_is_named(orientation, window):
    donor = turn_back(np.ascontiguousarray(CAMERA.pattern[window]), orientation)
    source = find_source(saved(shot()), REGION, donor, donor=True)
    assert source.orientation == orientation and source.p_value < 1e-6
    left, top, right, bottom = source.box
    held = np.zeros(SHAPE, bool)
    held[211:390, 81:260] = True
    assert np.array_equal(
        np.sort(donor[top:bottom, left:right], None), np.sort(CAMERA.pattern[window][held[window]])
    )


@pytest.mark.parametrize("step", [0, 12])
def test_the_own_place_and_its_neighbours_are_no_source(step):
    analysis = saved(pasted(shot(), REGION, shift(step, 0)))
    assert find_source(analysis, REGION, CAMERA.pattern).p_value > 0.1


def test_p_values_hold_when_the_cameras_share_a_block_pattern():
    rng = np.random.default_rng(0)
    grid = np.tile(rng.normal(0, 1, (8, 8)), (60, 80)).astype(np.float32)
    analysis = analyse((shot() + 2 * grid[..., None]).clip(0, 255).astype(np.uint8))
    analysis.residual[:] += grid
    others = (SimulatedCamera(SHAPE, seed).pattern + np.float32(0.005) * grid for seed in range(2, 32))
    p_values = np.array([find_source(analysis, REGION, other, donor=True).p_value for other in others])
    assert p_values.min() > 1e-3 and np.mean(p_values < 0.1) <= 0.25


def test_a_pattern_that_processing_tiles_over_the_frame_is_no_source():
    rng = np.random.default_rng(0)
    tiled = np.tile(rng.normal(0, 1, (130, 121)), (4, 6))[: SHAPE[0], : SHAPE[1]].astype(np.float32)
    analysis = saved(shot())
    analysis.residual[:] += tiled
    other = SimulatedCamera(SHAPE, 2).pattern + np.float32(0.01) * tiled
    assert find_source(analysis, REGION, other).p_value > 1e-3


def test_nothing_to_search_gives_none():
    analysis = saved(shot())
    assert find_source(analysis, np.zeros(SHAPE, bool), CAMERA.pattern) is None
    assert find_source(analysis, REGION, np.zeros(SHAPE, np.float32)) is None


def test_a_scene_that_a_reference_also_shows_is_no_source():
    rng = np.random.default_rng(0)
    ground = cv2.GaussianBlur(rng.normal(0, 1, SHAPE).astype(np.float32), (0, 0), 2.5)
    analysis = saved(shot())
    analysis.residual[:] += 8 * ground
    other = SimulatedCamera(SHAPE, 2).pattern
    leaked = other + 2 * other.std() * np.roll(ground, (90, 200), (0, 1))
    assert find_source(analysis, REGION, leaked).p_value > 1e-3
