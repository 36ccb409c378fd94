"""Each of the paper's methods is a choice of regions, which gives maps, and a choice of fusion."""

from functools import cached_property, partial

import numpy as np

from prnuloc.blocks import HALF_CELL, SquareWindows, cell_colours
from prnuloc.compute import parallel_map
from prnuloc.decision import Decision
from prnuloc.errors import SettingsError
from prnuloc.noise.residual import Analysis
from prnuloc.paper.fusion.crf import RandomField
from prnuloc.paper.fusion.orientations import oriented_map, superpixel_count, superpixel_map
from prnuloc.paper.fusion.scales import FUSIONS, Fused
from prnuloc.paper.fusion.thresholding import simple_threshold
from prnuloc.paper.planes import COUNT, INTENSITY, grid_sums, planes
from prnuloc.paper.predictor import Predictor
from prnuloc.paper.regions.labelled import Superpixels
from prnuloc.paper.regions.oriented import OrientedWindows
from prnuloc.paper.regions.similar import similar_sums
from prnuloc.paper.segmentation.segmenter import Segmenter
from prnuloc.settings import CELL, PAPER_METHODS, Settings


class PaperMethods:
    """Runs the paper's methods on one photo. What two methods share is computed once.

    Parameters
    ----------
    analysis
        The photo's residual.
    fingerprint
        H x W, in the photo's frame.
    """

    def __init__(
        self, analysis: Analysis, fingerprint: np.ndarray, predictor: Predictor, settings: Settings
    ) -> None:
        self._analysis, self._fingerprint = analysis, fingerprint
        self._predictor, self._settings = predictor, settings
        self._shape = (analysis.grey.shape[0], analysis.grey.shape[1])
        self._maps: dict[str, list[np.ndarray]] = {}
        self._superpixels: dict[tuple[str, float], dict[int, Superpixels]] = {}

    def decide(self, method: str) -> Decision:
        """The decision of one of `PAPER_METHODS`, as published."""
        if method not in PAPER_METHODS:
            raise SettingsError(f"{method!r} is not one of the paper's methods")
        grid, rule = self._fuse(method)
        return Decision(grid=grid, shape=self._shape, cell=CELL, rule=rule)

    def maps(self, regions: str) -> list[np.ndarray]:
        """Each scale's map of cells, for a method's name without its fusion, such as ``ers+mo``."""
        if regions not in self._maps:
            windows = self._settings.windows
            if regions == "so":
                self._maps[regions] = self._square_maps(windows.square_scales)
            else:
                self._maps[regions] = self._superpixel_maps(
                    regions.removesuffix("+mo"), regions.endswith("+mo")
                )
        return self._maps[regions]

    def _fuse(self, method: str) -> Fused:
        settings = self._settings
        if method == "st":
            (grid,) = self._square_maps((settings.st.window,))
            return grid, partial(simple_threshold, grid, settings.st)
        if method == "sg":
            grid = self._guided_map()
            return grid, RandomField([grid], self._colours, settings.sg).label
        regions, _, fusion = method.rpartition("+")
        return FUSIONS[fusion](self.maps(regions), self._colours, settings)

    def _square_maps(self, scales: tuple[int, ...]) -> list[np.ndarray]:
        squares = self._squares
        return parallel_map(
            lambda w: self._predictor.probabilities(squares.around_cells(self._shape, w)), scales
        )

    def _guided_map(self) -> np.ndarray:
        """The correlation over similar pixels, against what is expected of the whole window."""
        context = self._squares.around_cells(self._shape, self._settings.sg.window)
        similar = similar_sums(self._analysis.pixels, self._planes[:INTENSITY], self._settings.sg)
        sums = np.zeros_like(context)
        sums[..., [*range(INTENSITY), COUNT]] = similar
        return self._predictor.probabilities(sums, context=context)

    def _superpixel_maps(self, algorithm: str, oriented: bool) -> list[np.ndarray]:
        settings, planes = self._settings.windows, self._planes
        scales = settings.superpixel_scales
        by_scale = self._segment(algorithm, settings.xi if oriented else 1)

        def map_at(scale: int) -> np.ndarray:
            if not oriented:
                return superpixel_map(by_scale[scale], planes, self._predictor)
            windows = OrientedWindows(scale, settings.aspects, settings.orientations)
            return oriented_map(by_scale[scale], windows, planes, self._predictor)

        return parallel_map(map_at, scales[::-1])[::-1]  # The slowest first, to keep the cores busy.

    def _segment(self, algorithm: str, xi: float) -> dict[int, Superpixels]:
        if (algorithm, xi) not in self._superpixels:
            scales, segmenter = self._settings.windows.superpixel_scales, self._segmenter
            counts = [superpixel_count(self._analysis.grey.size, scale, xi) for scale in scales]
            found = parallel_map(lambda count: Superpixels(segmenter.labels(algorithm, count)), counts)
            self._superpixels[algorithm, xi] = dict(zip(scales, found, strict=True))
        return self._superpixels[algorithm, xi]

    @cached_property
    def _planes(self) -> np.ndarray:
        return planes(self._analysis, self._fingerprint)

    @cached_property
    def _squares(self) -> SquareWindows:
        return SquareWindows(grid_sums(self._analysis, self._fingerprint, HALF_CELL), HALF_CELL)

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._analysis.pixels, self._settings.segmentation, self._planes, self._predictor)

    @cached_property
    def _colours(self) -> np.ndarray:
        return cell_colours(self._analysis.pixels)
