"""Every failure that a user can cause. Each message is one line that names the file and the cause."""

import os


class PrnulocError(Exception):
    """Root of all errors that prnuloc raises."""


class PhotoError(PrnulocError):
    """A photo or array cannot be read or used."""


class ModelError(PrnulocError):
    """A camera model cannot be built, read or used."""


class SettingsError(PrnulocError, ValueError):
    """An argument or setting is out of range."""


class OutputError(PrnulocError):
    """An output cannot be written, or would replace something."""


class DatasetError(PrnulocError):
    """An evaluation dataset is incomplete or inconsistent."""


class ClusterError(PrnulocError):
    """A Dask cluster may not or cannot be used."""


def as_failure(error: Exception) -> PrnulocError:
    """Any exception as an error of one line. With ``PRNULOC_DEBUG`` set, an unforeseen one is raised."""
    if isinstance(error, PrnulocError):
        return error
    if os.environ.get("PRNULOC_DEBUG"):
        raise error
    if isinstance(error, MemoryError):
        return PrnulocError("out of memory")
    if isinstance(error, OSError):
        return PrnulocError(str(error))
    return PrnulocError(f"internal error, which PRNULOC_DEBUG=1 traces: {error!r}")
