"""The report in real Firefox."""

import pytest

from tests.report.cases import NAME, VIEW, check_printed_report, pixel_errors
from tests.report.firefox import FIREFOX, running_firefox

pytestmark = pytest.mark.skipif(FIREFOX is None, reason="firefox is not on PATH")

ARROW_DOWN = "\ue015"


def test_it_zooms_to_the_own_pixels_pans_by_key_and_prints(examined, report, tmp_path):
    _, photo, _ = examined
    with running_firefox(tmp_path) as firefox:
        firefox.send("Navigate", url=report.as_uri())
        assert any(firefox.evaluate("!document.getElementById('stand-in')") for _ in range(1000))
        assert NAME in firefox.evaluate("document.querySelector('header').innerText")
        firefox.click("#region-2 [data-show]")
        assert firefox.evaluate(VIEW)["centre"] == pytest.approx((384 - 16, 20), abs=1)
        firefox.press("u" + 3 * ARROW_DOWN)
        view = firefox.evaluate(VIEW)
        assert view["centre"][1] > 30 and view["scale"] > 3
        assert not pixel_errors(firefox.screenshot(), view, photo).any()
        firefox.send("SetWindowRect", width=500, height=800)
        assert firefox.evaluate("document.documentElement.scrollWidth <= innerWidth && innerWidth <= 500")
        check_printed_report(firefox.pdf(), photo)
