"""A scan's fixes: the sure repairs and the exact repeats, as its reviews have left them."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.checks.evidence import Evidence, Scope
from outvote.core.cluster import has_cluster
from outvote.default.detector import Detector
from outvote.io.cells import as_written
from outvote.io.copying import numbered_parts, typed_as
from outvote.io.source import Source
from outvote.scanning.collector import Scored
from outvote.scanning.fixes.choices import Choice, as_json, chosen_cells, remembered_choices
from outvote.scanning.fixes.deciding import sure_repairs
from outvote.scanning.fixes.reference import references
from outvote.wording.fixes import CHOSEN, fix_reason, repeat_reason

ACCEPTED, REFUSED = "accepted", "refused"


class Fix(NamedTuple):
    row: int
    column: str | None  # as the input names it. None drops the row
    value: str | None  # as it is written; for a row, all its cells as a JSON list
    new: str | None
    reason: str
    given: str  # the other cells that it rests on, as a JSON object
    mark: str | None = None  # from a review


_SCHEMA = {"row": pl.Int64} | dict.fromkeys(Fix._fields[1:], pl.String)


def list_fixes(
    source: Source, model: Detector, scored: Scored, evidence: list[Evidence]
) -> pl.DataFrame:
    """A line for each `Fix`, in the order of the rows, and with those that were refused."""
    if not (model.schema_ and model.cells_):
        return pl.DataFrame(schema=_SCHEMA)
    choices = remembered_choices(model.memory_)
    fixes = {(each.row, each.column): each for each in _repairs(model, scored, evidence)}
    for each in _chosen(source, choices):
        own = fixes.get((each.row, each.column))
        is_same = own is not None and own.new == each.new
        fixes[each.row, each.column] = each._replace(reason=own.reason) if own and is_same else each
    marks = (_mark(each) for each in choices if each.column is None)
    repeats = [*_repeats(source, evidence, next(marks, None))]
    dropped = {each.row for each in repeats if each.mark != REFUSED}
    lines = [*(each for each in fixes.values() if each.row not in dropped), *repeats]
    return pl.DataFrame(lines, _SCHEMA, orient="row").sort("row", "column")


def _repairs(model: Detector, scored: Scored, evidence: list[Evidence]) -> Iterator[Fix]:
    """None in a column that has changed as a whole, whose right cells are in doubt too."""
    changed = {name for each in evidence if each.scope == Scope.BATCH for name in each.columns}
    for reference in references(model, scored, evidence):
        cells, positions = reference.held.cells, reference.held.positions
        for name, repairs in sure_repairs(reference, changed):
            (column,) = model.find_columns([name], cells.columns)
            values = as_written(cells[column][[each.place for each in repairs]])
            texts = pl.Series([each.new or None for each in repairs], dtype=pl.String)
            fit = _fit(texts, cells[column].dtype)
            for each, value, new, fits in zip(repairs, values, texts, fit, strict=True):
                given = {other: reference.table.text(other)[each.place] for other in each.given}
                reason = fix_reason(each.kind, each.given)
                if fits:
                    yield Fix(
                        int(positions[each.place]), column, value, new, reason, as_json(given)
                    )


def _fit(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Which of them a column of this type can hold."""
    return texts.is_null() | typed_as(texts, dtype).is_not_null()


def _chosen(source: Source, choices: list[Choice]) -> Iterator[Fix]:
    for start, part in numbered_parts(source) if choices else ():
        checked = set()
        for place, column, value, choice in chosen_cells(choices, part):
            mark, dtype = _mark(choice), part.schema[column]
            if mark == ACCEPTED and (column, choice.new) not in checked:
                checked.add((column, choice.new))
                if not _fit(pl.Series([choice.new], dtype=pl.String), dtype).all():
                    raise ValueError(
                        f"{source.name}: the marks change {choice.value!r} to {choice.new!r}, "
                        f"which column {column!r} of type {dtype} cannot hold"
                    )
            yield Fix(start + place, column, value, choice.new, CHOSEN, as_json(choice.given), mark)


def _mark(choice: Choice) -> str:
    """To edit a fix back to the old value is to refuse it."""
    changes = choice.column is None or choice.new != choice.value
    return ACCEPTED if choice.is_accepted and changes else REFUSED


def _repeats(source: Source, evidence: Iterable[Evidence], mark: str | None) -> Iterator[Fix]:
    """The later copies. The check ignores letter case and some columns, which here must agree."""
    exact = [
        each
        for each in evidence
        if each.scope == Scope.DUPLICATE and each.measurements["how"] in ("exact", "load")
    ]
    if not exact:
        return
    rows, firsts = np.unique(np.concatenate([each.rows for each in exact])), dict[str, int]()
    for inside, part in _cells_at(source, rows):
        cells = pl.DataFrame([*map(as_written, part)])
        for row, own in zip(inside.tolist(), cells.iter_rows(), strict=True):
            value = json.dumps(own, ensure_ascii=False)
            if (first := firsts.setdefault(value, row)) != row:
                yield Fix(row, None, value, None, repeat_reason(first), "{}", mark)


def _cells_at(source: Source, rows: np.ndarray) -> Iterator[tuple[np.ndarray, pl.DataFrame]]:
    """Ascending rows, some at a time, with their cells. Workers read an input that they share."""
    if source.shared is not None and has_cluster():
        yield rows, source.shared.rows_at(rows)
        return
    for start, part in numbered_parts(source):
        inside = rows[(start <= rows) & (rows < start + len(part))]
        yield inside, part[inside - start]
