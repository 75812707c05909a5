"""What a table's columns become: numbers, and codes of categories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from outvote.core.checks import check_array
from outvote.core.record import Record
from outvote.features.table.kinds import Kind
from outvote.features.table.text import as_levels, as_text

MAX_LEVELS = 100_000  # rarer levels are treated as unseen
_FEW_ROWS = 16


@dataclass(frozen=True, eq=False)
class Column(Record):
    """What was done with one column, and why."""

    name: str
    kind: Kind
    why: str


@dataclass(frozen=True, eq=False)
class Number(Record):
    """A number for each row: a column's value, its date, or a duration in seconds."""

    column: str
    role: Literal["value", "date", "duration"] = "value"
    since: str | None = None
    unit: str = ""  # the word that follows the values, such as kg


@dataclass(frozen=True, eq=False)
class Category(Record):
    """A code for each row: the place of its level, or one past the last for an unseen level."""

    column: str
    role: Literal["value", "hour", "weekday"]
    levels: list[str | None]  # None is the blank
    labels: list[str]  # as the user spells them
    counts: np.ndarray  # over the whole input; the last is of levels too rare to keep
    running: bool = False  # new levels keep coming, as with batches or months

    def __post_init__(self) -> None:
        check_array("counts", self.counts, np.int64, len(self.levels) + 1)

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _codes_of_labels(self) -> dict[str | None, int]:
        pairs = enumerate(zip(self.levels, self.labels, strict=True))
        return {level and label: code for code, (level, label) in pairs}

    def encode(self, column: pl.Series) -> np.ndarray:
        if len(column) <= _FEW_ROWS and column.dtype == pl.String:  # spares polars' fixed costs
            known = [self._codes_of_labels.get(cell) for cell in column.to_list()]
            if None not in known:
                return np.array(known)
        text = as_text(column).fill_null("")
        distinct = text.unique()
        codes = [self._codes.get(level, len(self.levels)) for level in as_levels(distinct)]
        return text.replace_strict(distinct, codes, return_dtype=pl.Int32).to_numpy()


class Cells(NamedTuple):
    """A table as the detector sees it. Among the numbers, NaN is a blank and infinity a stray."""

    numbers: np.ndarray  # (row, number)
    codes: np.ndarray  # (row, category)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows])


def count_levels(name: str, counted: pl.DataFrame, running: bool) -> Category:
    """From a column's values beside their counts."""
    values, counts = counted
    table = pl.DataFrame({"level": as_levels(values), "label": as_text(values), "count": counts})
    table = table.sort("count", "label", descending=[True, False])
    table = table.group_by("level", maintain_order=True).agg(pl.first("label"), pl.sum("count"))
    kept = table.sort("count", "level", descending=[True, False]).head(MAX_LEVELS)
    labels = [label if level else "blank" for level, label in kept.select("level", "label").rows()]
    rest = int(table["count"].sum()) - int(kept["count"].sum())
    return Category(
        name,
        "value",
        kept["level"].to_list(),
        labels,
        np.r_[kept["count"], rest].astype(np.int64),
        running,
    )
