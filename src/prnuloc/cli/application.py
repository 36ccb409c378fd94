"""The commands, and the exit status of each way in which one can end."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import get_args

from cyclopts import App, ArgumentCollection, CycloptsError, Parameter

from prnuloc.cli.terminal import complain, has_compiled, note
from prnuloc.errors import SettingsError, as_failure

_COMMANDS = {
    "demo": ("demo:demo", "Simulate a camera and a forgery, and find the forgery."),
    "enroll": ("cameras:enroll", "Build a camera model from photos that the camera took."),
    "group": ("group:group", "Sort photos by the sensor that took them, and make a camera model of each."),
    "inspect": ("cameras:inspect", "Show a camera model's origin and quality."),
    "identify": ("photos:identify", "Test which camera took each photo."),
    "localize": ("photos:localize", "Find the altered parts of each photo, and write reports."),
    "verify": ("verify:verify", "Check that a folder of results is as it was written."),
    "evaluate": ("evaluate:evaluate", "Score methods on a dataset with ground truth."),
    "compile": ("demo:compile_kernels", "Compile all inner loops, so that no later command has to."),
}
_FAILURE, _USAGE = 1, 2


def execute(arguments: Sequence[str], interrupted: Callable[[], bool] = lambda: False) -> int:
    """Run a command line and return its exit status. A failure that follows Ctrl-C is not reported."""
    try:
        return _application()(arguments) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _FAILURE
    except (CycloptsError, SettingsError) as error:
        complain(" ".join(str(error).split()))
        return _USAGE
    except Exception as error:
        if not interrupted():
            complain(str(as_failure(error)))
        return _FAILURE


def finish_compiling(arguments: Sequence[str]) -> int:
    """If a command had to compile, compile all that later ones may need. Returns an exit status."""
    if not has_compiled() or arguments[0] == "compile":
        return 0
    from prnuloc.compute import uncached

    if uncached:
        return 0
    note("Done. Compiling the rest, so that no later command has to.")
    return execute(["compile"])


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
        "prnuloc.cli.cameras:import_fingerprint", "import", help="Make a camera model of a fingerprint."
    )
    fingerprint.command(
        "prnuloc.cli.cameras:export_fingerprint", "export", help="Write a camera model's fingerprint."
    )
    application.command(fingerprint)
    return application
