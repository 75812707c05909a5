"""The command `watch`."""

from json import dumps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import outvote
from outvote.cli.options import (
    Cells,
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
    Output,
    Query,
    Report,
    Sequence,
    Sheet,
    Table,
    Top,
    limit_threads,
)


def watch(
    history: Annotated[Path, Argument(metavar="HISTORY", help="A file that the first run makes.")],
    source: Input,
    at: Annotated[
        str | None, Option(metavar="DATE", help="When the batch is of. By default, now.")
    ] = None,
    accept: Annotated[
        bool, Option("--accept", help="Add the batch, whatever is found in it.")
    ] = False,
    output: Output = None,
    cells: Cells = None,
    report: Report = None,
    feedback: Feedback = None,
    ids: Id = None,
    ignore: Ignore = None,
    entity: Entity = "auto",
    sequence: Sequence = "auto",
    decimal: Decimal = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    query: Query = None,
    top: Top = 10,
    jobs: Jobs = None,
    json: Json = False,
) -> None:
    """Judge INPUT by the earlier batches in HISTORY, and add it. Exit with 3 if it fails."""
    limit_threads(jobs)
    outputs: dict[str, Any] = {"output": output, "cells": cells, "report": report}
    options: dict[str, Any] = {"decimal": decimal, "date_order": date_order, "n_jobs": jobs}
    options |= {"entity": entity, "sequence": sequence, "feedback": feedback, "ids": ids or []}
    options |= {"encoding": encoding, "sheet": sheet, "table": table, "query": query}
    options |= {"columns": dict.fromkeys(ignore or [], "ignore")}
    result = outvote.watch(history, source, at, accept, **outputs, **options)
    if json:
        print(dumps(result.summary(top), indent=2))
    else:
        from outvote.cli.terminal import print_scan

        print_scan(result, top, False, [*outputs.values()])
    if not result.passed:
        raise typer.Exit(3)
