"""The command line: the only code that prints.

Commands import the heavy libraries when they run, so that help is quick.
"""

import gc
import os
import sys
import threading
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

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
_START_UP_SECONDS = 2


def main() -> None:
    """The ``prnuloc`` command."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    _pause_garbage_collection()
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


def _pause_garbage_collection() -> None:
    """Start-up makes many objects and no garbage; searching them would add a fifth to its time."""
    gc.disable()
    timer = threading.Timer(_START_UP_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()


def _application() -> App:
    application = App(
        name="prnuloc",
        help="Show which parts of a photo were altered, from the camera's sensor pattern (PRNU).",
        version=lambda: version("prnuloc"),
        help_format="plaintext",
        default_parameter=Parameter(negative=(), json_dict=False, json_list=False),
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
