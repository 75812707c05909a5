"""The command `study`."""

from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Option

import outvote
from outvote.cli.options import (
    DateOrder,
    Decimal,
    Encoding,
    Ignore,
    Input,
    Jobs,
    Json,
    Label,
    Query,
    Report,
    Scheduler,
    Seed,
    Sheet,
    Table,
    limit_threads,
)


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
