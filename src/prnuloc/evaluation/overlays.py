"""The paper's Fig. 12: some forgeries, with each method's hits and errors in colour."""

import base64

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from prnuloc.evaluation.dataset import Case
from prnuloc.evaluation.masks import read_truth
from prnuloc.evaluation.trial import Folders, Lattice, Scores, read_scores
from prnuloc.files import printable
from prnuloc.imaging.reading import read_photo
from prnuloc.imaging.writing import as_bytes

COLOURS = {"found": (0, 220, 70), "false alarm": (215, 25, 25), "missed": (40, 90, 255)}
_EXAMPLES, _COLUMNS = 6, 6
_PREFERRED = ("learned", "eg-etps+mo+ms", "eg-etps+ms", "so+ms", "sg", "st")


def overlays(places: dict[Case, Folders], methods: list[str]) -> tuple[str, str, Figure]:
    """The file name, caption and figure, for forgeries evenly spaced among those whose records are given."""
    forgeries = list(places)
    chosen = [forgeries[round(i)] for i in np.linspace(0, len(forgeries) - 1, min(_EXAMPLES, len(forgeries)))]
    shown = sorted(sorted(methods, key=lambda method: method not in _PREFERRED)[:_COLUMNS], key=methods.index)
    figure = Figure((2.7 * (len(shown) + 1), 1.85 * len(chosen) + 0.5), layout="constrained")
    for number, row in enumerate(figure.subplots(len(chosen), len(shown) + 1, squeeze=False)):
        case = chosen[number]
        assert case.truth is not None
        photo = read_photo(case.path)
        lattice = Lattice(read_truth(case.truth, photo.shape))
        picture = np.broadcast_to(as_bytes(lattice.sample(photo.pixels)), (*lattice.truth.forged.shape, 3))
        row[0].imshow(picture)
        row[0].set_title(f"forgery {number + 1}", fontsize=9)
        for method, axes in zip(shown, row[1:], strict=True):
            record = read_scores(places[case][method])
            axes.imshow(overlay(picture, lattice.truth.forged, _best_mask(record)))
            axes.set_title(f"{method}: {max(record['region']['curve']):.2f}", fontsize=9)
        for axes in row:
            axes.set_axis_off()
    keys = [Patch(color=f"#{bytes(colour).hex()}", label=name) for name, colour in COLOURS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    names = ", ".join(printable(f"{case.camera}/{case.name}") for case in chosen)
    return (
        "overlays.png",
        f"Each mask at the photo's best threshold, with its region F1. From the top: {names}.",
        figure,
    )


def overlay(picture: np.ndarray, forged: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """An RGB picture in grey, with true positives green, false positives red and false negatives blue."""
    tinted = np.repeat(picture.mean(axis=2, keepdims=True), 3, axis=2)
    for area, colour in zip((mask & forged, mask & ~forged, ~mask & forged), COLOURS.values(), strict=True):
        tinted[area] = 0.3 * tinted[area] + 0.7 * np.array(colour)
    return tinted.astype(np.uint8)


def _best_mask(record: Scores) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(base64.b64decode(record["best_mask"]), np.uint8), cv2.IMREAD_GRAYSCALE)
    return np.asarray(image, bool)
