"""Which verdict the findings support, and how to say so."""

from prnuloc.matching.identification import Match
from prnuloc.result import Verdict
from prnuloc.verdict.findings import Findings

LEAST_ASSESSABLE = 0.25
"""The share of a photo that must be assessable before finding nothing means anything."""
_MARGIN = 10
"""A non-match counts only if the predicted PCE is this many times the threshold, since predictions err."""
_TRACE = 0.001
"""A non-match with a smaller p-value still hints at the pattern."""


def judge_unmatched(match: Match, hoped: float | None) -> tuple[Verdict, str]:
    """For a photo that does not match.

    `hoped` is the PCE that it would have if it were this camera's.
    """
    if match.pce >= match.threshold:
        return (
            "inconclusive",
            "The photo correlates with the fingerprint, but as other cameras' photos might.",
        )
    missed = (
        "The camera's sensor pattern was not found in this photo "
        f"(PCE {match.pce:.1f}, where {match.threshold:.0f} is needed)"
    )
    if match.p_value < _TRACE:
        return "inconclusive", f"{missed}. There is a trace of it, too faint to work with."
    if hoped is None:
        return "inconclusive", f"{missed}. An imported fingerprint does not say whether it should have shown."
    if hoped < _MARGIN * match.threshold:
        return "inconclusive", f"{missed}, but the photo or the fingerprint is too poor for it to show."
    return "camera-not-matched", (
        f"{missed}, although a photo like this should show it. The photo may come from another camera, "
        "or have been transformed in a way that was not searched."
    )


def judge_matched(findings: Findings) -> tuple[Verdict, str]:
    """For a photo that matches."""
    regions, assessable, smallest_edit = findings.regions, findings.assessable.mean(), findings.smallest_edit
    if regions:
        count = "one region" if len(regions) == 1 else f"{len(regions)} regions"
        return "tampered", f"The photo carries this camera's sensor pattern, but it is missing from {count}."
    if findings.doubtful:
        return "inconclusive", (
            "The sensor pattern is weaker than expected in part of the photo, but not by enough to rule out "
            "chance. That part is marked as not assessable."
        )
    if assessable < LEAST_ASSESSABLE or smallest_edit is None:
        return "inconclusive", (
            "The photo matches the camera, but too much of it is too dark, clipped, textured or compressed "
            "for a missing pattern to show."
        )
    return "no-tampering-found", (
        f"The sensor pattern is as expected in the {assessable:.0%} of the photo that can be assessed. "
        f"Edits smaller than about {smallest_edit} x {smallest_edit} px would probably go unnoticed."
    )
