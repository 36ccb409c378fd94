import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import prnuloc
from prnuloc.simulation.camera import SimulatedCamera
from prnuloc.simulation.edits import heal, splice
from prnuloc.simulation.shapes import random_shape

SHAPE = (160, 240)


def test_photos_carry_their_own_cameras_pattern():
    camera, other = SimulatedCamera(SHAPE, 1), SimulatedCamera(SHAPE, 2)
    residual = prnuloc.noise_residual(camera.flat_field(np.random.default_rng(0))).ravel()
    own, foreign = (np.corrcoef(residual, device.pattern.ravel())[0, 1] for device in (camera, other))
    assert own > 0.3 > 0.03 > abs(foreign)


@given(st.integers(0, 10**6))
def test_shapes_have_about_the_area_asked_for(seed):
    assert 300 < random_shape((600, 800), 2000, np.random.default_rng(seed)).sum() < 2300


def test_edits_stay_near_their_mask():
    host, donor = np.random.default_rng(0).integers(0, 256, (2, *SHAPE, 3), np.uint8)
    mask = np.zeros(SHAPE, bool)
    mask[40:120, 40:120] = True
    spliced, healed = splice(host, donor, mask), heal(host, donor // 2, mask)
    np.testing.assert_array_equal(spliced[50:110, 50:110], donor[50:110, 50:110])
    assert abs(healed[60:100, 60:100].mean() - host.mean()) < 5
    for edited in (spliced, healed):
        np.testing.assert_array_equal(edited[:, 140:], host[:, 140:])
