"""What the report and the index say."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest

import prnuloc
from prnuloc.report.index import index_page
from prnuloc.result import ErrorRates
from tests.report.cases import CORNER, DOUBT, SOURCE, filled, region


@pytest.fixture
def page(examined, tmp_path):
    result, *inputs = examined
    nothing = np.zeros_like(result.mask)

    def page(verdict="tampered", **changes):
        if verdict != "tampered":
            changes = {"regions": (), "mask": nothing, "doubtful": (), "doubtful_mask": nothing} | changes
        changed = replace(result, verdict=verdict, **changes)
        return prnuloc.write_report(changed, *inputs, tmp_path, overwrite=True).read_text()

    return page


def text(page, section):
    part = re.search(rf'<(section|article|figure)[^>]* id="{section}".*?</\1>', page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", part)).split())


def test_each_region_has_its_grounds_figures_and_source(page):
    donor = region(DOUBT, "pattern-displaced", p_value=3e-15, camera="<b>second phone")
    shown = page(regions=(region(CORNER, "copied", source=SOURCE), donor))
    copy = text(shown, "region-1")
    assert all(
        part in copy for part in ("Figures of copied.", "0.004", "Source of 1", "(120, 240) to (160, 272)")
    )
    assert "source of 1" in text(shown, "plate") and 'class="head"' in shown
    assert all(part in text(shown, "region-2") for part in ("<b>second phone", "3e-15"))
    assert "<b>second phone" in text(shown, "summary")


def test_a_doubtful_region_is_told_apart_even_beside_many_proven_ones(page):
    shown = page(regions=tuple(region((x, 0, x + 20, 20)) for x in range(0, 300, 50)))
    assert all(part in text(shown, "summary") for part in ("And 4 more", "D1", "doubtful and not proven"))
    assert all(part in text(shown, "region-D1") for part in ("0.07", "4,800 pixels", "0.011 observed"))


def test_a_repeated_pair_shows_in_a_photo_that_is_not_matched(page, examined):
    result, photo, _ = examined
    shown = page(
        "camera-not-matched",
        match=replace(result.match, matched=False),
        assessable=filled(photo.shape),
        doubtful=(region(CORNER, "copied", source=SOURCE), region(SOURCE, "copied", source=CORNER)),
        doubtful_mask=filled(photo.shape, CORNER, SOURCE),
    )
    assert "repeats region D2, and either may be the copy" in text(shown, "summary")
    assert "repeats region D1" in text(shown, "region-D2") and "source of" not in text(shown, "plate")
    assert 'id="show-probability"' not in shown and 'id="show-cannot-tell"' not in shown


@pytest.mark.parametrize("verdict", ["no-tampering-found", "inconclusive", "camera-not-matched"])
def test_without_a_finding_nothing_looks_like_one(page, verdict):
    shown = page(verdict, advice="The photo is at fault.")
    assert "What to do next The photo is at fault." in text(shown, "summary")
    assert "Tampered" not in text(shown, "viewer") + text(shown, "plate")
    assert re.findall('<[^>]*href="#heat"[^>]*>', shown) == [
        '<use data-layer="probability" href="#heat" class="overlay off"/>'
    ]


def test_error_rates_and_hashes_are_the_results(page, examined):
    rates = ErrorRates(basis="On some photos.", rows=(("False alarms", 1, 30),))
    shown = page(error_rates=rates)
    assert "False alarms 1 of 30 3.3% under 0.1% to 17.2% On some photos." in text(shown, "rates")
    assert examined[0].evidence_sha256 in text(shown, "record") and 'id="back"' not in shown
    assert "not measured" in text(page(error_rates=None), "rates")


@pytest.mark.parametrize(
    ("method", "groups"),
    [
        ("learned", []),
        ("st", ["st"]),
        ("so+aw", ["aw", "windows"]),
        ("ers+mo+ms", ["ms", "segmentation", "windows"]),
    ],
)
def test_only_the_settings_of_the_method_are_listed(page, method, groups):
    assert re.findall(r'class="settings"><th>(\w+)', page(method=method)) == groups


def test_the_index_puts_what_needs_attention_first_and_spells_cautions_out():
    blank = dict.fromkeys(("also_matched", "alignment", "error", "link", "advice", "cautions"), "")
    blank |= {"camera": "c", "method": "learned", "pce": 70, "marked_share": 0, "assessable_share": 1}
    blank |= {"case": "26-041", "examiner": "E. 7", "regions": 0, "doubtful": 0}
    rows = [
        blank | {"photo": "clean.jpg", "verdict": "no-tampering-found", "case": "<i>other"},
        blank | {"photo": "weak.jpg", "verdict": "inconclusive", "cautions": ["Taken at ISO 800."]},
        blank | {"photo": "doubt.jpg", "verdict": "inconclusive", "doubtful": 1},
        blank | {"photo": "forged.jpg", "verdict": "tampered"},
    ]
    shown = index_page(rows).decode()
    assert re.findall(r"(\w+)\.jpg", shown) == ["forged", "doubt", "weak", "clean"]
    assert shown.count("E. 7") == 1 and "Case: <bdi>&lt;i&gt;other" in shown and "Taken at ISO 800." in shown
