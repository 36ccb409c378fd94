"""The names of the methods, and every parameter of the paper."""

from dataclasses import Field, dataclass, field, fields, is_dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Literal

from prnuloc.errors import SettingsError

CELL = 8
"""Side in pixels of the cells on which decisions are made."""

SCALES = (32, 48, 64, 96, 128, 192, 256)
"""Sides in pixels of the windows for which a camera's predictor is fitted."""

SEGMENTERS = ("slic", "ers", "etps", "eg-etps")
PAPER_METHODS = (
    "st",
    "sg",
    "so+ms",
    "so+aw",
    *(f"{seg}{mo}+{fusion}" for mo in ("", "+mo") for seg in SEGMENTERS for fusion in ("ms", "aw")),
)
LEARNED = "learned"
DEFAULT_METHOD = LEARNED
METHODS = (LEARNED, *PAPER_METHODS)

FEWEST_REFERENCES = 5
"""The photos from which a group gets a camera model."""

Search = Literal["auto", "full", "quick", "none"]
"""Which alignments to try: see `prnuloc.identify`."""


def method_name(name: str) -> str:
    """The canonical spelling of a method's name."""
    if (canonical := str(name).lower()) not in METHODS:
        raise SettingsError(f"unknown method {name!r}; choose one of {', '.join(METHODS)}")
    return canonical


def _within(default: Any, low: float, high: float, *, step: int | None = None) -> Any:
    """A number, or a tuple of them, from `low` to `high`; with `step`, whole multiples of it."""
    return field(default=default, metadata={"low": low, "high": high, "step": step})


def _window(default: Any) -> Any:
    return _within(default, 16, 512, step=CELL)


def _number(setting: Field, value: Any) -> float:
    low, high, step = (setting.metadata[key] for key in ("low", "high", "step"))
    numeric = isinstance(value, Integral if step else Real) and not isinstance(value, bool)
    if numeric and low <= value <= high and not (step and value % step):
        return int(value) if step else float(value)
    kind = {None: "a number", 1: "a whole number"}.get(step, f"a multiple of {step}")
    raise SettingsError(f"{setting.name} takes {kind} from {low:g} to {high:g}, not {value!r}")


class _Checked:
    """Checks each field, and makes numbers plain, so that equal settings are stored alike."""

    def __post_init__(self: Any) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if isinstance(setting.type, type) and is_dataclass(setting.type):
                if not isinstance(value, setting.type):
                    raise SettingsError(f"{setting.name} takes a {setting.type.__name__}, not {value!r}")
            elif isinstance(setting.default, tuple):
                if not (isinstance(value, tuple | list) and value):
                    raise SettingsError(f"{setting.name} takes one or more numbers, not {value!r}")
                value = tuple(_number(setting, item) for item in value)
            elif value is not None or setting.default is not None:
                value = _number(setting, value)
            object.__setattr__(self, setting.name, value)


@dataclass(frozen=True, kw_only=True)
class NoiseSettings(_Checked):
    """The wavelet residual. Chosen at enrolment and stored in the camera model."""

    sigma: float = _within(3.0, 0.1, 50)
    """σ: the noise level that the wavelet filter assumes, on a 0-255 scale."""
    levels: int = _within(4, 2, 8, step=1)
    """Levels of the wavelet transform."""


@dataclass(frozen=True, kw_only=True)
class SegmentationSettings(_Checked):
    """The four superpixel algorithms."""

    slic_compactness: float = _within(10.0, 0.01, 1000)
    """SLIC's weight of position against colour."""
    slic_iterations: int = _within(10, 1, 100, step=1)
    """SLIC's rounds of assignment and update."""
    ers_balance: float = _within(0.5, 0, 100)
    """λ′: ERS's weight of the balancing term."""
    ers_sigma: float = _within(5.0, 0.1, 100)
    """σ: the bandwidth of ERS's pixel similarity."""
    etps_position: float = _within(0.2, 0, 1000)
    """λ_pos in Eq. (4)."""
    etps_boundary: float = _within(0.2, 0, 1000)
    """λ_b in Eq. (4)."""
    etps_entropy: float | None = _within(None, 0, 1000)
    """λ_etp in Eq. (4); by default it follows the camera's R²."""
    etps_macropixel: int = _within(64, 1, 256, step=1)
    """M: the largest side of ETPS's first macropixels."""
    etps_entropy_macropixel: int = _within(16, 1, 256, step=1)
    """The side of macropixels below which the entropy term is off."""
    etps_minimal_size: float = _within(0.25, 0, 1)
    """The share of its initial size below which a superpixel may not shrink."""


@dataclass(frozen=True, kw_only=True)
class WindowSettings(_Checked):
    """The detection windows, and the size of superpixels."""

    square_scales: tuple[int, ...] = _window(SCALES)
    """w: the window sides of so+ms and so+aw, rising."""
    superpixel_scales: tuple[int, ...] = _window(SCALES[:5])
    """w: the window sides of the methods with superpixels, rising."""
    aspects: tuple[int, ...] = _within((1, 2, 3), 1, 8, step=1)
    """The oriented windows' ratios of length to width."""
    orientations: tuple[int, ...] = _within((1, 4, 6), 1, 16, step=1)
    """The number of evenly spaced orientations for each aspect."""
    xi: float = _within(1.0, 0.05, 100)
    """ξ in Eq. (11): a superpixel's area as a share of the oriented window's. The paper has 0.2."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("square_scales", "superpixel_scales"):
            if any(small >= large for small, large in pairwise(getattr(self, name))):
                raise SettingsError(f"{name} must rise, unlike {getattr(self, name)}")
        if len(self.aspects) != len(self.orientations):
            raise SettingsError("orientations takes one number for each of the aspects")


@dataclass(frozen=True, kw_only=True)
class CrfSettings(_Checked):
    """The conditional random field that turns maps into a mask."""

    alpha: float = _within(-1.0, -100, 100)
    """α: the extra cost of calling a cell forged."""
    beta0: float = _within(1.0, 0, 100)
    """β0: the cost of two neighbours that differ in label."""
    beta1: float = _within(4.0, 0, 100)
    """β1: their further cost if they are of one colour."""
    phi: float = _within(25.0, 0.1, 1000)
    """φ: the RGB distance over which that further cost fades."""
    blank_level: float = _within(0.1, 0, 1)
    """A map that hardly anywhere exceeds this is left out."""


@dataclass(frozen=True, kw_only=True)
class MultiScaleSettings(CrfSettings):
    """MS fusion."""

    beta0: float = _within(0.55, 0, 100)
    """β0: the cost of two neighbours that differ in label."""
    beta1: float = _within(5.6, 0, 100)
    """β1: their further cost if they are of one colour."""
    drift: float = _within(0.18, 0, 1)
    """δ: how far a reliable map moves a cell's threshold for the next."""


@dataclass(frozen=True, kw_only=True)
class AdaptiveWindowSettings(CrfSettings):
    """AW fusion."""

    confident: float = _within(0.4, 0, 0.5)
    """The distance from 0.5 at which no larger scale is consulted."""
    agreeing: float = _within(0.25, 0, 0.5)
    """The distance from 0.5 at which a scale confirms the next."""


@dataclass(frozen=True, kw_only=True)
class SegmentationGuidedSettings(CrfSettings):
    """The method sg."""

    alpha: float = _within(-0.5, -100, 100)
    """α: the extra cost of calling a cell forged."""
    beta1: float = _within(3.0, 0, 100)
    """β1: the further cost of two neighbours of one colour that differ in label."""
    window: int = _window(128)
    """Side of the window in pixels."""
    similarity: float = _within(15.0, 0.1, 256)
    """A pixel counts if its mean absolute RGB difference from the centre is below this."""
    closing_radius: int = _within(8, 0, 32, step=1)
    """Radius of the disk that closes the set of similar pixels."""
    growth_radius: int = _within(4, 1, 32, step=1)
    """Radius of the disk that dilates a set that is too small."""
    smallest_area: int = _within(64 * 64, 1, 512 * 512, step=1)
    """The pixels that a set must hold."""


@dataclass(frozen=True, kw_only=True)
class SimpleThresholdSettings(_Checked):
    """The method st."""

    window: int = _window(128)
    """Side of the window in pixels."""
    smallest_area: int = _within(64 * 64, 0, 10**9, step=1)
    """Regions of fewer pixels are removed."""
    dilation_radius: int = _within(16, 0, 256, step=1)
    """Radius in pixels of the disk that dilates the remaining regions."""


@dataclass(frozen=True, kw_only=True)
class Settings(_Checked):
    """Everything that `prnuloc.localize` and `prnuloc.fuse` can be told."""

    threshold: float | None = _within(None, 0.001, 0.999)
    """τ: the decision threshold; by default the method's own."""
    significance: float = _within(0.01, 0, 1)
    """The largest p-value, allowing for the search of the whole photo, at which a region is reported."""
    segmentation: SegmentationSettings = field(default_factory=SegmentationSettings)
    windows: WindowSettings = field(default_factory=WindowSettings)
    ms: MultiScaleSettings = field(default_factory=MultiScaleSettings)
    aw: AdaptiveWindowSettings = field(default_factory=AdaptiveWindowSettings)
    sg: SegmentationGuidedSettings = field(default_factory=SegmentationGuidedSettings)
    st: SimpleThresholdSettings = field(default_factory=SimpleThresholdSettings)
