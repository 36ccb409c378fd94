from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.result import Ground, Region
from prnuloc.verdict.rules import Facts, judge

CLEAN = Facts(
    matched=True,
    pce=3000,
    threshold=60,
    match_p_value=1e-200,
    hoped_pce=3000,
    reference_pce=4000,
    assessable_share=0.9,
    smallest_edit=200,
    smallest_share=0.02,
)
STRANGER = replace(CLEAN, matched=False, pce=2, match_p_value=0.5)


def region(kind):
    grounds = (Ground(kind=kind, description="", p_value=0.004),)
    return Region(
        area=9,
        box=(0, 0, 3, 3),
        expected_correlation=0.1,
        observed_correlation=0,
        p_value=0.004,
        grounds=grounds,
    )


@pytest.mark.parametrize(
    ("facts", "verdict", "words"),
    [
        (CLEAN, "no-tampering-found", "200 x 200"),
        (replace(CLEAN, regions=(region("pattern-missing"),)), "tampered", "missing from one region"),
        (replace(CLEAN, regions=(region("copied"),) * 2), "tampered", "noise of 2 regions is repeated"),
        (replace(CLEAN, regions=(region("pattern-displaced"),)), "tampered", "another place"),
        (replace(CLEAN, doubtful=(region("pattern-missing"),)), "inconclusive", "weaker than expected"),
        (replace(CLEAN, smallest_share=0.11), "inconclusive", "could have been missed"),
        (replace(CLEAN, smallest_share=None, smallest_edit=None), "inconclusive", "very large edit"),
        (
            replace(CLEAN, noiseless_share=0.03, blank_share=0.03),
            "inconclusive",
            "3% of the photo holds no noise",
        ),
        (replace(CLEAN, blank_share=0.03), "no-tampering-found", "as expected"),
        (replace(CLEAN, blank_share=0.17), "inconclusive", "no noise"),
        (STRANGER, "camera-not-matched", "should show it"),
        (replace(STRANGER, doubtful=(region("copied"),)), "camera-not-matched", "repeat each other's noise"),
        (replace(STRANGER, hoped_pce=100), "inconclusive", "too poor"),
        (replace(STRANGER, hoped_pce=None, reference_pce=None), "inconclusive", "imported"),
        (replace(STRANGER, pce=30, match_p_value=1e-4), "inconclusive", "trace"),
        (replace(STRANGER, pce=90), "inconclusive", "other cameras"),
    ],
)
def test_verdicts(facts, verdict, words):
    judgement = judge(facts)
    assert judgement.verdict == verdict
    assert words in judgement.reason
    assert bool(judgement.advice) == (verdict != "no-tampering-found")


def test_the_advice_names_the_weak_side():
    faint = replace(CLEAN, pce=100, smallest_share=0.4)
    assert judge(faint).advice.startswith("The photo")
    assert judge(replace(faint, reference_pce=120)).advice.startswith("Better references")
    doubtful = (region("pattern-missing"),)
    assert "The photo" in judge(replace(faint, doubtful=doubtful)).advice
    assert "untouched photos" in judge(replace(CLEAN, doubtful=doubtful)).advice


@given(st.booleans(), st.floats(0, 1), st.floats(0, 1), st.integers(0, 2), st.integers(0, 2))
def test_only_a_match_with_regions_accuses_and_only_a_sharp_view_clears(matched, share, flat, proven, doubts):
    one = region("pattern-missing")
    verdict = judge(
        replace(
            CLEAN,
            matched=matched,
            smallest_share=share,
            noiseless_share=flat,
            regions=(one,) * proven,
            doubtful=(one,) * doubts,
        )
    ).verdict
    assert (verdict == "tampered") == (matched and proven > 0)
    assert verdict != "no-tampering-found" or (matched and share <= 0.1 and flat < 0.01 and not doubts)
