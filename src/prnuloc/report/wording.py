"""How verdicts and figures are written, in pages and in the terminal."""

VERDICTS = {
    "tampered": "Tampered",
    "inconclusive": "Inconclusive",
    "camera-not-matched": "Camera not matched",
    "matched": "Matched",
    "not-matched": "Not matched",
    "failed": "Not analysed",
    "no-tampering-found": "No tampering found",
}
"""Those that most need attention come first."""


def percent(share: float) -> str:
    """A share as a percentage that is never rounded to none or all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0%", "%")


def chance(p_value: float) -> str:
    """A p-value. The far tail of a statistical model means little, so it is cut off."""
    return "< 1e-12" if p_value < 1e-12 else f"{p_value:.2g}"


def pce(value: float) -> str:
    """A PCE, with a decimal where it is near the thresholds."""
    return f"{value:.1f}" if abs(value) < 1000 else f"{value:,.0f}"
