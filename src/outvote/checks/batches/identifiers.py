"""Identifiers that a batch has lost. A model keeps none of their values, and no histogram."""

from collections.abc import Iterator, Mapping

import polars as pl

from outvote.checks.batches.changes import LEAST_SHARE
from outvote.checks.batches.comparing import differs
from outvote.checks.batches.measures import BLANKS, CONSTANT, Measure
from outvote.checks.evidence import Evidence, Scope
from outvote.table.schema import Schema
from outvote.table.text import filled_text

MEMORY = "identifiers"
Counts = tuple[int, int, int]  # rows: blank, with the commonest value, and in all
_ASSUMED = (500, 1, 1000)  # of a model that no scan made


def count_identifiers(schema: Schema, frame: pl.DataFrame) -> dict[str, Counts]:
    found = {}
    for name in (c.name for c in schema.columns if c.names_rows and c.name in frame.columns):
        filled = filled_text(frame[name]).drop_nulls()
        most = filled.unique_counts().sort()[-1] if len(filled) else 0
        found[name] = len(frame) - len(filled), most, len(frame)
    return found


def find_lost(
    before: Mapping[str, Counts], now: Mapping[str, Counts], chance: float
) -> Iterator[Evidence]:
    for name, (*counts, rows) in now.items():
        *usual, learnt = before.get(name, _ASSUMED)
        for kind, own, then, least in zip(
            (BLANKS, CONSTANT), counts, usual, (LEAST_SHARE, 0.5), strict=True
        ):
            if own / rows >= 1.5 * then / learnt + least and differs(
                then, learnt, own, rows, chance
            ):
                facts = {
                    "measure": Measure(kind, name),
                    "before": then / learnt,
                    "after": own / rows,
                }
                yield Evidence(
                    Scope.BATCH, kind, (name,), measurements=facts | {"value": own / rows}
                )
