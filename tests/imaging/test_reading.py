import hashlib
import io
import multiprocessing
import os
import struct
import sys
import tracemalloc
import zlib
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from prnuloc.errors import PhotoError
from prnuloc.imaging.exif import read_exif
from prnuloc.imaging.orientation import ORIENTATIONS
from prnuloc.imaging.photo import Metadata
from prnuloc.imaging.reading import file_sha256, read_photo
from prnuloc.imaging.writing import encode_jpeg, encode_png
from tests.imaging.samples import DEEP, JPEG, RGB, exif, heic, saved, tiff

LOSSLESS = {
    "png": encode_png(RGB),
    "png of 16 bits": encode_png(RGB.astype(np.uint16) * 257),
    "png with alpha": saved("PNG", Image.fromarray(np.dstack([RGB, RGB[..., 0]]))),
    "webp": saved("WEBP", lossless=True, method=0),
    "lzw tiff": saved("TIFF", compression="tiff_lzw"),
    "cmyk tiff": saved("TIFF", Image.fromarray(RGB).convert("CMYK")),
    "tiled big tiff": tiff(RGB, bigtiff=True, tile=(64, 64), byteorder=">"),
    "planar tiff": tiff(RGB.transpose(2, 0, 1), planarconfig="separate", photometric="rgb"),
    "tiff with spare channels": tiff(np.dstack([RGB, RGB]), photometric="rgb", planarconfig="contig"),
    "float tiff": tiff(RGB.astype(np.float32) / 255, photometric="rgb"),
    "tiff with private tags": tiff(RGB, extratags=[(65000, "s", 0, "private", True), (315, "H", 1, 7, True)]),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_the_container_does_not_matter(read, name):
    photo = read(LOSSLESS[name])
    assert np.array_equal(photo.pixels, RGB)
    assert photo.pixel_sha256 == read_photo(RGB).pixel_sha256
    assert photo.file_sha256 == file_sha256(photo.path) == hashlib.sha256(LOSSLESS[name]).hexdigest()


@pytest.mark.parametrize("encode", [encode_png, tiff])
def test_sixteen_bits_survive(read, encode):
    assert np.array_equal(np.rint(read(encode(DEEP)).pixels * 257), DEEP)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("PNG", "P"), ("TIFF", "P"), ("PNG", "LA"), ("PNG", "1"), ("JPEG", "L"), ("JPEG", "CMYK")],
)
def test_other_colour_modes_agree_with_pillow(read, kind, mode):
    content = saved(kind, Image.fromarray(RGB).convert(mode))
    expected = np.asarray(Image.open(io.BytesIO(content)).convert("RGB"), int)
    assert np.abs(read(content).pixels - expected).max() <= 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_tags_are_read_and_the_pixels_stay_as_stored(read, kind):
    photo = read(saved(kind, exif=exif()))
    assert photo.metadata == Metadata(6, 400, 4.5, 2.0, "night", "Maker", r"Model\x1b 1")
    assert np.array_equal(photo.pixels, read(saved(kind)).pixels)


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_heic_comes_in_sensor_orientation(read, orientation):
    stored = RGB[:64, :96]
    photo = read(heic(stored, quality=-1, chroma=444, matrix_coefficients=0, exif=exif(orientation)))
    assert photo.metadata.orientation == orientation
    assert np.array_equal(photo.pixels, stored)


SCAN = JPEG.index(b"\xff\xda")
QUIRKS = {
    "stray bytes": JPEG[:SCAN] + b"\0\1\2\xff\0" + JPEG[SCAN:],
    "odd JFIF version": JPEG.replace(b"JFIF\0\1", b"JFIF\0\2"),
    "zeroed scan fields": JPEG[: SCAN + 11] + bytes(3) + JPEG[SCAN + 14 :],
    "zero padding": JPEG[:-2] + bytes(100) + JPEG[-2:],
    "trailer": JPEG + b"a motion photo's video" * 9,
    "broken EXIF": JPEG[:2] + b"\xff\xe1\0\x10Exif\0\0II*\0\xff\xff\xff\x7f" + JPEG[2:],
    "broken profile": JPEG[:2] + b"\xff\xe2\0\x12ICC_PROFILE\0\5\2ab" + JPEG[2:],
}


@pytest.mark.parametrize("name", QUIRKS)
def test_quirks_of_ordinary_jpegs_change_nothing(read, name):
    assert np.array_equal(read(QUIRKS[name]).pixels, read(JPEG).pixels)


def test_unusual_chroma_sampling_opens(read):
    grey = np.full((32, 48, 3), 128, np.uint8)
    content = bytearray(encode_jpeg(grey, 90))
    frame = content.index(b"\xff\xc0")
    content[frame + 11 : frame + 18 : 3] = b"\x22\x21\x21"
    scan = content.index(b"\xff\xda") + 14
    # An empty block is 6 bits of luma or 4 of chroma, and each of the 6 units holds 4 of either.
    content[scan:-2] = int(("001010" * 4 + "0000" * 4) * 6, 2).to_bytes(30)
    assert np.array_equal(read(content).pixels, grey)


COMPRESSED = {
    "jpeg": JPEG,
    "progressive jpeg": saved("JPEG", progressive=True),
    "heic": heic(RGB, quality=80, tile_size=128, enc_params={"preset": "ultrafast"}),
    "png": LOSSLESS["png"],
    "deflate tiff": tiff(RGB, compression="zlib"),
    "lzw tiff": LOSSLESS["lzw tiff"],
    "jpeg tiff": saved("TIFF", compression="jpeg"),
}


@pytest.mark.parametrize("name", [*COMPRESSED, "webp", "tiled big tiff", "planar tiff"])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.98])
def test_a_truncated_file_is_refused_by_name(read, name, share, capfd):
    content = (COMPRESSED | LOSSLESS)[name]
    assert read(content).shape == RGB.shape[:2]
    with pytest.raises(PhotoError, match=r"^[^\n]*Фото\[1\].JPG: damaged[^\n]*$"):
        read(content[: int(len(content) * share)])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", COMPRESSED)
def test_a_lost_sector_is_refused(read, name):
    content = bytearray(COMPRESSED[name])
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    with pytest.raises(PhotoError, match="damaged"):
        read(content)


def test_zeros_in_a_jpeg_are_refused_wherever_they_fall_unless_they_are_flat_picture(read):
    for start in range(2000, len(JPEG) - 600, 1500):
        for size in (512, len(JPEG) - start - 2):
            with pytest.raises(PhotoError, match="damaged"):
                read(JPEG[:start] + bytes(size) + JPEG[start + size :])
    flat = saved("JPEG", Image.new("RGB", (800, 800), "white"), optimize=True)
    assert bytes(1000) in flat and read(flat).pixels.min() == 255


def test_a_flipped_bit_in_a_png_is_refused(read):
    content = bytearray(saved("PNG", compress_level=0))
    content[-100] ^= 1
    with pytest.raises(PhotoError, match="damaged"):
        read(content)


def test_the_limit_is_enforced_from_the_header(read, tmp_path):
    frame = JPEG.index(b"\xff\xc0")
    header = b"IHDR" + struct.pack(">II", 20_000, 12_501) + LOSSLESS["png"][24:29]
    png = LOSSLESS["png"][:12] + header + zlib.crc32(header).to_bytes(4) + LOSSLESS["png"][33:]
    for content in (JPEG[: frame + 5] + struct.pack(">HH", 12_501, 20_000) + JPEG[frame + 9 :], png):
        with pytest.raises(PhotoError, match="20000 x 12501 pixels is over the limit of 250 MP"):
            read(content)
    tifffile.imwrite(tmp_path / "sparse.tif", shape=(40_000, 50_000, 3), dtype=np.uint8)
    with pytest.raises(PhotoError, match="over the limit"):
        read_photo(tmp_path / "sparse.tif")


def test_what_is_no_photo_is_refused_by_name(read, tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.jpg").write_text("<svg/>")
    causes = {"pipe.jpg": "regular", "empty.jpg": "empty", "text.jpg": "not a JPEG", "no.jpg": "No such"}
    for name, cause in {**causes, "": "folder"}.items():
        with pytest.raises(PhotoError, match=f"{name}: .*{cause}"):
            read_photo(tmp_path / name)


def test_a_file_that_changes_is_read_anew(read):
    assert not np.array_equal(read(encode_png(RGB)).pixels, read(encode_png(RGB[::-1])).pixels)


@pytest.mark.parametrize("name", ["photo.NEF", "renamed.tif"])
def test_the_preview_of_a_raw_file_is_never_taken_for_the_photo(read, name):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        tags = [(50706, "B", 4, (1, 4, 0, 0), True), (274, "H", 1, 6, True)]
        writer.write(RGB[:30, :40], subfiletype=1, subifds=1, extratags=tags)
        pattern = [(33421, "H", 2, (2, 2), True), (33422, "B", 4, (0, 1, 1, 2), True)]
        writer.write(DEEP[..., 0], photometric="cfa", extratags=pattern)
    photo = read(buffer.getvalue(), name)
    assert photo.shape == DEEP.shape[:2] and photo.metadata.orientation == 6
    with pytest.raises(PhotoError, match="damaged"):
        read(buffer.getvalue()[:-50_000], name)


@pytest.mark.parametrize(
    ("module", "extra", "start"),
    [("rawpy", "raw", b"FUJIFILM"), ("pillow_heif", "heic", b"\0\0\0\x18ftypheic")],
)
def test_a_missing_extra_gives_the_install_command(read, monkeypatch, module, extra, start):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(PhotoError, match=rf'pip install "\.\[{extra}\]"'):
        read(start)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_read(read):
    paths = [read(LOSSLESS[name], name).path for name in ("webp", "png", "lzw tiff")]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        photos = pool.map_async(read_photo, paths).get(30)
    assert all(np.array_equal(photo.pixels, RGB) for photo in photos)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 600), st.integers(0, 255)), max_size=8))
def test_damaged_headers_raise_nothing_but_photo_errors(tmp_path_factory, changes):
    content = bytearray(saved("JPEG", Image.fromarray(RGB[:16, :16]), exif=exif()))
    for position, value in changes:
        content[position] = value
    assert read_exif(bytes(content[30:])).orientation in ORIENTATIONS
    path = tmp_path_factory.getbasetemp() / "damaged.jpg"
    path.write_bytes(content)
    with suppress(PhotoError):
        assert read_photo(path).pixels.ndim == 3


FORMATS = {
    "16bit.MM.cropped.tif": (64, 64, 1),
    "BigTIFF.tif": (64, 64, 3),
    "arrow.heic": (3024, 4032, 3),
    "colorchart.dng": (1156, 1734, 3),
    "frozenpond.mpo": (480, 640, 3),
    "hopper_gray.jpg": (128, 128, 1),
    "pil_sample_cmyk.jpg": (100, 100, 3),
    "progressive.jpg": (2048, 1536, 3),
    "tiff_16bit_RGB.tiff": (40, 100, 3),
    "tiff_strip_planar_16bit_RGB.tiff": (40, 100, 3),
}


@pytest.mark.parametrize("name", FORMATS)
def test_real_files_in_awkward_formats_open_whole_but_not_cut_short(data, read, name):
    path = data / "formats" / name
    pixels = read_photo(path).pixels
    assert pixels.shape == FORMATS[name]
    if path.suffix in (".jpg", ".mpo"):
        with Image.open(path) as image:
            assert np.abs(pixels - np.asarray(image.convert("RGB"), int)).max() <= 2
    with pytest.raises(PhotoError, match="damaged"):
        read(path.read_bytes()[: path.stat().st_size // 3], name)


AWKWARD = [
    *(
        "late-exif.png",
        "no-end-marker.jpg",
        "padded-restarts.jpg",
        "rare-sampling.jpg",
        "subsampled-cmyk.jpg",
    ),
    *("odd-depth.tif", "thumbnail-first.tif", "unlabelled-alpha.tif", "ycbcr.tif", "zstd.tif"),
]


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_files_give_the_picture_they_hold_but_not_cut_short(data, read, name):
    path = data / "formats/awkward" / name
    photo, expected = read_photo(path), np.asarray(Image.open(path.with_name("expected.png")), float)
    assert photo.pixels.shape == expected.shape and np.abs(photo.pixels - expected).mean() < 2
    if name == "late-exif.png":
        assert (photo.metadata.orientation, photo.metadata.iso) == (6, 200)
    for share in (0.22, 0.9):
        with pytest.raises(PhotoError, match="damaged"):
            read(path.read_bytes()[: int(path.stat().st_size * share)])


def chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


HEXADECIMAL = f"\nexif\n{len(exif()):8}\n{exif().hex(chr(10), -36)}\n".encode()


@pytest.mark.parametrize(
    "late",
    [
        chunk(b"eXIf", exif()[6:]),
        chunk(b"tEXt", b"Raw profile type APP1\0" + HEXADECIMAL),
        chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(HEXADECIMAL)),
    ],
)
def test_exif_data_after_a_pngs_pixels_is_read(read, late):
    content = LOSSLESS["png"]
    assert read(content[:-12] + late + content[-12:]).metadata == read(saved("PNG", exif=exif())).metadata


def test_a_pngs_broken_profile_is_harmless_and_silent(read, capfd):
    content = LOSSLESS["png"]
    assert np.array_equal(read(content[:33] + chunk(b"iCCP", b"p\0\0broken") + content[33:]).pixels, RGB)
    assert capfd.readouterr().err == ""


def oversized(kind):
    if kind == "JPEG":
        frame = JPEG.index(b"\xff\xc0")
        return JPEG[: frame + 5] + struct.pack(">HH", 65_000, 65_000) + JPEG[frame + 9 :]
    if kind == "WebP":
        return LOSSLESS["webp"][:21] + b"\xff\xff\xff\x0f" + LOSSLESS["webp"][25:]
    return COMPRESSED["heic"].replace(struct.pack(">II", 400, 304), struct.pack(">II", 65_000, 65_000))


@pytest.mark.parametrize("kind", ["JPEG", "WebP", "HEIC"])
def test_an_oversized_photo_is_refused_before_its_file_is_read(tmp_path, kind):
    (path := tmp_path / "huge").write_bytes(oversized(kind))
    os.truncate(path, 2**28)
    tracemalloc.start()
    try:
        with pytest.raises(PhotoError, match="over the limit"):
            read_photo(path)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_develop_raw_files(data):
    photo = read_photo(data / "formats/colorchart.dng")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(read_photo, [photo.path]).get(60).pixels, photo.pixels)
