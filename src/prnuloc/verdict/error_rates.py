"""Which measured error rates fit a photo: its camera's own, or else those of photos like it."""

from bisect import bisect

import numpy as np

from prnuloc.camera.references import Tally, Validation
from prnuloc.clues.evidence_model import EvidenceModel
from prnuloc.clues.missing.cells import zeroed_share
from prnuloc.clues.missing.survey import Survey
from prnuloc.result import ErrorRates

_ACCUSED = "Untouched photos called tampered"


def likeness(survey: Survey) -> tuple[float, float]:
    """How strong a photo's pattern is (Σμ²), and the share of its fine detail that compression removed."""
    return float(np.square(survey.expected).sum(dtype=float)), zeroed_share(survey.evidence.features)


def quote_rates(
    survey: Survey, validation: Validation | None, model: EvidenceModel, *, misses: bool
) -> ErrorRates:
    """`misses` are known only for the learned method. No method has more false alarms than it has."""
    strength, zeroed = likeness(survey)
    current = validation is not None and validation.evidence_sha256 == model.sha256
    if validation and current and (own := _own_rates(validation, strength, misses)):
        return own
    table = model.table("rates")
    group = table["groups"][bisect(table["strengths"], strength)][bisect(table["compressions"], zeroed)]
    kinds = {"accused": _ACCUSED} | ({"missed": "Edited photos not called tampered"} if misses else {})
    return ErrorRates(
        f"Measured on photos like this one in the pattern's strength and in compression, from "
        f"{group['cameras']} cameras and phones. "
        "The edits were scripted, and covered 1% to 15% of the frame.",
        tuple((label, group[kind][0], group[kind][1]) for kind, label in kinds.items() if group[kind][1]),
    )


def _own_rates(validation: Validation, strength: float, misses: bool) -> ErrorRates | None:
    """Those of the treatment that left the references most like the photo, unless the photo is far weaker."""
    untouched = [tally for tally in validation.tallies if tally.side is None and tally.strength > 0]
    nearest = min(
        untouched, key=lambda one: max(one.strength / strength, strength / one.strength), default=None
    )
    if nearest is None or strength < nearest.strength / 3:
        return None
    edits = [
        tally for tally in validation.tallies if tally.side and tally.quality == nearest.quality and misses
    ]
    saved = "as they are" if nearest.quality is None else f"saved again at JPEG quality {nearest.quality}"
    return ErrorRates(
        f"Measured on this camera's own reference photos, {saved}, each left out of the fingerprint in turn. "
        "Plain references show edits better than busy scenes do.",
        ((_ACCUSED, nearest.tampered, nearest.photos), *map(_missed, edits)),
    )


def _missed(tally: Tally) -> tuple[str, int, int]:
    return f"Edits of {tally.side} x {tally.side} px not found", tally.photos - tally.tampered, tally.photos
