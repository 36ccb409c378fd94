from types import SimpleNamespace

import numpy as np
import pytest

from prnuloc.verdict.findings import Findings
from prnuloc.verdict.rules import judge_matched, judge_unmatched


def findings(assessable=1.0, **others):
    return Findings(
        mask=np.zeros(100, bool),
        doubtful_mask=np.zeros(100, bool),
        assessable=np.arange(100) < 100 * assessable,
        **others,
    )


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        (findings(regions=("one",), doubtful=("one",)), "tampered"),
        (findings(smallest_edit=100), "no-tampering-found"),
        (findings(smallest_edit=100, doubtful=("one",)), "inconclusive"),
        (findings(0.1, smallest_edit=100), "inconclusive"),
        (findings(), "inconclusive"),
    ],
)
def test_matched(found, verdict):
    assert judge_matched(found)[0] == verdict


@pytest.mark.parametrize(
    ("pce", "p_value", "hoped", "verdict"),
    [
        (2, 0.5, 5000, "camera-not-matched"),
        (2, 0.5, 100, "inconclusive"),
        (2, 0.5, None, "inconclusive"),
        (30, 1e-4, 5000, "inconclusive"),
        (90, 0.5, 5000, "inconclusive"),
    ],
)
def test_unmatched(pce, p_value, hoped, verdict):
    assert judge_unmatched(SimpleNamespace(pce=pce, threshold=60, p_value=p_value), hoped)[0] == verdict
