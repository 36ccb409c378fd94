import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.grouping.sketch import Signs, Sketch, best_agreement, stack
from prnuloc.imaging.orientation import turn
from prnuloc.simulation.camera import SimulatedCamera


@given(st.integers(1, 150), st.integers(1, 150), st.integers(1, 8))
def test_signs_turn_and_agree_as_plain_arrays_do(height, width, orientation):
    planes = np.random.default_rng([height, width]).integers(-1, 2, (4, height, width), np.int8)
    *choices, other = (Signs.of(plane, 0) for plane in planes)
    np.testing.assert_array_equal(other.turned(orientation).values(), turn(planes[3], orientation))
    products = planes[:3] * planes[3]
    best = int(products.sum(axis=(1, 2)).argmax())
    expected = products[best].sum(), np.count_nonzero(products[best])
    assert best_agreement(stack(choices), other.words.reshape(2, -1)) == (best, *expected)
    tiles = choices[best].agreement(other)
    assert tuple(tiles.sum(axis=1)) == expected
    assert tiles[0, 0] == products[best, :64, :64].sum()


@given(st.sampled_from([(130, 201), (201, 130), (151, 151), (70, 300)]), st.integers(1, 8))
def test_a_turned_photo_has_the_sketch_of_the_same_pixels(shape, orientation):
    photo = SimulatedCamera(shape).flat_field(np.random.default_rng(0))
    one, other = Sketch.of(photo, 120), Sketch.of(turn(photo, orientation), 120)
    assert one.kind == other.kind
    turned = stack([one.noise.turned(code) for code in one.turns])
    _, excess, total = best_agreement(turned, other.noise.words.reshape(2, -1))
    assert excess > 0.95 * total > 0
