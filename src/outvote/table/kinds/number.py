"""Columns of amounts, counts and durations."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from outvote.kernels.jit import kernel, read_only
from outvote.table.column import Column, CountValues, Feature, Reader, Role, quoted
from outvote.table.kinds.category import CategoryColumn
from outvote.table.kinds.codes import as_key
from outvote.table.numbers import SCALED, STRAY, find_unit
from outvote.table.text import tidy
from outvote.table.times import DAY

MOST = 0.7  # of the filled cells: the rest are strays, and do not change the column's kind
_DURATION_UNITS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
_MOST_BANDS = 30
_LIMIT = re.compile(r"^[<>\u2264\u2265]|\+$")
_AMOUNT_NAME = re.compile(
    r"amount|price|total|payment|revenue|salary|balance|betrag|preis|summe\b|montant|importe|precio"
    r"|\b(amt|cost|fee|fare|charge|paid|sale|spend|prix|usd|eur|gbp)s?\b|[$\u00a3\u20ac]",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Number(Feature):
    """NaN is a blank, and `STRAY` a word."""

    unit: str = ""  # the word that follows the values, such as kg
    decimals: int = -1  # that they are written with; -1 for more than six
    # What many rows hold in place of a number, and is read as a blank. With None, no word is,
    # and a detection limit is a word too.
    words: list[str] | None = None

    noun: ClassVar[str] = "number"

    def read(self, reader: Reader) -> np.ndarray:
        if self.words is None:
            return reader.numbers(self.column, self.unit)
        return self._without_words(reader.readings(self.column, self.unit), reader)

    def _without_words(self, values: np.ndarray, reader: Reader) -> np.ndarray:
        if not self.words or not len(strays := np.flatnonzero(values == STRAY)):
            return values
        values = values.copy()
        values[strays[tidy(reader.columns[self.column].gather(strays)).is_in(self.words)]] = np.nan
        return values

    @cached_property
    def is_amount(self) -> bool:
        """Whether its values can be added up. Only the name can tell."""
        words = re.sub(r"[_\d]|(?<=[a-z])(?=[A-Z])", " ", self.column)
        return type(self) is Number and bool(_AMOUNT_NAME.search(words))

    def resolution(self, values: np.ndarray) -> float:
        """The last decimal that these finite values are written with, or a 32-bit float holds."""
        if self.decimals >= 0:
            return 10.0**-self.decimals
        return float(8 * np.finfo(np.float32).eps * np.median(np.abs(values)))

    def spell(self, value: float, exact: bool = False) -> str:
        unit = "" if self.unit == SCALED else self.unit
        return f"{spell_number(float(value), self.decimals, exact)} {unit}".rstrip()

    def beside(self, estimate: float, value: float) -> str:
        """The estimate as `spell` gives it, or with the digits that tell it from the value."""
        if (spelt := self.spell(estimate)) not in (self.spell(value), self.spell(value, True)):
            return spelt
        if type(self) is not Number or estimate == value:
            return self.spell(estimate, exact=True)
        decimals = max(1 - math.floor(math.log10(abs(estimate - value))), 0)
        return replace(self, decimals=decimals).spell(round(estimate, decimals), exact=True)

    def phrase(self, value: float, cell: Any) -> str:
        written = quoted(cell) if isinstance(cell, str) else ""
        if math.isnan(value):
            is_word = written.lower() in (self.words or ())
            return f"{self.column} is {written if is_word else 'blank'}"
        if value == STRAY or _LIMIT.search(written) or (written and self.unit == SCALED):
            return f"{self.column} is {written or ('inf' if cell is None else quoted(cell))}"
        return f"{self.column} is {self.spell(value, exact=True)}"

    def replacement(self, value: float) -> str | None:
        if self.decimals >= 0:
            return f"{value:z.{self.decimals}f}"
        return np.format_float_positional(value, 6, fractional=False, trim="-")


@dataclass(frozen=True, eq=False)
class Duration(Number):
    """In seconds."""

    def spell(self, value: float, exact: bool = False) -> str:
        unit = next((u for u, size in _DURATION_UNITS.items() if abs(value) >= 2 * size), "seconds")
        count = spell_number(float(value) / _DURATION_UNITS[unit], 1, exact=False)
        return f"{count.removesuffix('.0')} {unit}"

    def replacement(self, value: float) -> str | None:
        minutes, seconds = divmod(round(abs(value)), 60)
        return f"{'-' * int(value < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


@dataclass(frozen=True, eq=False)
class NumberColumn(Column):
    kind = "number"
    usual_why = "numbers"

    @property
    def role(self) -> Role:
        return "quantity"

    @classmethod
    def recognise(cls, name: str, sample: Reader) -> Column | None:
        column = sample.columns[name]
        if column.dtype in (pl.Boolean, pl.Categorical, pl.Enum):
            return None
        values = sample.readings(name, find_unit(column))
        filled, numbers = (~np.isnan(values)).sum(), values[np.isfinite(values)]
        if not column.dtype.is_numeric() and len(numbers) < MOST * filled:
            return None
        if len(numbers) < filled and _holds_bands(column, values):
            return CategoryColumn.recognise(name, sample, "numbers and bands of them")
        if _holds_durations(column):
            return cls(name, "durations")
        if (numbers == numbers.round()).all() and (key := as_key(name, sample, values)):
            return key
        if strays := filled - len(numbers):
            return cls(name, f"numbers, but for {strays:,} of the cells examined")
        return cls(name, "constant so far" if numbers.min() == numbers.max() else cls.usual_why)

    @classmethod
    def features(
        cls, columns: Sequence[Self], sample: Reader, count_values: CountValues
    ) -> Sequence[Feature]:
        def feature(name: str) -> Number:
            unit = find_unit(column := sample.columns[name])
            kind = Duration if _holds_durations(column) else Number
            values = sample.readings(name, unit)
            return kind(name, unit, count_decimals(values), common_words(column, values))

        return [feature(each.name) for each in columns]


def some_cells(column: pl.Series) -> pl.Series:
    filled = column.drop_nulls() if column.null_count() else column
    return (
        filled if len(column) < 200 else filled[np.arange(0, len(filled), 1 + len(column) // 200)]
    )


def has_clock(column: pl.Series) -> bool:
    return column.dtype == pl.String and some_cells(column).str.contains(":").any()


def _holds_durations(column: pl.Series) -> bool:
    return column.dtype == pl.Duration or has_clock(column)


def _holds_bands(column: pl.Series, values: np.ndarray) -> bool:
    """Few values, of which some that many rows share are like `2-10` or `4 or less`."""
    if column.dtype != pl.String or column.n_unique() > _MOST_BANDS:
        return False
    words, counts = tidy(column.filter(values == STRAY)).rename("word").value_counts()
    return bool((words.str.contains(r"\d") & (counts > max(len(column) ** 0.5 / 2, 5))).any())


def common_words(column: pl.Series, values: np.ndarray) -> list[str]:
    """Those without a digit, that so many rows have that they must be meant."""
    if column.dtype != pl.String:
        return []
    words = tidy(column.filter(values == STRAY))
    words, counts = words.filter(~words.str.contains(r"\d")).rename("word").value_counts()
    return words.filter(counts > max(len(column) ** 0.5, 5)).sort().to_list()


def count_decimals(values: np.ndarray) -> int:
    """How many decimals nearly all of the values are written with, or -1 for more than six."""
    values = read_only(values)
    return _count_decimals(values, 0.05 * np.count_nonzero(np.isfinite(values)))


@kernel
def _count_decimals(values: np.ndarray, too_many: float) -> int:
    for decimals in range(7):
        finer, factor = 0, 10.0**decimals
        for value in values:
            scaled = abs(value) * factor
            finer += abs(value) < 1e9 and abs(scaled - np.rint(scaled)) > 2e-7 * min(scaled, 1e5)
            if finer >= too_many:
                break
        if finer < too_many:
            return decimals
    return -1


def spell_number(value: float, decimals: int, exact: bool) -> str:
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    if not -5 < magnitude < 15:
        return f"{value:.3g}"
    if decimals < 0 or (exact and not math.isclose(round(value, decimals), value, rel_tol=1e-6)):
        digits = max(0, (3 if exact else 2) - magnitude)
        decimals = next(
            (n for n in range(digits) if round(value, n) == round(value, digits)), digits
        )
    elif not exact:
        decimals = min(decimals, max(2, 2 - magnitude)) if magnitude < 6 else 0
    return f"{value:{'z,' if magnitude > 3 else 'z'}.{decimals}f}"
