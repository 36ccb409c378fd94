import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from prnuloc.clues.evidence_model import EvidenceModel, shipped
from prnuloc.verdict.significance import CERTAIN, Constants, Significance, evidence, misfit
from prnuloc.verdict.suspects import Figures

TEST = Significance(shipped(), 0.05)
HOLE = Figures(
    cells=1500,
    frame=32400,
    expected=200,
    shown=0,
    rest=4000,
    uncertainty=0.1,
    contrast=0.5,
    photo_unevenness=0.05,
    odds=3,
    edited=0,
)


def p_value(figures, test=TEST):
    return test.p_value(test.points(figures))


def test_a_missing_pattern_is_significant_and_a_present_one_is_not():
    assert p_value(HOLE) <= 0.01
    assert p_value(HOLE._replace(shown=130)) > 0.2


def test_a_pattern_at_a_small_shift_is_not_missing():
    assert p_value(HOLE._replace(nearby=8)) > 0.1
    assert p_value(HOLE._replace(nearby=3.5)) == p_value(HOLE)


def test_holes_in_the_references_or_the_photo_make_a_hole_mean_less():
    assert Significance(shipped(), 0.5).points(HOLE) < TEST.points(HOLE)
    assert Significance(shipped(), None).points(HOLE) < TEST.points(HOLE)
    assert TEST.points(HOLE._replace(photo_unevenness=0.5)) < TEST.points(HOLE)


@given(st.floats(0, 50), st.floats(-50, 50), st.floats(1, 3), st.floats(-3, 0))
def test_looks_alone_never_accuse(odds, edited, expected, shown):
    looks = HOLE._replace(odds=odds, edited=edited)
    assert p_value(looks._replace(expected=expected, shown=shown)) > 0.01
    assert p_value(looks._replace(shown=130)) > 0.2


def test_signs_of_editing_support_a_weak_pattern():
    weak = HOLE._replace(expected=12, odds=2)
    assert p_value(weak._replace(edited=6)) < p_value(weak) == p_value(weak._replace(edited=-2))


def test_no_p_value_is_smaller_than_the_data_supports():
    assert 1 / TEST.table["photos"] < TEST.p_value(CERTAIN) <= 0.01
    assert TEST.table["p_values"] == sorted(TEST.table["p_values"], reverse=True)


@given(st.floats(4, 900), st.floats(0, 1))
def test_the_bayes_factor_is_the_plain_average(expected, held):
    constants, figures = (
        Constants(**TEST.table["points"]),
        HOLE._replace(expected=expected, shown=held * expected),
    )
    logs = np.linspace(-60, 3, 60_001)
    density = stats.t.pdf(logs, 4, scale=misfit(figures, 0.2, constants))
    untouched = np.trapezoid(
        density * stats.norm.pdf(held, np.exp(logs), np.hypot(expected**-0.5, 0.03)), logs
    )
    forged = stats.norm.logpdf(held, 0, np.hypot(expected**-0.5, constants.leak))
    assert evidence(figures, 0.2, constants) == pytest.approx(forged - np.log(untouched), abs=0.4)


def test_any_change_to_the_evidence_model_changes_its_hash():
    files = shipped().files
    hashes = {EvidenceModel({**files, name: files[name] + b" "}).sha256 for name in files}
    assert len(hashes - {shipped().sha256}) == len(files) == 5
