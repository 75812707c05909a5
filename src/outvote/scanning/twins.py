"""The groups of rows that are one record, from the duplicates that a scan tells."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from outvote.checks.duplicates.grouping import first_rows
from outvote.checks.evidence import NO_ROWS, Scope
from outvote.scanning.causes import Cause


def twins_of(causes: Iterable[Cause]) -> pl.DataFrame:
    """A line for each row that has a twin: `row`, `group`, `probability` and its `twin`'s row.

    Groups are numbered from 1, in the order of their first rows. To share only an identifier makes
    no twins.
    """
    evidence = (
        each for cause in causes for each in cause.evidence if each.scope == Scope.DUPLICATE
    )
    found = [each for each in evidence if each.measurements["how"] != "reused"]
    rows = np.concatenate([NO_ROWS, *(each.rows for each in found)])
    twins, firsts = (
        np.concatenate([NO_ROWS, *(each.per_row[name] for each in found)])
        for name in ("twin", "first")
    )
    chances = np.concatenate(
        [[], *(e.per_row.get("probability", np.ones(len(e.rows))) for e in found)]
    )
    known = np.union1d(rows, firsts)
    groups = first_rows(rows, firsts, known)[known.searchsorted(rows)]
    lines = pl.DataFrame({"row": rows, "group": groups, "probability": chances, "twin": twins})
    lines = lines.sort("row", "probability").unique("row", keep="last", maintain_order=True)
    lines = lines.filter(pl.len().over("group") > 1)  # the others may have been marked fine
    return lines.with_columns(pl.col("group").rank("dense").cast(pl.Int64))
