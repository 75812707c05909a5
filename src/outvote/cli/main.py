"""The commands."""

import atexit
import gc
import os
import sys
import warnings
from json import dumps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import outvote
from outvote.cli.options import (
    Cells,
    Commands,
    DateOrder,
    Decimal,
    Encoding,
    Entity,
    Feedback,
    Id,
    Ignore,
    Input,
    Jobs,
    Json,
    Label,
    Output,
    Query,
    Report,
    Scheduler,
    Seed,
    Sequence,
    Sheet,
    Table,
    Top,
    column_option,
    file_option,
    limit_threads,
    parse_share,
)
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


@app.command()
def scan(
    source: Input,
    output: Output = None,
    cells: Cells = None,
    report: Report = None,
    save: Annotated[
        Path | None, file_option("--save", help="Save the model, for `outvote score`.")
    ] = None,
    feedback: Feedback = None,
    method: Annotated[str, Option(metavar="NAME", help="One of `outvote methods`.")] = "auto",
    clean: Annotated[
        bool, Option("--clean", help="The input is known to hold no outliers.")
    ] = False,
    contamination: Annotated[
        str, Option(metavar="SHARE", help="The share of rows to flag, such as 0.01 or 1%.")
    ] = "auto",
    ids: Id = None,
    ignore: Ignore = None,
    number: Annotated[list[str] | None, column_option("--number", "Holds numbers.")] = None,
    category: Annotated[list[str] | None, column_option("--category", "Holds categories.")] = None,
    time: Annotated[list[str] | None, column_option("--time", "Holds dates or times.")] = None,
    label: Label = None,
    entity: Entity = "auto",
    sequence: Sequence = "auto",
    embedding: Annotated[
        str, Option(metavar="NAME", help="pixels, a Hugging Face model, or precomputed.")
    ] = "auto",
    decimal: Decimal = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    query: Query = None,
    top: Top = 10,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Learn what is usual in INPUT, and print what is wrong in it."""
    limit_threads(jobs)
    from outvote.default.methods import build_method

    kinds = {"number": number, "category": category, "time": time, "ignore": ignore}
    with outvote.on_cluster(scheduler):
        result = outvote.scan(
            source,
            ids=ids or [],
            label=label,
            entity=entity,
            sequence=sequence,
            output=output,
            cells=cells,
            report=report,
            save=save,
            feedback=feedback,
            encoding=encoding,
            sheet=sheet,
            table=table,
            query=query,
            method=build_method(method),
            clean=clean,
            contamination=parse_share(contamination),
            embedding=embedding,
            columns={name: kind for kind, names in kinds.items() for name in names or []},
            decimal=decimal,
            date_order=date_order,
            random_state=seed,
            n_jobs=jobs,
        )
    _print(result, top, json, True, [output, cells, report, save])


@app.command()
def score(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `scan --save` wrote.")],
    source: Input,
    output: Output = None,
    cells: Cells = None,
    report: Report = None,
    feedback: Feedback = None,
    ids: Id = None,
    label: Label = None,
    entity: Entity = "auto",
    sequence: Sequence = "auto",
    decimal: Decimal = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    query: Query = None,
    gate: Annotated[
        bool, Option("--gate", help="Exit with 3 if the batch as a whole is broken.")
    ] = False,
    top: Top = 10,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Score INPUT by what a saved model learnt, and print what is wrong in it."""
    limit_threads(jobs)
    options: dict[str, Any] = {"decimal": decimal, "date_order": date_order, "n_jobs": jobs}
    options |= {"entity": entity, "sequence": sequence}
    options |= {"encoding": encoding, "sheet": sheet, "table": table, "query": query}
    options |= {"output": output, "cells": cells, "report": report, "feedback": feedback}
    with outvote.on_cluster(scheduler):
        result = outvote.score(model, source, ids=ids or [], label=label, **options)
    _print(result, top, json, False, [output, cells, report])
    if gate and not result.passed:
        raise typer.Exit(3)


def _print(result: Any, top: int, as_json: bool, fitted: bool, written: list[Path | None]) -> None:
    from outvote.cli.terminal import print_scan

    if as_json:
        print(dumps(result.summary(top), indent=2))
    else:
        print_scan(result, top, fitted, written)


@app.command()
def study(
    source: Input,
    method: Annotated[str, Option(metavar="NAME", help="One of `outvote methods`.")],
    label: Label = None,
    report: Report = None,
    grid: Annotated[
        str | None,
        Option(
            metavar="JSON", help="""Such as '{"epochs": [50, 200]}'. By default, the paper's."""
        ),
    ] = None,
    sample: Annotated[
        int | None, Option(min=1, help="Run only so many points of the grid.")
    ] = None,
    repeats: Annotated[int, Option(min=1, help="Seeds for each point.")] = 3,
    clean: Annotated[
        bool, Option("--clean", help="Fit on half of the inliers; judge the other rows.")
    ] = False,
    ignore: Ignore = None,
    cache: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Keep finished runs here. By default, until it ends."),
    ] = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    query: Query = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Measure how much a method's result on INPUT depends on its hyperparameters."""
    limit_threads(jobs)
    from outvote.cli.study_text import parse_grid, print_study
    from outvote.default.methods import build_method
    from outvote.io.settings import ReadOptions
    from outvote.sensitivity.sources import study_source
    from outvote.table.spelling import Spelling

    if (detector := build_method(method)) is None:
        raise ValueError("the default has no hyperparameters to study; name another --method")
    with outvote.on_cluster(scheduler):
        result = study_source(
            detector,
            source,
            label=label,
            ignore=ignore or [],
            reading=ReadOptions(encoding, sheet, table, query),
            spelling=Spelling(decimal, date_order),  # type: ignore[arg-type]
            report=report,
            cache=cache,
            grid=parse_grid(grid),
            sample=sample,
            repeats=repeats,
            clean=clean,
            random_state=seed,
            n_jobs=jobs,
        )
    if json:
        print(dumps(result.summary(), indent=2))
    else:
        print_study(result.summary(), report)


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
    except (ValueError, OSError, ImportError, MemoryError) as error:
        from outvote.cli.terminal import printable

        named = isinstance(error, OSError) and error.filename
        cause = f"{os.fsdecode(error.filename)}: {error.strerror}" if named else str(error)  # type: ignore[union-attr]
        sys.exit(f"outvote: {printable(without_passwords(cause)) or 'out of memory'}")
