"""The options that several commands share."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter, validators

from prnuloc.batch.workers import Workers
from prnuloc.settings import NoiseSettings, Search, Settings

if TYPE_CHECKING:
    from prnuloc.geometry.hints import Hints

_CLUSTER, _SETTINGS = Group.create_ordered("Cluster"), Group.create_ordered("Settings")

Output = Annotated[Path, Parameter(name=("--output", "-o"))]
Overwrite = Annotated[bool, Parameter(help="Replace existing results.")]
SettingsOptions = Annotated[Settings, Parameter(name="*", group=_SETTINGS, consume_multiple=True)]
NoiseOptions = Annotated[NoiseSettings, Parameter(name="*", group=_SETTINGS)]
WorkersOptions = Annotated[Workers, Parameter(name="*", group=_CLUSTER)]
SearchOption = Annotated[
    Search,
    Parameter(
        help="The alignments to try. none: the photo as stored. quick: also turned, framed, and cropped or "
        "resized. auto: also straightened, zoomed, warped, or cropped and resized. full: much more, slowly."
    ),
]


@Parameter(name="*")
@dataclass(frozen=True)
class HintOptions:
    """What the examiner knows of the photo's geometry."""

    corners: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Where the picture's corners lie in the photo, clockwise from the top left: X,Y,X,Y,X,Y,X,Y."""
    transform: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """The matrix that took the camera's frame to the photo: 6 or 9 numbers with commas, row by row."""
    leave_out: Path | None = None
    """An image of the photo's size that is white where the photo is not to be examined."""

    def read(self) -> "Hints":
        """Check the numbers and read the mask."""
        from prnuloc.geometry.hints import Hints

        corners, transform = (
            None if text is None else text.split(",") for text in (self.corners, self.transform)
        )
        return Hints(corners=corners, transform=transform, leave_out=self.leave_out)


@Parameter(name="*")
@dataclass(frozen=True)
class Common:
    """The options of every command."""

    json: bool = False
    """Print the results as JSON."""
    threads: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=1024))] = None
    """The number of cores to use; by default all."""

    def __post_init__(self) -> None:
        # The libraries read these when a command imports them, which is after its options are parsed.
        if self.threads is not None:
            for name in ("PRNULOC_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
                os.environ[name] = str(self.threads)
