"""The report in real Chromium."""

import io
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import prnuloc
from prnuloc.cli import run
from prnuloc.imaging.orientation import upright
from prnuloc.imaging.photo import Metadata
from prnuloc.imaging.reading import read_photo

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

NAME = "<img src=x onerror=alert(1)> 写真.jpg"


@pytest.fixture(scope="module")
def case(simulated, tmp_path_factory):
    """A forged photo that is tagged as rotated, with one corner that cannot be assessed."""
    photo = replace(read_photo(simulated / "questioned.jpg"), name=NAME, metadata=Metadata(orientation=6))
    camera = prnuloc.CameraModel.load(simulated / "camera.prnu")
    assessable = np.ones(photo.shape, bool)
    assessable[-96:, :160] = False
    result = replace(prnuloc.localize(photo, camera), assessable=assessable)
    return result, photo, prnuloc.write_report(result, photo, camera, tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def page(browser, case):
    page, problems = browser.new_page(offline=True, viewport={"width": 1000, "height": 800}), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request))
    page.goto(case[2].as_uri())
    page.wait_for_selector("#above[href]", state="attached")
    yield page
    page.close()
    assert problems == []


def seen(page, shape):
    """What the viewer shows of the photo, at the photo's size."""
    page.locator("#view").scroll_into_view_if_needed()
    image = Image.open(io.BytesIO(page.screenshot(clip=page.locator("#view > use").first.bounding_box())))
    return np.asarray(image.convert("RGB").resize(shape[1::-1], Image.Resampling.BOX), int)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def test_the_verdict_comes_first_and_names_stay_text(page):
    assert page.locator("h1").inner_text() == "Tampered"
    assert page.locator("h1").bounding_box()["y"] < page.locator("#view").bounding_box()["y"]
    assert NAME in page.locator("header").inner_text() and page.locator("img").count() == 0


def test_the_photo_is_upright_and_each_overlay_lies_where_it_belongs(page, case):
    result, photo, _ = case
    pixels = upright(photo.pixels, 6)
    page.uncheck("#show-mask")
    page.uncheck("#show-cannot-tell")
    bare = seen(page, pixels.shape)
    assert np.abs(bare - pixels).mean() < 5

    def covered():
        return np.abs(seen(page, pixels.shape) - bare).max(axis=2) > 4

    layers = {
        "mask": result.mask,
        "cannot-tell": ~result.assessable,
        "probability": np.ones(photo.shape, bool),
    }
    for name, expected in layers.items():
        page.check(f"#show-{name}")
        assert overlap(covered(), upright(expected, 6)) > 0.85, name
        page.uncheck(f"#show-{name}")

    readings = set()
    for threshold in (0.1, 0.6):
        page.fill("#threshold", str(threshold))
        assert overlap(covered(), upright(result.probability > threshold, 6)) > 0.85
        readings.add(page.locator("#threshold-value").inner_text().split("(")[1])
    assert len(readings) == 2
    page.fill("#opacity", "0")
    assert not covered().any()


def test_zooming_to_a_region_dragging_and_back(page):
    def view():
        return [float(number) for number in page.get_attribute("#view", "viewBox").split()]

    whole = view()
    page.click("[data-box]")
    page.click("#zoom-in")
    left, top, right, bottom = map(int, page.get_attribute("[data-box]", "data-box").split())
    x, y, width, height = view()
    assert width < whole[2] and x < (left + right) / 2 < x + width and y < (top + bottom) / 2 < y + height
    page.hover("#view")
    page.mouse.down()
    page.mouse.move(900, 700, steps=3)
    page.mouse.up()
    assert view()[0] < x
    page.click("#zoom-fit")
    assert view() == whole


def test_it_prints_on_a_few_pages_without_controls_and_fits_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.emulate_media(media="print")
    assert page.is_visible("#signature") and page.is_visible("#plates") and not page.is_visible("#controls")
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 4


def test_the_index_filters_and_leads_to_the_reports(page, workspace):
    shutil.move("photos/forged.jpg", f"photos/#{NAME}")
    assert run(["localize", "photos", "--camera", "camera.prnu", "-o", "out"]) == 0
    page.goto((workspace / "out/index.html").as_uri())
    page.uncheck("#show-no-tampering-found")
    assert page.locator("tbody tr:visible").count() == 2
    page.click("tbody a")
    assert page.title() == f"Tampered: #{NAME}"
