"""Columns of labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from outvote.core.validation import check_array
from outvote.table.column import Column, CountValues, Feature, Reader, Role, quoted
from outvote.table.kinds.written import Written
from outvote.table.text import as_levels, as_text

MAX_LEVELS = 100_000  # rarer levels are treated as unseen
_FEW_CELLS = 16
_MONTH = (
    r"^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|ober)?$"
)


@dataclass(frozen=True, eq=False)
class Category(Feature):
    """A code for each row: the place of its level, or one past the last for an unseen level."""

    levels: list[str | None]  # None is the blank
    labels: list[str]  # as the user spells them
    counts: np.ndarray  # over the whole input; the last is of levels too rare to keep
    running: bool = False  # new levels keep coming, as with batches or months

    noun: ClassVar[str] = "value"

    def __post_init__(self) -> None:
        check_array("counts", self.counts, np.int64, len(self.levels) + 1)

    @classmethod
    def count(cls, name: str, counted: pl.DataFrame, running: bool) -> Self:
        """From a column's values beside their counts."""
        values, counts = counted
        table = pl.DataFrame({"level": as_levels(values), "label": as_text(values), "n": counts})
        table = table.sort("n", "label", descending=[True, False])
        table = table.group_by("level", maintain_order=True).agg(pl.first("label"), pl.sum("n"))
        kept = table.sort("n", "level", descending=[True, False]).head(MAX_LEVELS)
        labels = [label if level else "blank" for level, label, _ in kept.rows()]
        rest = int(table["n"].sum()) - int(kept["n"].sum())
        counts = np.r_[kept["n"], rest].astype(np.int64)
        return cls(name, kept["level"].to_list(), labels, counts, running)

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        """A saved model's levels may have their accents apart. The commonest spelling wins."""
        levels = pl.Series(self.levels, dtype=pl.String).str.normalize("NFC")
        return {level: code for code, level in reversed([*enumerate(levels)])}

    @cached_property
    def _codes_of_labels(self) -> dict[str | None, int]:
        pairs = enumerate(zip(self.levels, self.labels, strict=True))
        return {level and label: code for code, (level, label) in pairs}

    def read(self, reader: Reader) -> np.ndarray:
        column = reader.columns[self.column]
        if len(column) <= _FEW_CELLS and column.dtype == pl.String:  # spares polars' fixed costs
            known = [self._codes_of_labels.get(cell) for cell in column.to_list()]
            if None not in known:
                return np.array(known)
        text = as_text(column).fill_null("")
        distinct = text.unique()
        codes = np.array([self._codes_of_labels.get(cell, -1) for cell in distinct.to_list()], int)
        if len(others := np.flatnonzero(codes < 0)):
            levels = as_levels(distinct[others]).to_list()
            codes[others] = [self._codes.get(level, len(self.levels)) for level in levels]
        return text.replace_strict(distinct, codes, return_dtype=pl.Int32).to_numpy()

    def spell(self, value: float, exact: bool = False) -> str:
        return quoted(self.labels[int(value)])

    def phrase(self, value: float, cell: Any) -> str:
        blank = value < len(self.levels) and self.levels[int(value)] is None
        return f"{self.column} is {'blank' if blank or cell is None else quoted(cell)}"

    def replacement(self, value: float) -> str | None:
        return self.levels[int(value)] and self.labels[int(value)]


@dataclass(frozen=True, eq=False)
class CategoryColumn(Column):
    kind = "category"
    usual_why = "categories"

    @property
    def role(self) -> Role:
        return "label"

    @classmethod
    def recognise(cls, name: str, sample: Reader, why: str = "") -> Column:
        levels = sample.levels(name)
        if _is_running(levels.drop_nulls()):
            return cls(name, "running labels, so new ones are expected")
        return cls(name, why or ("constant so far" if levels.n_unique() == 1 else cls.usual_why))

    @classmethod
    def features(
        cls, columns: Sequence[Self], sample: Reader, count_values: CountValues
    ) -> Sequence[Feature]:
        names = [each.name for each in columns]
        categories = [
            Category.count(name, own, _is_running(sample.levels(name).drop_nulls()))
            for name, own in zip(names, count_values(names), strict=True)
        ]
        return [*categories, *map(Written, names)]


@dataclass(frozen=True, eq=False)
class CodeColumn(CategoryColumn):
    """Labels that are written in digits, such as postcodes."""

    @property
    def role(self) -> Role:
        return "code"


def _is_running(levels: pl.Series) -> bool:
    """Names of months; or numbered labels of which each has its stretch of rows, like orders."""
    distinct = levels.unique()
    if len(distinct) and distinct.str.contains(_MONTH).all():
        return True
    if len(distinct) < 3 or len(levels.rle()) > 1.1 * len(distinct):
        return False
    return (
        distinct.str.contains(r"\d").all() and distinct.str.replace_all(r"\d+", "").n_unique() == 1
    )
