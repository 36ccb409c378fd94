import cv2
import numpy as np
import pytest

from prnuloc import PrnulocError, Settings, fuse
from prnuloc.evaluation.scores import boundary_f1, region_f1
from prnuloc.imaging.writing import encode_png
from prnuloc.settings import MultiScaleSettings

TRUTH = np.zeros((320, 480), bool)
TRUTH[80:240, 160:360] = True
GUIDE = np.where(TRUTH[..., None], (200, 60, 60), (70, 110, 160)).astype(np.uint8)


def blurred_maps():
    cells, rng = TRUTH[::8, ::8].astype(np.float32), np.random.default_rng(0)
    maps = [0.1 + 0.8 * cv2.blur(cells, (w, w)) + rng.normal(0, 0.5 / w, cells.shape) for w in (3, 5, 9)]
    return np.clip(maps, 0, 1)


@pytest.mark.parametrize("method", ["ms", "AW", "learned"])
def test_fusion_recovers_the_outline(method):
    maps = blurred_maps()
    fused = fuse(maps, GUIDE, method=method)
    assert (fused.probability.shape, fused.probability.dtype) == (TRUTH.shape, np.float32)
    assert region_f1(TRUTH, fused.mask_at(0.5)) > (0.8 if method == "learned" else 0.98)
    np.testing.assert_array_equal(maps, blurred_maps())


def test_learned_fusion_of_a_mirror_image_is_the_mirror_image():
    maps = blurred_maps()
    plain = fuse(maps, GUIDE, method="learned").probability
    mirrored = fuse(maps[..., ::-1], GUIDE[:, ::-1], method="learned").probability
    assert np.abs(mirrored[:, ::-1] - plain).mean() < 1e-3


@pytest.mark.parametrize(
    "convert",
    [
        lambda maps: np.rint(maps * 255).astype(np.uint8),
        lambda maps: np.rint(maps * 65535).astype(">u2"),
        lambda maps: (np.asfortranarray(p, np.float16) for p in maps),
        lambda maps: [maps[0], cv2.resize(maps[1], (31, 19)), cv2.resize(maps[2], (15, 10))],
        lambda maps: maps[0],
    ],
    ids=["uint8", "uint16", "generator", "differing-sizes", "one-map"],
)
def test_maps_come_in_any_form(convert):
    assert region_f1(TRUTH, fuse(convert(blurred_maps()), GUIDE).mask_at(0.5)) > 0.98


@pytest.mark.parametrize("size", [(1, 1), (30, 20), (1001, 667)])
def test_the_result_has_the_size_of_a_grey_guide_file(tmp_path, size):
    (tmp_path / "guide.png").write_bytes(encode_png(cv2.resize(GUIDE[..., 0], size)))
    fused = fuse(blurred_maps(), tmp_path / "guide.png")
    assert fused.probability.shape == fused.mask_at(0.5).shape == size[::-1]
    assert fused.mask_at(0.5)[size[1] // 2, size[0] // 2]


def test_settings_reach_the_fusion():
    fused = fuse(blurred_maps(), GUIDE, settings=Settings(threshold=0.3, ms=MultiScaleSettings(alpha=50)))
    assert fused.threshold == 0.3
    assert not fused.mask_at(0.3).any()


@pytest.mark.parametrize(
    ("maps", "cause"),
    [
        ([], "one or more"),
        (None, "one or more"),
        ([np.zeros((2, 2)), np.zeros(4)], "map 2 must be"),
        ("maps.npy", "map 1 must be"),
        ([np.zeros((0, 4))], "map 1 must be"),
        ([np.full((2, 2), np.nan)], "nan"),
        ([np.full((2, 2), 255.0)], "from 0 to 1"),
        ([np.ones((2, 2), int)], "int64"),
    ],
)
def test_bad_maps_are_refused(maps, cause):
    with pytest.raises(PrnulocError, match=cause):
        fuse(maps, GUIDE)


def test_an_unknown_fusion_is_refused():
    with pytest.raises(PrnulocError, match="ms, aw, learned"):
        fuse(blurred_maps(), GUIDE, method="so+ms")


def test_ms_matches_a_separate_implementation_on_real_maps(data):
    scores = []
    for case in map(np.load, sorted(data.glob("rtd-maps/*/*.npz"))):
        with case:
            fused, truth = fuse(case["maps"], case["image"]), case["mask"] > 0
        scores.append([region_f1(truth, fused.mask_at(0.52)), boundary_f1(truth, fused.mask_at(0.44))])
    np.testing.assert_allclose(np.mean(scores, axis=0), [0.579, 0.391], atol=0.02)
