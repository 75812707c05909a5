"""The program, and its small commands."""

import atexit
import gc
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import outvote
from outvote.cli.options import (
    Commands,
)
from outvote.cli.scanning import scan, score
from outvote.cli.studying import study
from outvote.cli.watching import watch
from outvote.core.faults import InternalError
from outvote.core.passwords import without_passwords

app = typer.Typer(
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"outvote {outvote.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Say what is wrong in a table, or find the odd images in a folder, and see why."""


for command in (scan, score, watch, study):
    app.command()(command)


@app.command()
def methods() -> None:
    """List the names that --method takes."""
    from outvote.default.methods import METHODS

    for name, method in METHODS.items():
        print(f"{name:25}{method.summary}")


@app.command()
def demo(
    folder: Annotated[Path, Argument(help="A new or earlier demo folder.")] = Path("outvote-demo"),
) -> None:
    """Scan a generated table of orders, save the model, and score next month's file with it."""
    from outvote.cli.demo import run_demo

    run_demo(folder, lambda *words: app(list(words), standalone_mode=False))


def main() -> None:
    """Whatever the user can put right is reported in one line."""
    # Importing makes a million objects that live to the end. Searching them for cycles, on the way
    # and at exit, would take a quarter of a small scan's time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_: f"outvote: warning: {message}\n"
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="outvote", windows_expand_args=False)  # a glob is one input
    except (InternalError, ValueError, OSError, ImportError, MemoryError) as error:
        from outvote.cli.terminal import printable

        named = isinstance(error, OSError) and error.filename
        cause = f"{os.fsdecode(error.filename)}: {error.strerror}" if named else str(error)  # type: ignore[union-attr]
        sys.exit(f"outvote: {printable(without_passwords(cause)) or 'out of memory'}")
