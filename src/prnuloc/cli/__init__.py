"""The command line: the only code that prints.

This module imports next to nothing, so that Ctrl-C is handled from the first moment. Commands import the
heavy libraries when they run, so that help is quick.
"""

import gc
import os
import sys

_INTERRUPTED = 130


def main() -> None:
    """The ``prnuloc`` command."""
    pressed = False

    def interrupt(*_: object) -> None:
        nonlocal pressed
        if pressed:
            _stop()
        pressed = True
        raise KeyboardInterrupt

    # Python cannot raise an exception from a finalizer or callback, and would print it and go on.
    report = sys.unraisablehook
    sys.unraisablehook = lambda unraisable: _stop() if pressed else report(unraisable)
    try:
        import signal

        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        gc.set_threshold(200_000)  # Start-up makes many objects and no garbage.
        import logging

        from prnuloc.cli.application import execute, finish_compiling

        if not os.environ.get("PRNULOC_DEBUG"):
            logging.disable()  # Libraries, Dask above all, log tracebacks of failures that they also raise.
        status = execute(sys.argv[1:], interrupted=lambda: pressed) or finish_compiling(sys.argv[1:])
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    except KeyboardInterrupt:
        pressed = True
    finally:
        if pressed:  # Whatever a library made of the exception.
            _stop()
    gc.freeze()  # Spares the exit a search through the compiler's many objects.
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Run a command line in this process, and return its exit status."""
    from prnuloc.cli.application import execute

    return execute(arguments)


def _stop() -> None:
    """Running kernels cannot be stopped, and a normal exit would wait for them."""
    os.write(2, b"prnuloc: interrupted; run the same command again to do what is left\n")
    os._exit(_INTERRUPTED)
