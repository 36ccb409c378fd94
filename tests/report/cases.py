"""Results of every kind for one simulated photo, and what the tests of both browsers check."""

import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import prnuloc
from prnuloc.imaging.orientation import upright
from prnuloc.imaging.photo import Metadata
from prnuloc.imaging.reading import read_photo
from prnuloc.result import Ground, Region

NAME = '<img src=x onerror=alert(1)>"</style></script> 写真.jpg'
MAKE = "<script>alert(2)</script>"
CORNER, SOURCE, DOUBT = (0, 0, 40, 32), (120, 240, 160, 272), (300, 280, 380, 340)
VIEW = """(() => {
  const view = document.getElementById("view"), { x, y, width, height } = view.viewBox.baseVal;
  const box = view.getBoundingClientRect();
  return { x, y, width, height, left: box.left, top: box.top, scale: box.width * devicePixelRatio / width,
    density: devicePixelRatio, centre: [x + width / 2, y + height / 2] };
})()"""


def filled(shape, *boxes):
    mask = np.zeros(shape, bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask


def region(box, kind="pattern-missing", p_value=0.004, source=None, camera=None):
    ground = Ground(
        kind=kind, description=f"Figures of {kind}.", p_value=p_value, source=source, camera=camera
    )
    area = (box[2] - box[0]) * (box[3] - box[1])
    return Region(
        area=area,
        box=box,
        expected_correlation=0.2,
        observed_correlation=0.011,
        p_value=p_value,
        grounds=(ground,),
    )


@pytest.fixture(scope="session")
def examined(simulated):
    """A forged JPEG that is tagged as rotated, with a clone in a corner, a doubtful region and a border."""
    metadata = Metadata(orientation=6, make=MAKE)
    photo = replace(read_photo(simulated / "questioned.jpg"), name=NAME, metadata=metadata)
    camera = prnuloc.CameraModel.load(simulated / "camera.prnu")
    found, shape = prnuloc.localize(photo, camera), photo.shape
    result = replace(
        found,
        regions=(found.regions[0], region(CORNER, "copied", source=SOURCE)),
        mask=found.mask | filled(shape, CORNER),
        doubtful=(region(DOUBT, p_value=0.07),),
        doubtful_mask=filled(shape, DOUBT),
        assessable=~filled(shape, (0, 288, 100, 384), DOUBT),
        outside=filled(shape, (488, 0, 512, 384)),
    )
    return result, photo, camera


@pytest.fixture(scope="session")
def report(examined, tmp_path_factory):
    return prnuloc.write_report(*examined, tmp_path_factory.mktemp("report"), case="26-041", examiner="E. 7")


def pixel_errors(screenshot, view, photo):
    """How far each of the screen's pixels in the viewer is from the photo's pixel that belongs there."""
    pixels, scale = upright(photo.pixels, photo.metadata.orientation), round(view["scale"])
    assert view["scale"] == pytest.approx(scale, rel=0.002)
    seen = np.asarray(Image.open(io.BytesIO(screenshot)).convert("RGB"), int)
    expected, at = pixels, []
    for axis, (start, length, edge) in enumerate((("y", "height", "top"), ("x", "width", "left"))):
        screen = np.arange(2, int(view[length] * scale) - 2)
        source = (screen + round(view[start] * scale)) // scale
        inside = (source >= 0) & (source < pixels.shape[axis])
        expected = expected.take(source[inside], axis)
        at.append(screen[inside] + int(view[edge] + 0.5) * view["density"])
    assert expected.size > 10_000
    return np.abs(seen[np.ix_(*at)] - expected)


def printed_pages(pdf):
    """The text of each page, on one line."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def check_printed_report(pdf, photo):
    pages = printed_pages(pdf)
    assert 3 <= len(pages) <= 5
    assert all(text in pages[0] for text in ("What else could cause it", "What to do next", "Doubtful"))
    assert all(text in pages[-1] for text in ("Signature", "26-041", "E. 7", "Tampered.", photo.file_sha256))
    assert not any(control in page for page in pages for control in ("1:1", "Opacity", "Show"))
