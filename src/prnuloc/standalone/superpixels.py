"""Superpixels of any image."""

from numbers import Integral

import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.camera.model import as_model
from prnuloc.errors import ModelError, SettingsError
from prnuloc.imaging.photo import PhotoSource
from prnuloc.imaging.reading import read_photo
from prnuloc.matching.identification import CameraSource, match_analysis
from prnuloc.noise.residual import analyse
from prnuloc.paper.planes import planes
from prnuloc.paper.segmentation.segmenter import Segmenter
from prnuloc.settings import Settings


@checks_arguments("pixels", "camera")
def superpixels(
    pixels: PhotoSource,
    count: int,
    algorithm: str = "etps",
    *,
    camera: CameraSource | None = None,
    settings: Settings = Settings(),
) -> np.ndarray:
    """Cut an image into connected regions of similar colour and size.

    Parameters
    ----------
    pixels : an array or a path
    count : the number of superpixels; exact for ERS, and rounded to a grid for the others
    algorithm : ``"slic"``, ``"ers"``, ``"etps"`` or ``"eg-etps"``, in any letter case
    camera : a model or its path, by whose fingerprint ``"eg-etps"`` is guided

    Returns
    -------
    Each pixel's superpixel, H x W int32, numbered from 0 without gaps.

    Raises
    ------
    ModelError
        If the fingerprint was imported, or is not found in the photo.
    """
    photo, algorithm = read_photo(pixels), str(algorithm).lower()
    size = photo.shape[0] * photo.shape[1]
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= int(count) <= size:
        raise SettingsError(
            f"count must be a whole number from 1 to the image's {size} pixels, not {count!r}"
        )
    evidence = predictor = None
    if algorithm == "eg-etps" and camera is not None:
        model = as_model(camera)
        if (predictor := model.predictor) is None:
            raise ModelError(
                f"{model.name}: eg-etps needs a camera enrolled from photos, not an imported one"
            )
        analysis = analyse(photo.pixels, model.noise)
        match = match_analysis(photo, analysis, model, search="auto")
        if not match.matched:
            raise ModelError(
                f"{photo.name}: the fingerprint of {model.name} was not found, so it cannot guide"
            )
        evidence = planes(analysis, match.alignment.project(model.fingerprint))
    return Segmenter(photo.pixels, settings.segmentation, evidence, predictor).labels(algorithm, int(count))
