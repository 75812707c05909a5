"""The commands `scan` and `score`."""

from json import dumps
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
    Gate,
    Id,
    Ignore,
    Input,
    Jobs,
    Json,
    Junit,
    Label,
    Markdown,
    Output,
    Passing,
    Query,
    Report,
    Rules,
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


def scan(
    context: typer.Context,
    source: Input,
    all_tables: Annotated[
        bool, Option("--all", help="Scan every table of a database, a workbook or a folder.")
    ] = False,
    output: Output = None,
    cells: Cells = None,
    report: Report = None,
    save: Annotated[
        Path | None, file_option("--save", help="Save the model, for `outvote score`.")
    ] = None,
    feedback: Feedback = None,
    rules: Rules = None,
    fix: Fix = None,
    changes: Changes = None,
    passing: Passing = None,
    flagged: Flagged = None,
    propose_rules: Annotated[
        Path | None,
        file_option("--propose-rules", help="Write what was learnt as a file of rules."),
    ] = None,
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
    gate: Gate = False,
    top: Top = 10,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Learn what is usual in INPUT, and print what is wrong in it."""
    limit_threads(jobs)
    from outvote.cli.together import scan_all
    from outvote.default.methods import build_method

    if all_tables:
        return scan_all(context)
    kinds = {"number": number, "category": category, "time": time, "ignore": ignore}
    further: dict[str, Any] = {"fix": fix, "changes": changes, "passing": passing}
    further |= {"flagged": flagged, "propose_rules": propose_rules}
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
            rules=rules,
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
            **further,
        )
    written = [output, cells, report, save, *further.values()]
    print_result(result, top, json, True, written, bool(fix or changes))
    if gate and not result.passed:
        raise typer.Exit(3)


def score(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that `scan --save` wrote.")],
    source: Input,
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
    label: Label = None,
    entity: Entity = "auto",
    sequence: Sequence = "auto",
    decimal: Decimal = None,
    date_order: DateOrder = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    table: Table = None,
    query: Query = None,
    gate: Gate = False,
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
    further = {"fix": fix, "changes": changes, "passing": passing, "flagged": flagged}
    further |= {"junit": junit, "markdown": markdown}
    options |= {"rules": rules, **further}
    with outvote.on_cluster(scheduler):
        result = outvote.score(model, source, ids=ids or [], label=label, **options)
    written = [output, cells, report, *further.values()]
    print_result(result, top, json, False, written, bool(fix or changes))
    if gate and not result.passed:
        raise typer.Exit(3)


def print_result(
    result: Any,
    top: int,
    as_json: bool,
    fitted: bool,
    written: list[Path | None],
    fixed: bool = False,
) -> None:
    from outvote.cli.terminal import print_scan

    if as_json:
        print(dumps(result.summary(top), indent=2))
    else:
        print_scan(result, top, fitted, written, fixed)
