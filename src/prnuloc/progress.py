"""How long-running functions tell their caller where they are."""

from collections.abc import Callable

from prnuloc.errors import SettingsError

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the steps done and the steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def check_progress(progress: object) -> None:
    """Raise `SettingsError` unless the argument is a function."""
    if not callable(progress):
        raise SettingsError(f"progress takes a function of (stage, done, total), not {progress!r:.40}")
