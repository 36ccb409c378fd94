"""The options that several commands share."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter, validators

from prnuloc.batch.workers import Workers
from prnuloc.settings import NoiseSettings, Search, Settings

_CLUSTER, _SETTINGS = Group.create_ordered("Cluster"), Group.create_ordered("Settings")

Output = Annotated[Path, Parameter(name=("--output", "-o"))]
Overwrite = Annotated[bool, Parameter(help="Replace existing results.")]
SettingsOptions = Annotated[Settings, Parameter(name="*", group=_SETTINGS, consume_multiple=True)]
NoiseOptions = Annotated[NoiseSettings, Parameter(name="*", group=_SETTINGS)]
WorkersOptions = Annotated[Workers, Parameter(name="*", group=_CLUSTER)]
SearchOption = Annotated[
    Search,
    Parameter(
        help="The alignments to try. none: the photo as stored. quick: also turned, and cropped or resized. "
        "full: also cropped and resized, which is slow. "
        "auto: full for one camera and a photo of another size."
    ),
]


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
