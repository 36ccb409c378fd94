"""The pictures and shapes in a report."""

import io
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import prnuloc
from prnuloc.decision import Decision
from prnuloc.imaging.orientation import ORIENTATIONS, upright, upright_box
from prnuloc.imaging.photo import Metadata, Photo
from prnuloc.imaging.reading import read_photo
from prnuloc.report.layers import draw_layers
from prnuloc.report.marks import outline, turn_matrix
from prnuloc.report.own_pixels import own_pixels
from tests.report.cases import filled, region


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def covered(patches, photo):
    """Where the patches lie, once each is seen to hold the photo's very pixels."""
    for patch in patches:
        left, top, right, bottom = patch.box
        decoded = np.atleast_3d(Image.open(io.BytesIO(patch.content)))
        assert np.array_equal(decoded, np.rint(photo.pixels[top:bottom, left:right]))
    return filled(photo.shape, *(patch.box for patch in patches))


@pytest.mark.parametrize("options", [{"subsampling": 0}, {"subsampling": 2, "progressive": True}])
def test_a_jpeg_goes_in_whole_without_metadata_or_trailer(tmp_path, options):
    exif, path = Image.Exif(), tmp_path / "photo.jpg"
    exif[0x010E], exif[0x0112] = "secret", 6
    Image.fromarray(noise(150, 201, 3)).save(path, exif=exif, comment="secret", xmp=b"secret", **options)
    path.write_bytes(path.read_bytes() + b"secret\xff\xd9")
    photo = read_photo(path)
    (patch,) = own_pixels(photo, filled(photo.shape), [], 10**6)
    assert patch.kind == "jpeg" and b"secret" not in patch.content and covered([patch], photo).all()


@pytest.mark.parametrize("change", ["replaced", "cut", "deleted"])
def test_a_file_that_changed_since_it_was_read_is_not_shown(tmp_path, change):
    Image.fromarray(noise(150, 201, 3)).save(path := tmp_path / "photo.jpg")
    photo = read_photo(path)
    if change == "replaced":
        Image.fromarray(255 - noise(150, 201, 3)).save(path)
    elif change == "cut":
        path.write_bytes(path.read_bytes()[:100])
    else:
        path.unlink()
    assert covered(own_pixels(photo, filled(photo.shape), [], 10**6), photo).all()


def test_a_tight_budget_goes_to_the_outline_and_centre_of_every_region():
    photo = Photo(noise(2000, 3000, 1) * np.float32(0.999))
    boxes = [(100, 100, 2300, 1900), (2950, 1960, 3000, 2000)]
    patches = own_pixels(photo, filled(photo.shape, *boxes), boxes, 1_500_000)
    have = covered(patches, photo)
    assert 1_400_000 < sum(len(patch.content) for patch in patches) <= 1_500_000
    assert have[[100, 1899], 100:2300].all() and have[100:1900, [100, 2299]].all() and have[1000, 1200]
    assert have[1900:, 2900:].all() and not have[500, 600]


def about(photo, result, mask, **changes):
    """`result`, as if it had found `mask` in another photo."""
    nothing = filled(photo.shape)
    grid = noise(*(-(-side // 8) for side in photo.shape)) / np.float32(255)
    decision = Decision(grid=grid, shape=photo.shape, cell=8)
    same = {"doubtful": (), "doubtful_mask": nothing, "outside": nothing, "pixel_sha256": photo.pixel_sha256}
    return replace(result, mask=mask, assessable=mask, decision=decision, **same, **changes)


@given(
    st.sampled_from([(64, 64, 1), (64, 2100, 3), (301, 97, 1)]),
    st.sampled_from(ORIENTATIONS),
    st.tuples(st.integers(0, 63), st.integers(0, 63)),
    st.tuples(st.integers(-500, 500), st.integers(-500, 500)),
)
def test_labels_stay_in_a_photo_of_any_shape_wherever_a_source_lies(examined, shape, orientation, at, origin):
    photo = Photo(noise(*shape), metadata=Metadata(orientation=orientation))
    box, source = (*at, 64, 64), (*origin, origin[0] + 9, origin[1] + 9)
    regions = (region(box, "pattern-displaced", source=source),)
    layers = draw_layers(about(photo, examined[0], filled(photo.shape, box), regions=regions), photo)
    (mark,) = layers.marks
    assert layers.own_share == 1
    assert all(
        0 <= tag.x <= layers.width and 0 <= tag.y <= layers.height for tag in (mark.tag, mark.sources[0].tag)
    )


def test_the_report_of_12_mp_of_noise_with_a_ragged_mask_stays_under_10_mb(examined, tmp_path):
    result, _, camera = examined
    photo = Photo(noise(3000, 4000, 3))
    mask = noise(750, 1000).repeat(4, 0).repeat(4, 1) > 127
    large = about(photo, result, mask, regions=200 * (region((0, 0, 4000, 3000)),))
    assert 9e6 < prnuloc.write_report(large, photo, camera, tmp_path).stat().st_size < 10e6


@given(
    st.sampled_from(ORIENTATIONS),
    st.integers(0, 20),
    st.integers(0, 10),
    st.integers(1, 20),
    st.integers(1, 20),
)
def test_an_outline_runs_along_the_edges_of_the_upright_pixels(orientation, left, top, width, height):
    box, shape = (left, top, left + width, top + height), (30, 40)
    mask = filled(shape, box)
    path = outline(mask, turn_matrix(shape, orientation))
    corners = np.array(re.findall(r"-?\d+", path), np.int32).reshape(-1, 2).cumsum(axis=0, dtype=np.int32)
    assert (*corners.min(axis=0), *corners.max(axis=0)) == upright_box(box, shape, orientation)
    assert cv2.contourArea(corners) == upright(mask, orientation).sum()
