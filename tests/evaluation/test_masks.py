import numpy as np
import pytest
from PIL import Image

from prnuloc.errors import DatasetError
from prnuloc.evaluation.masks import read_truth

EDIT = np.zeros((90, 120), bool)
EDIT[21:50, 83:] = True
SKY = np.indices(EDIT.shape)[0] < 55


def drawn(forged, untouched, area=EDIT):
    return Image.fromarray(np.where(area[..., None], forged, untouched).astype(np.uint8).squeeze())


@pytest.fixture
def truth(tmp_path):
    def truth(image, name="mask.png", **options):
        image.save(tmp_path / name, **options)
        return read_truth(tmp_path / name, EDIT.shape)

    return truth


@pytest.mark.parametrize("name", ["mask.png", "mask.tif"])
@pytest.mark.parametrize(
    ("forged", "untouched"),
    [
        (255, 0),
        (1, 0),
        ((0, 0, 90), (0, 0, 0)),
        ((255, 0, 0), (0, 255, 0)),
        ((200, 0, 0), (255, 255, 255)),
        ((0, 255), (0, 0)),
        ((0, 0, 0, 255), (0, 0, 0, 0)),
        ((255, 255, 255, 128), (255, 255, 255, 0)),
        ((255, 255, 255, 255), (0, 0, 0, 255)),
    ],
)
def test_every_way_of_drawing_gives_the_same_mask(truth, forged, untouched, name):
    assert np.array_equal(truth(drawn(forged, untouched), name), EDIT)


def test_a_palettes_transparency_counts(truth):
    image = drawn(1, 0)
    image.putpalette([255, 255, 255] * 2)
    assert np.array_equal(truth(image, transparency=0), EDIT)


@pytest.mark.parametrize(("forged", "untouched"), [(255, 0), ((255, 0, 0), (0, 255, 0))])
def test_the_ripples_of_jpeg_are_not_forged(truth, forged, untouched):
    assert np.array_equal(truth(drawn(forged, untouched), "mask.jpg", quality=75, subsampling=0), EDIT)


@pytest.mark.parametrize(
    ("forged", "untouched"),
    [(0, 255), (128, 255), ((0, 0, 0, 0), (9, 9, 9, 255)), ((0, 0, 255), (0, 255, 0))],
)
def test_what_may_be_inverted_is_refused_with_the_way_out(truth, forged, untouched):
    with pytest.raises(DatasetError, match=r"mask\.png: .*inverted.*red"):
        truth(drawn(forged, untouched))


def test_large_forgeries_can_be_marked(truth):
    assert np.array_equal(truth(drawn(255, 0, SKY)), SKY)
    assert np.array_equal(truth(drawn((255, 0, 0), (0, 0, 0), ~EDIT)), ~EDIT)
    assert truth(drawn(255, 255)).all()
