"""The commands that need no files."""

from pathlib import Path

from prnuloc import compute
from prnuloc.cli.options import Common, Output, Overwrite
from prnuloc.cli.terminal import print_json, progress_bars, say
from prnuloc.errors import OutputError


def demo(
    *, output: Output = Path("prnuloc-demo"), overwrite: Overwrite = False, common: Common = Common()
) -> None:
    """Simulate a camera and a forgery, and find the forgery.

    Parameters
    ----------
    output
        The folder for the simulated files and the result.
    """
    from prnuloc.demo import run_demo
    from prnuloc.report.record import REPORT

    with progress_bars() as progress:
        outcome = run_demo(output, progress, overwrite=overwrite)
    files = {
        "camera": outcome.camera,
        "photo": outcome.photo,
        "comparison": outcome.comparison,
        "report": outcome.folder / REPORT,
    }
    if common.json:
        paths = {name: str(path) for name, path in files.items()}
        print_json({"verdict": outcome.result.verdict, "f1": outcome.f1, **paths})
    else:
        say(f"{outcome.photo}: {outcome.result.verdict}")
        say(f"  {outcome.result.reason}")
        say(f"  The marked area agrees with the true edit with an F1 score of {outcome.f1:.2f}.")
        say(f"Result beside the truth: {files['comparison']}")
        say(f"Report: {files['report']}")


def compile_kernels() -> None:
    """Compile all inner loops for this machine, so that no later command has to."""
    from prnuloc.rehearsal import rehearse

    if compute.uncached:
        raise OutputError("no cache folder is writable; set NUMBA_CACHE_DIR to one that is")
    with progress_bars() as progress:
        rehearse(progress)
