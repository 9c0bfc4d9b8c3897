"""Running a command: one line for an error, and Ctrl-C at once."""

import gc
import os
import sys
import threading
import warnings
from concurrent.futures import Future
from contextlib import suppress

import click

from banditmodel.errors import BanditError
from banditproof.cli.commands import commands
from banditproof.progress import clear_bars

BAD_INPUT, INTERRUPTED = 2, 130


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        status = commands.main(
            _rejoined(arguments) or ["--help"], "banditproof", standalone_mode=False
        )
    except click.UsageError as error:
        return _refuse(f"{error.format_message()} See --help.")
    except BanditError as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("out of memory; use --method simulate, or a shorter horizon")
    return status or 0


def _refuse(message: str) -> int:
    click.echo(f"banditproof: {' '.join(message.split())}", err=True)
    return BAD_INPUT


def _rejoined(arguments: list[str]) -> list[str]:
    """Undo the shell's split of `--means 0.8, 0.6` at the space."""
    joined: list[str] = []
    for argument in arguments:
        listing = len(joined) > 1 and joined[-2] in (
            "--means",
            "--prior",
            "--horizon",
            "--over",
            "--wins",
            "--losses",
        )
        if listing and not argument.startswith("--") and "," in (joined[-1][-1:], argument[:1]):
            joined[-1] += " " + argument
        else:
            joined.append(argument)
    return joined


def main() -> None:
    # We use little BLAS, whose threads spin at start-up; collecting during imports is waste too.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    warnings.formatwarning = lambda message, *where: f"banditproof: {message}\n"
    outcome: Future[int] = Future()

    def work() -> None:
        try:
            outcome.set_result(run(sys.argv[1:]))
        except BaseException as error:
            outcome.set_exception(error)

    # The main thread only waits, so Ctrl-C is heard even during compilation.
    try:
        threading.Thread(target=work, daemon=True).start()
        status = outcome.result()
    except KeyboardInterrupt:
        clear_bars()
        click.echo("banditproof: interrupted", err=True)
        status = INTERRUPTED
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    os._exit(status)  # a normal exit would wait for busy threads, and unload numba slowly
