"""Simple linear iterative clustering (Achanta et al., 2012)."""

import math

import numpy as np

from prnuloc.compute import for_bands, kernel
from prnuloc.paper.segmentation.colour import LAB_UNIT
from prnuloc.paper.segmentation.seeds import regular_grid
from prnuloc.settings import SegmentationSettings

_BAND = 64


def slic(lab: np.ndarray, count: int, settings: SegmentationSettings) -> np.ndarray:
    """Label a 3 x H x W fixed-point CIELAB image with about `count` connected superpixels."""
    clusters = cluster(lab, count, settings)
    labels = np.full(clusters.shape, -1, np.int32)
    _connect(lab, clusters, clusters.size // (4 * count), labels, np.empty((clusters.size, 2), np.int32))
    return labels


def cluster(lab: np.ndarray, count: int, settings: SegmentationSettings) -> np.ndarray:
    """K-means on ‖Δcolour‖² + (compactness / S)²·‖Δposition‖², each centre reaching one grid step S."""
    rows, columns = regular_grid(lab.shape[1:], count)
    heights, widths = np.diff(rows), np.diff(columns)
    cells = np.arange(len(heights) * len(widths), dtype=np.int32).reshape(len(heights), -1)
    labels, centres = cells.repeat(heights, 0).repeat(widths, 1), np.zeros((cells.size, 5), np.float32)
    weight = np.float32((settings.slic_compactness * LAB_UNIT) ** 2 * cells.size / labels.size)
    reach = int(max(heights.max(), widths.max()))

    def assign(start: int, stop: int) -> None:
        distances = np.full((stop - start, labels.shape[1]), np.inf, np.float32)
        _assign(lab, centres, weight, reach, start, distances, labels)

    for _ in range(settings.slic_iterations):
        sums = np.zeros((len(centres), 6), np.int64)
        _accumulate(lab, labels, sums)
        np.divide(sums[:, :5], sums[:, 5:], out=centres, where=sums[:, 5:] > 0)
        for_bands(assign, len(labels), _BAND)
    return labels


@kernel
def _assign(
    lab: np.ndarray,
    centres: np.ndarray,
    weight: np.float32,
    reach: int,
    start: int,
    distances: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Give each pixel of the band of rows from `start` to the nearest centre that reaches it."""
    height, width = distances.shape
    across = np.empty(2 * reach, np.float32)
    for k in range(len(centres)):
        light, a, b, cy, cx = centres[k, 0], centres[k, 1], centres[k, 2], centres[k, 3], centres[k, 4]
        top, bottom = max(math.ceil(cy) - reach, start), min(math.ceil(cy) + reach, start + height)
        if top >= bottom:
            continue
        left, right = max(math.ceil(cx) - reach, 0), min(math.ceil(cx) + reach, width)
        for i in range(right - left):
            across[i] = weight * (left + i - cx) ** 2
        for y in range(top, bottom):
            down = np.float32(weight * (y - cy) ** 2)
            for i in range(right - left):
                x = np.uintp(left + i)
                dl, da, db = lab[0, y, x] - light, lab[1, y, x] - a, lab[2, y, x] - b
                distance = dl * dl + da * da + db * db + (across[i] + down)
                held = distances[y - start, x]
                labels[y, x] = np.int32(k) if distance < held else labels[y, x]
                distances[y - start, x] = min(distance, held)


@kernel
def _accumulate(lab: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    """Add each pixel's L, a, b, y, x and 1 to its cluster's sums."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            k = np.uint32(labels[y, x])
            light, a, b = lab[0, y, x], lab[1, y, x], lab[2, y, x]
            sums[k, 0] += light
            sums[k, 1] += a
            sums[k, 2] += b
            sums[k, 3] += y
            sums[k, 4] += x
            sums[k, 5] += 1


@kernel
def _connect(
    lab: np.ndarray, clusters: np.ndarray, smallest: int, labels: np.ndarray, members: np.ndarray
) -> None:
    """Number the clusters' 4-connected parts; a small one joins the earlier part across its faintest edge."""
    height, width = clusters.shape
    count = 0
    for first_y in range(height):
        for first_x in range(width):
            if labels[first_y, first_x] >= 0:
                continue
            own = clusters[first_y, first_x]
            labels[first_y, first_x] = count
            members[0, 0], members[0, 1] = first_y, first_x
            done, size, neighbour, faintest = 0, 1, -1, 1 << 62
            while done < size:
                y, x = np.int64(members[done, 0]), np.int64(members[done, 1])
                done += 1
                for v, u in ((y, x - 1), (y, x + 1), (y - 1, x), (y + 1, x)):
                    if not (0 <= v < height and 0 <= u < width):
                        continue
                    if labels[v, u] < 0 and clusters[v, u] == own:
                        labels[v, u] = count
                        members[size, 0], members[size, 1] = v, u
                        size += 1
                    elif size < smallest and 0 <= labels[v, u] < count:
                        contrast = 0
                        for channel in range(3):
                            contrast += (lab[channel, v, u] - lab[channel, y, x]) ** 2
                        if contrast < faintest:
                            neighbour, faintest = labels[v, u], contrast
            if size < smallest and neighbour >= 0:
                for i in range(size):
                    labels[members[i, 0], members[i, 1]] = neighbour
            else:
                count += 1
