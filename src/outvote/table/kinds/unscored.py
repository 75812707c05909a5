"""Columns that the ensemble of rows never sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from outvote.table.column import Column, CountValues, Feature, Reader, Role
from outvote.table.kinds.written import Written
from outvote.table.text import tidy

FEW_ROWS = 20  # below this, all values differing means nothing


@dataclass(frozen=True, eq=False)
class Unscored(Column):
    kind = "ignore"

    @classmethod
    def recognise(cls, name: str, sample: Reader) -> Column | None:
        column = sample.columns[name]
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            return cls(name, "nested or binary values")
        if column.dtype.is_float():
            return None if column.is_finite().any() else cls(name, "empty")
        typed = column.dtype.is_numeric() or column.dtype.is_temporal()
        return None if (column if typed else tidy(column)).count() else cls(name, "empty")


@dataclass(frozen=True, eq=False)
class FreeText(Unscored):
    """Only its form is checked."""

    @property
    def role(self) -> Role:
        return "key" if self.names_rows else "prose"

    @classmethod
    def features(
        cls, columns: Sequence[Self], sample: Reader, count_values: CountValues
    ) -> Sequence[Feature]:
        return [Written(each.name) for each in columns]

    @property
    def remark(self) -> str:
        return f"{self.why}, checked for its form"


@dataclass(frozen=True, eq=False)
class Identifier(FreeText):
    """Nearly every row has a value of its own."""

    names_rows = True

    @classmethod
    def recognise(cls, name: str, sample: Reader) -> Column | None:
        levels = sample.levels(name).drop_nulls()
        count = levels.n_unique()
        wordy = (levels.str.count_matches(r"\s+") >= 3).sum() > len(levels) / 2
        if wordy and count > max(len(levels) / 2, FEW_ROWS / 2):
            return FreeText(name, "free text")
        distinct = count > 0.9 * len(levels) and len(levels) >= FEW_ROWS
        return cls(name, "an identifier") if distinct else None


@dataclass(frozen=True, eq=False)
class RunningNumber(FreeText):
    names_rows = True


@dataclass(frozen=True, eq=False)
class GivenId(Unscored):
    """The user says that it names the rows. It is checked for repeats, and nothing is learnt."""

    names_rows = True
