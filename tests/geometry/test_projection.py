import numpy as np
import pytest

from prnuloc.decision import enlarge
from prnuloc.geometry.alignment import Alignment
from prnuloc.imaging.orientation import TURNS, turned_shape

FRAME = (128, 192)


def cropped(orientation):
    shape = turned_shape((70, 101), orientation)
    return Alignment.of_box(shape, FRAME, (21, 11, 122, 81), orientation=orientation)


@pytest.mark.parametrize("orientation", TURNS)
def test_the_block_offset_puts_cells_on_the_sensors_blocks(orientation):
    rows, columns = np.indices(FRAME) // 8
    blocks = cropped(orientation).project((100 * rows + columns).astype(np.float32))
    down, across = cropped(orientation).block_offset(8)
    assert np.ptp(blocks[8 - down : 16 - down, 8 - across : 16 - across]) == 0


@pytest.mark.parametrize("orientation", TURNS)
def test_zones_go_where_the_fingerprint_goes(orientation):
    alignment, zones = cropped(orientation), np.arange(256, dtype=np.float32).reshape(16, 16) ** 0.5
    expected = alignment.project(enlarge(zones, FRAME, None))
    np.testing.assert_allclose(
        enlarge(alignment.project_zones(zones), alignment.shape, None), expected, atol=0.6
    )
