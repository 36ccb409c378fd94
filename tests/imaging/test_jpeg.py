import io
import re

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from prnuloc.errors import PhotoError
from prnuloc.imaging.jpeg import bare_jpeg, check_blocks
from prnuloc.imaging.jpeg_blocks import Damage, lookup_table, walk_scan
from tests.imaging.samples import JPEG, RGB, exif, saved
from tests.naive import jpeg as naive

RESTARTS = saved("JPEG", quality=90, restart_marker_rows=1)
PADDED = re.sub(rb"(?=\xff[\xd0-\xd7])", bytes(12), RESTARTS)
PROGRESSIVE = saved("JPEG", quality=90, progressive=True)
TRAILER = b"SEFH, then what a phone appends" * 50 + bytes(500)
DEFINITIONS = [
    JPEG[found.end() + 3 : found.end() + JPEG[found.end() + 1]] for found in re.finditer(b"\xff\xc4", JPEG)
]


@given(st.integers(0, 2**32), st.integers(0, 3), st.integers(0, 12))
def test_a_scan_is_judged_as_by_the_naive_walk(seed, changes, cut):
    rng = np.random.default_rng(seed)
    content = saved(
        "JPEG", Image.fromarray(RGB[seed % 99 :, :, 0][:16, :24]), quality=rng.integers(5, 101).item()
    )
    coded = bytearray(content[content.index(b"\xff\xda") + 10 : -2].replace(b"\xff\0", b"\xff"))
    for _ in range(changes):
        coded[rng.integers(len(coded))] = rng.integers(256)
    coded = bytes(coded[: len(coded) - cut * (seed % 2)])
    tables = np.array([[lookup_table(definition) for definition in DEFINITIONS[:2]]])

    def damage(coded):
        data = np.frombuffer(coded.replace(b"\xff", b"\xff\0") + b"\xff\xd9", np.uint8)
        return walk_scan(data, 0, tables, 6, 6, (0, 63, 0), np.zeros(0, np.int64))[0]

    needed = naive.bytes_needed(coded, [[naive.codes(definition) for definition in DEFINITIONS[:2]]] * 6)
    if needed is None:
        assert damage(coded) != Damage.NONE
    else:
        assert damage(coded[:needed]) == Damage.NONE != damage(coded[: needed - 1])


@given(
    st.tuples(st.integers(1, 60), st.integers(1, 60)),
    st.sampled_from(["L", "RGB", "CMYK"]),
    st.fixed_dictionaries(
        {
            "quality": st.integers(1, 100),
            "subsampling": st.integers(0, 2),
            "progressive": st.booleans(),
            "optimize": st.booleans(),
            "restart_marker_blocks": st.integers(0, 4),
        }
    ),
)
def test_every_scan_and_interval_ends_where_its_encoder_ended_it(size, mode, options):
    content = saved("JPEG", Image.fromarray(RGB[: size[0], : size[1]]).convert(mode), **options)
    assert check_blocks(content) == len(content) - 2
    start = content.index(b"\xff\xda")
    for marker in list(re.finditer(rb"(\xff\0|[^\xff])(?=\xff[\xc4\xd0-\xd9])", content[start:]))[-12:]:
        if not content[start : start + marker.end()].endswith(b"\xff\xdd"):
            with pytest.raises(ValueError):
                check_blocks(content[: start + marker.start()] + content[start + marker.end() :])


@pytest.mark.parametrize(
    ("content", "plain"),
    [
        (PADDED, RESTARTS),
        (JPEG[:-2], JPEG),
        (JPEG[:-2] + TRAILER, JPEG),
        (JPEG[:-2] + TRAILER + JPEG, JPEG),
        (PADDED[:-2] + TRAILER, RESTARTS),
        (PROGRESSIVE[:-2] + TRAILER, PROGRESSIVE),
        (JPEG[: JPEG.index(b"\xff\xc4")] + JPEG[JPEG.index(b"\xff\xda") :], JPEG),
    ],
    ids=["padded", "no end", "trailer", "second image", "both", "progressive", "no tables"],
)
def test_a_file_with_all_its_blocks_opens(read, content, plain):
    assert np.array_equal(read(content).pixels, Image.open(io.BytesIO(plain)))


@pytest.mark.parametrize("content", [JPEG, PADDED, PROGRESSIVE], ids=["plain", "padded", "progressive"])
@pytest.mark.parametrize("ending", [b"\xff\xd9", TRAILER, bytes(10**5)], ids=["marker", "trailer", "zeros"])
def test_no_ending_excuses_lacking_or_garbled_blocks(read, content, ending):
    body, at = content[:-2], len(content) * 9 // 10
    noise = np.random.default_rng(0).integers(0, 255, 2000, np.uint8).tobytes()
    for damaged in (
        body[:at],
        body[: at - 2000] + noise + body[at:],
        body[: at - 600] + bytes(600) + body[at:],
    ):
        with pytest.raises(PhotoError, match="damaged"):
            read(damaged + ending)


def test_a_progression_that_is_cut_between_scans_is_refused(read):
    with pytest.raises(PhotoError, match="ends before"):
        read(PROGRESSIVE[: PROGRESSIVE.rindex(b"\xff\xc4")])


def test_lossless_and_twelve_bit_files_open_whole(read):
    lossless = imagecodecs.jpeg8_encode(RGB, lossless=True)
    assert np.array_equal(read(lossless).pixels, RGB)
    with pytest.raises(PhotoError, match="lacking"):
        read(lossless[:-999] + b"\xff\xd9")
    deep = imagecodecs.jpeg8_encode((RGB[..., 0] * (4095 / 255)).astype(np.uint16), 99, bitspersample=12)
    assert np.abs(read(deep).pixels - RGB[..., :1]).mean() < 0.5


def test_a_bare_file_has_the_pixels_and_nothing_else(read):
    content = saved("JPEG", exif=exif(), comment="private")
    bare = bare_jpeg(content + TRAILER)
    assert not any(text in bare for text in (b"Maker", b"private", b"SEFH"))
    assert np.array_equal(read(bare).pixels, read(content).pixels)
    assert bare_jpeg(content[:-2] + TRAILER) is None
