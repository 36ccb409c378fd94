"""Fitting the test's constants to trials, and counting its errors on cameras that the fit never saw."""

import json
from collections.abc import Iterator
from dataclasses import asdict, astuple

import numpy as np
from scipy.optimize import minimize

from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.settings import Settings
from prnuloc.verdict.reach import chance_terms
from prnuloc.verdict.significance import CERTAIN, Constants, Significance, points
from prnuloc.verdict.suspects import Figures
from training.trials import PROCESSINGS, Trial

UNTOUCHED = ("pristine", "reference", *PROCESSINGS)
FOLDS = 5
_START = Constants(
    spread=0.12,
    by_uncertainty=0.4,
    by_contrast=0.05,
    by_photo=0.5,
    by_camera=0.5,
    leak=0.08,
    for_trace=8,
    for_odds=10,
    for_edit=2,
    for_share=1,
)
"""Where the fit starts. Each is expected to end within a factor of e."""
_FALSE_WEIGHT = 4
"""In the fit, accusing an untouched region counts this much more than missing a forged one."""
_CONFIDENCE = 0.95
"""A p-value is this quantile of the false share, over resamplings of whole cameras."""
_STRENGTHS, _COMPRESSIONS = (500, 2000, 8000), (0.83,)
"""Where `likeness` divides photos into groups."""


def fit_constants(trials: list[Trial]) -> dict:
    """The contents of ``constants.json``."""
    trials = [trial for trial in trials if trial["matched"]]
    cameras = {trial["camera"]: trial["unevenness"] for trial in trials}
    table = {
        "points": _fit_points(trials),
        "unknown_unevenness": round(float(np.quantile(list(cameras.values()), 0.75)), 3),
    }
    table |= _p_values([trial for trial in trials if trial["kind"] in UNTOUCHED], table)
    return table | {"reach": _fit_reach([trial for trial in trials if trial["kind"] == "square"], table)}


def held_out(trials: list[Trial]) -> Iterator[tuple[list[Trial], dict]]:
    """Each fold of cameras: its trials, and the constants that the other cameras give."""
    cameras = sorted({trial["camera"] for trial in trials})
    for fold in range(FOLDS):
        own = cameras[fold::FOLDS]
        others = [trial for trial in trials if trial["camera"] not in own]
        yield [trial for trial in trials if trial["camera"] in own], fit_constants(others)


def measure_rates(trials: list[Trial]) -> dict:
    """The contents of ``rates.json``."""
    groups = [[[] for _ in range(len(_COMPRESSIONS) + 1)] for _ in range(len(_STRENGTHS) + 1)]
    for own, table in held_out(trials):
        for trial in own:
            if trial["matched"] and trial["kind"] not in ("square", "control"):
                row = groups[np.searchsorted(_STRENGTHS, trial["strength"])]
                row[np.searchsorted(_COMPRESSIONS, trial["zeroed"])].append(
                    (trial, is_tampered(trial, table))
                )

    def count(group: list[tuple[Trial, bool]]) -> dict:
        untouched = [called for trial, called in group if trial["kind"] in UNTOUCHED]
        edited = [called for trial, called in group if trial["kind"] not in UNTOUCHED]
        return {
            "cameras": len({trial["camera"] for trial, _ in group}),
            "accused": [sum(untouched), len(untouched)],
            "missed": [len(edited) - sum(edited), len(edited)],
        }

    counts = [[count(group) for group in row] for row in groups]
    return {"strengths": _STRENGTHS, "compressions": _COMPRESSIONS, "groups": counts}


def significance(trial: Trial, table: dict) -> Significance:
    """The test for a trial's camera."""
    return Significance(EvidenceModel({"constants.json": json.dumps(table).encode()}), trial["unevenness"])


def p_value(trial: Trial, table: dict) -> float:
    """The smallest in a photo."""
    return significance(trial, table).p_value(top_points(trial, table)) if trial["matched"] else 1.0


def is_tampered(trial: Trial, table: dict) -> bool:
    return p_value(trial, table) <= Settings().significance


def top_points(trial: Trial, table: dict) -> float:
    if trial["copies"]:
        return CERTAIN
    test = significance(trial, table)
    return max((test.points(Figures(**lead["figures"])) for lead in trial["leads"]), default=-np.inf)


def is_found(trial: Trial, table: dict) -> bool:
    """Whether a proven region lies on the edit."""
    on_edit = [
        lead for lead in trial["leads"] if lead["hit"] > 0.25 * min(lead["figures"]["cells"], trial["forged"])
    ]
    return is_tampered(trial | {"leads": on_edit}, table)


def _fit_points(trials: list[Trial]) -> dict:
    """Logistic regression on the points: regions of untouched photos and controls against those on edits."""
    rows, cameras, forged = [], [], []
    for trial in trials:
        innocent = trial["kind"] in (*UNTOUCHED, "control")
        for lead in trial["leads"][:3]:
            if innocent or lead["hit"] > max(0.5 * lead["figures"]["cells"], 0.25 * trial["forged"]):
                rows.append(Figures(**lead["figures"]))
                cameras.append(trial["unevenness"])
                forged.append(not innocent)
    figures, signs, start = Figures(*np.array(rows).T), np.where(forged, 1, -1), np.array(astuple(_START))

    def constants(logs: np.ndarray) -> Constants:
        return Constants(**dict(zip(asdict(_START), (start * np.exp(logs[2:])).tolist(), strict=True)))

    def cost(logs: np.ndarray) -> float:
        odds = np.exp(logs[0]) * (points(figures, np.array(cameras), constants(logs)) - 10 * logs[1])
        return float(
            np.logaddexp(0, -signs * odds) @ np.where(forged, 1, _FALSE_WEIGHT) + logs[2:] @ logs[2:] / 2
        )

    bounds = [(-3, 2), (0, 8), *[(-3, 2)] * len(start)]
    best = minimize(
        cost, np.r_[-1, 2.2, 0 * start], method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}
    ).x
    return {name: round(value, 3) for name, value in asdict(constants(best)).items()}


def _p_values(untouched: list[Trial], table: dict) -> dict:
    """How many untouched photos reach each number of points. One more is always counted, so none is 0."""
    tops = np.array([top_points(trial, table) for trial in untouched])
    cameras = np.unique([trial["camera"] for trial in untouched], return_inverse=True)[1]
    count = cameras.max() + 1
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), 2000)[:, cameras]
    finite = np.sort(tops[np.isfinite(tops)])[::-1]
    ranks = np.unique(np.geomspace(1, len(finite), 40).astype(int)) - 1
    scale = np.unique(np.r_[finite[ranks], finite[0] + 1].round(3))
    reached = tops[:, None] >= scale - 1e-3
    shares = (weights @ reached + 1) / (weights.sum(1, keepdims=True) + 1)
    # References resemble each other and have shaped the model, so questioned photos must pass on their own.
    questioned = weights * [trial["kind"] == "pristine" for trial in untouched]
    shares = np.maximum(shares, (questioned @ reached + 1) / (questioned.sum(1, keepdims=True) + 1))
    p_values = np.quantile(shares, _CONFIDENCE, axis=0)
    return {
        "photos": len(untouched),
        "scale": [round(scale[0] - 1, 3), *scale.tolist()],
        "p_values": [1, *p_values.round(5).tolist()],
    }


def _fit_reach(squares: list[Trial], table: dict) -> list[float]:
    """Logistic regression of whether a square is found."""
    terms = np.array(
        [
            chance_terms(np.array(one["held"]), one["share"], (one["photo_unevenness"], one["unevenness"]))
            for one in squares
        ]
    )
    signs = np.where([is_found(one, table) for one in squares], 1, -1)
    ridge = np.r_[0, np.full(terms.shape[1] - 1, 0.01)]
    best = minimize(
        lambda w: np.logaddexp(0, -signs * (terms @ w)).sum() + ridge @ w**2, np.zeros(len(ridge))
    ).x
    return best.round(3).tolist()
