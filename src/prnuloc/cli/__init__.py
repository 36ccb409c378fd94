"""The command line: the only code that prints.

Commands import the heavy libraries when they run, so that help is quick.
"""

import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import get_args

from cyclopts import App, ArgumentCollection, CycloptsError, Parameter

from prnuloc.cli.terminal import complain
from prnuloc.errors import SettingsError, as_failure

_COMMANDS = {
    "demo": ("demo:demo", "Simulate a camera and a forgery, and find the forgery."),
    "enroll": ("cameras:enroll", "Build a camera model from photos that the camera took."),
    "inspect": ("cameras:inspect", "Show a camera model's origin and quality."),
    "identify": ("photos:identify", "Test which camera took each photo."),
    "localize": ("photos:localize", "Find the altered parts of each photo, and write reports."),
    "evaluate": ("evaluate:evaluate", "Score methods on a dataset with ground truth."),
}
_FAILURE, _USAGE, _INTERRUPTED = 1, 2, 130


def main() -> None:
    """The ``prnuloc`` command."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(200_000)  # Start-up makes many objects and no garbage.
    status = run(sys.argv[1:])
    if status == _INTERRUPTED:
        os._exit(status)  # Running kernels cannot be stopped, and a normal exit would wait for them.
    gc.freeze()  # Spares the exit a search through the compiler's many objects.
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        return _application()(arguments) or 0
    except KeyboardInterrupt:
        complain("interrupted; run the same command again to do what is left")
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _FAILURE
    except (CycloptsError, SettingsError) as error:
        complain(" ".join(str(error).split()))
        return _USAGE
    except Exception as error:
        complain(str(as_failure(error)))
        return _FAILURE


def _refuse_fractions(_: App, __: Sequence[str], arguments: ArgumentCollection) -> None:
    """Cyclopts would round them."""
    for argument in (each for each in arguments if int in (each.hint, *get_args(each.hint))):
        for token in argument.tokens:
            if not re.fullmatch(r"[+-]?\d+(\.0*)?", token.value):
                raise SettingsError(f"{argument.name} takes a whole number, not {token.value!r}")


def _application() -> App:
    application = App(
        name="prnuloc",
        help="Show which parts of a photo were altered, from the camera's sensor pattern (PRNU).",
        version=lambda: version("prnuloc"),
        help_format="plaintext",
        default_parameter=Parameter(negative=(), json_dict=False, json_list=False),
        config=_refuse_fractions,
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for place, (name, (function, summary)) in enumerate(_COMMANDS.items()):
        application.command(f"prnuloc.cli.{function}", name, help=summary, sort_key=place)
    fingerprint = App("fingerprint", "Exchange bare fingerprints with other tools.", sort_key=len(_COMMANDS))
    fingerprint.command(
        "prnuloc.cli.cameras:import_fingerprint", "import", help="Make a camera model of one."
    )
    fingerprint.command("prnuloc.cli.cameras:export_fingerprint", "export", help="Write a camera model's.")
    application.command(fingerprint)
    return application
