"""What is measured of each batch that is watched."""

import hashlib
from collections.abc import Collection, Iterator
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from outvote.checks.batches.changes import MANY_LEVELS
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.time import Date
from outvote.table.schema import Schema
from outvote.table.table import Table
from outvote.table.text import as_levels, as_text

# Of the batch, of any column, of a label, of a number, and of a date.
ROWS, SEEN, ODD = "rows", "seen", "odd"
BLANKS, CONSTANT, NEW, NEW_KEYS = "blanks", "constant", "new", "new keys"
SHARE = "share"
WORDS, ZEROS, LEVEL, SPREAD = "words", "zeros", "level", "spread"
AGE = "age"

_MOST_COLUMNS, _MOST_LEVELS = 300, 30
_LEAST_ROWS = 10  # of a level, or of a segment
_SEGMENTING, _MOST_SEGMENTS, _SEGMENTED = 3, 16, 40  # columns, their levels, and columns in each
_TRIMMED = 0.1  # of a number's values at each end


class Measure(NamedTuple):
    """A segment is the rows that have the `level` in the column `by`."""

    kind: str
    column: str = ""
    by: str = ""
    level: str = ""


class Batch(NamedTuple):
    cells: pl.DataFrame  # all rows, or a uniform sample, under the names that the history knows
    levels: pl.DataFrame  # the same as text, in which the spellings of one value agree
    total: int
    at: float  # seconds since 1970

    @classmethod
    def of(cls, cells: pl.DataFrame, total: int, at: float) -> Self:
        return cls(cells, pl.DataFrame([*map(as_levels, cells)]), total, at)

    def digest(self) -> str:
        """The same in any order of the rows and the columns, and whatever types were read."""
        cells = pl.selectors.by_name(sorted(self.levels.columns)).fill_null("")
        lines = self.levels.select(pl.concat_str(cells, separator="\t").sort().str.join("\n"))
        return hashlib.sha256(f"{self.total}\n{lines.item()}".encode()).hexdigest()


def measure(
    batch: Batch, table: Table, schema: Schema, earlier: pl.DataFrame, known: Collection[Measure]
) -> dict[Measure, float]:
    """`table` has the batch's cells as the schema reads them, and `earlier` has recent rows.

    The labels that are `known` count even if they are absent.
    """
    names = batch.cells.columns[:_MOST_COLUMNS]
    levels, found = batch.levels[names], {Measure(ROWS): float(batch.total)}
    if set(names) <= set(earlier.columns):
        latest = earlier[names].tail(2 * len(levels))
        now, before = (pl.DataFrame([*map(as_text, each)]) for each in (batch.cells[names], latest))
        found[Measure(SEEN)] = float(np.isin(now.hash_rows(), before.hash_rows()).mean())
    roles = {each.name: each.role for each in schema.columns}
    numbers, labels = dict[str, np.ndarray](), list[str]()
    for each in (each for each in schema.numbers if each.column in names):
        if type(each) is Date:
            found |= dict(_of_date(each.column, table.values(each), batch.at))
        elif type(each) in (Number, Duration):
            numbers[each.column] = table.values(each)
            found |= dict(_of_number(each.column, numbers[each.column]))
    for column in levels:
        name, filled = column.name, column.drop_nulls()
        found[Measure(BLANKS, name)] = 1 - len(filled) / len(column)
        if roles.get(name) == "time" or not len(filled):  # a calendar moves on by nature
            continue
        counts = filled.rename("level").value_counts().sort("count", "level", descending=True)
        if len(filled) >= _LEAST_ROWS:
            found[Measure(CONSTANT, name)] = counts["count"][0] / len(filled)
        if name in earlier.columns and name not in numbers:
            is_new = ~filled.is_in(as_levels(earlier[name].unique()).implode())
            found[Measure(NEW_KEYS if len(counts) > MANY_LEVELS else NEW, name)] = int(
                is_new.sum()
            ) / len(column)
        if roles.get(name) in ("label", "code"):
            tracked = {each.level for each in known if each[:2] == (SHARE, name)}
            found |= dict(_of_label(name, counts, len(column), tracked))
            labels += [name] if 1 < len(counts) <= _MOST_SEGMENTS else []
    for by in labels[:_SEGMENTING]:
        found |= dict(_of_segments(levels, by, numbers))
    return found


def _of_date(name: str, times: np.ndarray, at: float) -> Iterator[tuple[Measure, float]]:
    if len(known := times[np.isfinite(times)]):
        yield Measure(WORDS, name), float(np.isinf(times).mean())
        yield Measure(AGE, name), at - float(np.quantile(known, 0.95, method="nearest"))
    elif np.isinf(times).any():
        yield Measure(WORDS, name), float(np.isinf(times).mean())


def _of_number(name: str, values: np.ndarray) -> Iterator[tuple[Measure, float]]:
    """A trimmed mean, unlike a median, does not jump from one whole number to the next."""
    yield Measure(WORDS, name), float(np.isinf(values).mean())
    if len(ordered := np.sort(values[np.isfinite(values)])) >= _LEAST_ROWS:
        cut = int(_TRIMMED * len(ordered))
        middle = ordered[cut:-cut].clip(-1e100, 1e100)
        yield Measure(ZEROS, name), float(np.mean(ordered == 0))
        yield Measure(LEVEL, name), float(middle.mean())
        yield Measure(SPREAD, name), float(middle[-1] - middle[0])


def _of_label(
    name: str, counts: pl.DataFrame, rows: int, tracked: set[str]
) -> Iterator[tuple[Measure, float]]:
    common = counts.filter(pl.col("count") >= _LEAST_ROWS)["level"].head(_MOST_LEVELS)
    wanted = sorted(tracked | set(common))
    found = dict(counts.filter(pl.col("level").is_in(wanted)).rows())
    yield from ((Measure(SHARE, name, level=each), found.get(each, 0) / rows) for each in wanted)


def _of_segments(
    levels: pl.DataFrame, by: str, numbers: dict[str, np.ndarray]
) -> Iterator[tuple[Measure, float]]:
    names = [name for name in levels.columns if name != by][:_SEGMENTED]
    measured = {Measure(BLANKS, name, by): levels[name].is_null() for name in names}
    for name in (name for name in names if name in numbers):
        finite = np.where(np.isfinite(numbers[name]), numbers[name], np.nan)
        measured[Measure(LEVEL, name, by)] = pl.Series(finite, nan_to_null=True)
    frame = pl.DataFrame({str(place): own for place, own in enumerate(measured.values())})
    grouped = frame.group_by(level=levels[by]).agg(
        pl.len(), pl.col(pl.Boolean).mean(), pl.col(pl.Float64).median()
    )
    for level, count, *values in grouped.drop_nulls("level").rows():
        if count >= 3 * _LEAST_ROWS:
            pairs = zip(measured, values, strict=True)
            yield from ((each._replace(level=level), own) for each, own in pairs if own is not None)
