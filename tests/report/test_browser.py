"""The report and the index in real Chromium."""

import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import prnuloc
from prnuloc.cli import run
from prnuloc.imaging.orientation import upright
from prnuloc.report import layers
from tests.report.cases import MAKE, NAME, VIEW, check_printed_report, pixel_errors, printed_pages

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {
    "viewport": {"width": 380, "height": 740},
    "device_scale_factor": 2,
    "is_mobile": True,
    "has_touch": True,
}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=["--disable-gpu", "--disable-quic", "--disable-background-networking"],
        )
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a file, which must raise no error or dialog and ask nothing of the network."""
    pages, problems = [], []

    def visit(path, device=DESKTOP):
        pages.append(page := browser.new_page(offline=True, **device))
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or problems.append(asked))
        page.goto(path.as_uri())
        page.wait_for_selector("#stand-in", state="detached")
        return page

    yield visit
    for page in pages:
        page.close()
    assert problems == []


def view(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(VIEW)


def seen(page, shape):
    """What the viewer shows of the fitted photo, at the photo's size."""
    at = view(page)
    scale = at["scale"]
    corner = {"x": at["left"] - at["x"] * scale, "y": at["top"] - at["y"] * scale}
    clip = {**corner, "width": shape[1] * scale, "height": shape[0] * scale}
    image = Image.open(io.BytesIO(page.screenshot(clip=clip)))
    return np.asarray(image.convert("RGB").resize(shape[1::-1], Image.Resampling.BOX), int)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize("device", [DESKTOP, PHONE])
def test_the_first_screen_gives_finding_causes_and_next_step_and_names_stay_text(visit, report, device):
    page = visit(report, device)
    assert page.locator("h1").inner_text() == "Tampered"
    headings = page.locator("#summary > h2").all_inner_texts()
    assert headings == ["What was found", "What else could cause it", "What to do next"]
    step = page.locator("#next").bounding_box()
    assert step["y"] + step["height"] <= device["viewport"]["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
    assert NAME in page.inner_text("header") and MAKE in page.inner_text("#record")
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1


def test_the_photo_is_upright_and_each_overlay_lies_where_it_belongs(visit, report, examined):
    result, photo, _ = examined
    page, pixels = visit(report), upright(photo.pixels, 6)
    page.click("#explore summary")
    page.wait_for_selector("#above[href]", state="attached")
    for box in page.locator("[data-shows]").all():
        box.uncheck()

    def shown():
        page.evaluate("scrollTo(0, 0)")
        return seen(page, pixels.shape)

    bare = shown()
    assert np.abs(bare - pixels).mean() < 5

    def covered():
        return np.abs(shown() - bare).max(axis=2) > 2

    areas = {
        "tampered": (result.mask, 0.85),
        "doubtful": (result.doubtful_mask, 0.7),
        "outside": (result.outside, 0.8),
        "cannot-tell": (~result.assessable & ~result.doubtful_mask, 0.4),
        "probability": (np.ones(photo.shape, bool), 0.95),
    }
    for name, (expected, least) in areas.items():
        page.check(f"#show-{name}")
        assert overlap(covered(), upright(expected, 6)) > least, name
        page.uncheck(f"#show-{name}")

    page.fill("#threshold", "0.6")
    assert overlap(covered(), upright(result.probability > 0.6, 6)) > 0.85
    share = float(page.inner_text("#threshold-value").split("(")[1].split("%")[0]) / 100
    assert share == pytest.approx((result.probability > 0.6).mean(), abs=0.005)
    page.fill("#opacity", "0")
    assert not covered().any()


@pytest.mark.parametrize(("in_tiles", "device"), [(False, PHONE), (True, DESKTOP)])
def test_zoom_shows_the_photos_own_pixels_as_squares(visit, examined, tmp_path, in_tiles, device):
    result, photo, camera = examined
    if in_tiles:
        photo = replace(photo, path=None, metadata=replace(photo.metadata, orientation=7))
    page = visit(prnuloc.write_report(result, photo, camera, tmp_path), device)
    page.click("#region-1 [data-show]")
    for keys, scale in (("u1", 1), ("++", 4)):
        page.keyboard.type(keys)
        at = view(page)
        assert page.inner_text("#showing") == f"{scale}00%: the photo's own pixels"
        assert not pixel_errors(page.screenshot(), at, photo).any()


def test_the_viewer_says_where_it_has_only_the_preview(visit, examined, tmp_path, monkeypatch):
    result, photo, camera = examined
    monkeypatch.setattr(layers, "_BUDGET", 350_000)
    page = visit(prnuloc.write_report(result, replace(photo, path=None), camera, tmp_path))
    assert "preview" in page.inner_text("#showing")
    page.click("#zoom-actual")
    page.click("#bare")
    wrong = pixel_errors(page.screenshot(), view(page), photo).any(axis=2)
    assert "a reduced preview where dimmed" in page.inner_text("#showing") and 0.1 < wrong.mean() < 0.9


def test_show_centres_a_region_in_a_corner_and_keys_and_mouse_move_the_picture(visit, report):
    page = visit(report)
    fitted = view(page)
    page.focus("#region-2 [data-show]")
    page.keyboard.press("Enter")
    x, y = view(page)["centre"]
    assert (x, y) == pytest.approx((384 - 16, 20), abs=1) and view(page)["top"] >= 0
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowDown")
    moved = view(page)
    assert moved["centre"][0] < x - 5 and moved["centre"][1] > y + 5
    page.mouse.move(800, 200)
    page.mouse.down()
    page.mouse.move(880, 200, steps=2)
    page.mouse.up()
    assert view(page)["centre"][0] == pytest.approx(moved["centre"][0] - 80 / moved["scale"], abs=0.5)
    page.keyboard.press("0")
    assert view(page)["width"] == fitted["width"] and view(page)["centre"] == fitted["centre"]


def test_pinching_works_again_and_again_and_a_finger_drags(visit, report):
    page = visit(report, PHONE)
    page.locator("#stage").scroll_into_view_if_needed()
    box, session = page.locator("#stage").bounding_box(), page.context.new_cdp_session(page)

    def touch(*steps):
        """Each step has each finger's distance from the middle of the picture."""
        for kind, step in zip(
            ("touchStart", "touchMove", "touchMove", "touchEnd"), (*steps, ()), strict=True
        ):
            points = [{"x": 190 + x, "y": box["y"] + box["height"] / 2, "id": n} for n, x in enumerate(step)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        return view(page)

    fitted, spread = view(page), ((-40, 40), (-60, 60), (-80, 80))
    once, twice = touch(*spread), touch(*spread)
    assert 1.5 * fitted["scale"] < once["scale"] < twice["scale"] / 1.5
    assert touch((0,), (30,), (60,))["centre"][0] < twice["centre"][0] - 10
    assert touch(*spread[::-1])["scale"] < twice["scale"] / 1.5
    assert page.evaluate("visualViewport.scale") == 1


def test_each_printed_page_names_the_case_and_the_last_says_what_is_signed(visit, report, examined):
    pdf = visit(report).pdf(format="A4")
    check_printed_report(pdf, examined[1])
    assert all("Case 26-041 · <img" in page and "· Tampered" in page for page in printed_pages(pdf))


def test_the_index_filters_keeps_names_whole_and_links_both_ways(visit, workspace):
    name, long = "#" + NAME.replace("/", ""), "IMG_20260104_114142.jpg"
    shutil.move("photos/forged.jpg", f"photos/{name}")
    shutil.move("photos/untouched.jpg", f"photos/{long}")
    assert run(["localize", "photos", "--camera", "camera.prnu", "-o", "out", "--case", "26-041"]) == 0
    page = visit(workspace / "out/index.html")
    assert "26-041" in page.inner_text("header")
    assert long in printed_pages(page.pdf(format="A4"))[0]
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.get_by_text(long).evaluate("(name) => name.getClientRects().length") == 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.fill("#find", "img_2026")
    assert page.locator("tbody tr:visible").count() == 1
    page.fill("#find", "")
    page.uncheck("#show-camera-not-matched")
    assert page.locator("tbody tr:visible").count() == 2
    page.click("tbody a")
    assert page.title() == f"Tampered: {name}, case 26-041"
    page.click("#back")
    assert page.title() == "3 photos, case 26-041"
