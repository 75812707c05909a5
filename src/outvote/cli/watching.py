"""The command `watch`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import outvote
from outvote.cli.options import (
    Cells,
    Changes,
    DateOrder,
    Decimal,
    Encoding,
    Entity,
    Feedback,
    Fix,
    Flagged,
    Id,
    Ignore,
    Input,
    Jobs,
    Json,
    Junit,
    Markdown,
    Output,
    Passing,
    Query,
    Report,
    Rules,
    Sequence,
    Sheet,
    Table,
    Top,
    limit_threads,
)
from outvote.cli.scanning import print_result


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
    rules: Rules = None,
    fix: Fix = None,
    changes: Changes = None,
    passing: Passing = None,
    flagged: Flagged = None,
    junit: Junit = None,
    markdown: Markdown = None,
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
    outputs |= {"fix": fix, "changes": changes, "passing": passing, "flagged": flagged}
    outputs |= {"junit": junit, "markdown": markdown}
    options: dict[str, Any] = {"decimal": decimal, "date_order": date_order, "n_jobs": jobs}
    options |= {"entity": entity, "sequence": sequence, "feedback": feedback, "ids": ids or []}
    options |= {"encoding": encoding, "sheet": sheet, "table": table, "query": query}
    options |= {"rules": rules, "columns": dict.fromkeys(ignore or [], "ignore")}
    result = outvote.watch(history, source, at, accept, **outputs, **options)
    print_result(result, top, json, False, [*outputs.values()], bool(fix or changes))
    if not result.passed:
        raise typer.Exit(3)
