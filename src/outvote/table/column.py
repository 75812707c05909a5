"""What every kind of column has, and the features that it is scored by."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from outvote.core.record import Record
from outvote.table.numbers import STRAY, parse_numbers
from outvote.table.spelling import Spelling
from outvote.table.text import as_levels
from outvote.table.times import parse_times

Kind = Literal["number", "category", "time", "ignore", "id"]
Role = Literal["quantity", "time", "label", "code", "key", "prose", "none"]
CountValues = Callable[[list[str]], list[pl.DataFrame]]  # each value beside its count, in all rows
_LONGEST_TEXT = 60


class Reader:
    """Columns by name, each parsed at most once."""

    def __init__(self, columns: Mapping[str, pl.Series], spelling: Spelling) -> None:
        self.columns, self.spelling = columns, spelling
        self._parsed: dict[tuple[str, str | None], np.ndarray] = {}
        self._levels: dict[str, pl.Series] = {}
        self._tested: dict[tuple[Any, str], bool] = {}

    def recall(self, test: Callable[[str, "Reader"], bool], name: str) -> bool:
        """A test of one column, which is run only once."""
        if (test, name) not in self._tested:
            self._tested[test, name] = test(name, self)
        return self._tested[test, name]

    def levels(self, name: str) -> pl.Series:
        if name not in self._levels:
            self._levels[name] = as_levels(self.columns[name])
        return self._levels[name]

    def numbers(self, name: str, unit: str) -> np.ndarray:
        if (name, unit) not in self._parsed:
            decimal = self.spelling.decimal or "."
            self._parsed[name, unit] = parse_numbers(self.columns[name], decimal, unit)
        return self._parsed[name, unit]

    def readings(self, name: str, unit: str) -> np.ndarray:
        """As `numbers`, but a limit such as `<0.5` or `90+` is that number."""
        values, column = self.numbers(name, unit), self.columns[name]
        if column.dtype == pl.String and len(strays := np.flatnonzero(values == STRAY)):
            text = column.gather(strays).str.replace(r"^(.*\d)\s*\+\s*$", ">$1")
            bare = text.str.extract(r"^\s*[<>\u2264\u2265]=?\s*(.*\d.*)$")
            limits = parse_numbers(bare, self.spelling.decimal or ".", unit)
            values = values.copy()
            values[strays] = np.where(np.isnan(limits), STRAY, limits)
        return values

    def times(self, name: str) -> np.ndarray:
        if (name, None) not in self._parsed:
            order = self.spelling.date_order or "dmy"
            self._parsed[name, None] = parse_times(self.columns[name], order)
        return self._parsed[name, None]


@dataclass(frozen=True, eq=False)
class Feature(Record, ABC):
    """A number or a code for each row, taken from one column."""

    column: str

    @abstractmethod
    def read(self, reader: Reader) -> np.ndarray: ...

    @abstractmethod
    def spell(self, value: float, exact: bool = False) -> str:
        """A value as a sentence shows it. An estimate, unlike an `exact` one, is rounded."""

    @abstractmethod
    def phrase(self, value: float, cell: Any) -> str:
        """Such as `fee is 4.10`. `cell` is what the user wrote."""

    def replacement(self, value: float) -> str | None:
        """What the cell would hold if the feature had this value, where that can be told."""
        return None


@dataclass(frozen=True, eq=False)
class Column(Record, ABC):
    """What one column was taken for, and why. A subclass is registered in `table/kinds`."""

    name: str
    why: str

    kind: ClassVar[Kind]
    names_rows: ClassVar[bool] = False
    usual_why: ClassVar[str] = ""  # the one that goes without saying

    @classmethod
    @abstractmethod
    def recognise(cls, name: str, sample: Reader) -> "Column | None":
        """The column, if it is of this kind. Earlier kinds have already passed on it."""

    @classmethod
    def features(
        cls, columns: Sequence[Self], sample: Reader, count_values: CountValues
    ) -> Sequence[Feature]:
        """Of all of a table's columns of this kind."""
        return []

    @property
    def role(self) -> Role:
        """What its cells are for. A code is a label in digits, and a key names its one row."""
        return "none"

    @property
    def remark(self) -> str:
        return "" if self.why == self.usual_why else self.why


def quoted(cell: Any) -> str:
    """A cell on one short line."""
    text = str(cell).lower() if isinstance(cell, bool) else " ".join(str(cell).split())
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."
