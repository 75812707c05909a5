"""Columns of amounts, counts and durations."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from outvote.table.column import Column, CountValues, Feature, Reader, quoted
from outvote.table.kinds.category import CategoryColumn
from outvote.table.kinds.unscored import FEW_ROWS, Identifier
from outvote.table.numbers import STRAY, find_unit
from outvote.table.times import DAY

MOST = 0.7  # of the filled cells: the rest are strays, and do not change the column's kind
_DURATION_UNITS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|zip|zipcode|postcode|phone|sku))$|[a-z](Id|ID|Key)$"
)


@dataclass(frozen=True, eq=False)
class Number(Feature):
    """NaN is a blank, and `STRAY` a word."""

    unit: str = ""  # the word that follows the values, such as kg
    decimals: int = -1  # that they are written with; -1 for more than six

    noun: ClassVar[str] = "number"

    def read(self, reader: Reader) -> np.ndarray:
        return reader.numbers(self.column, self.unit)

    def spell(self, value: float, exact: bool = False) -> str:
        return f"{spell_number(float(value), self.decimals, exact)} {self.unit}".rstrip()

    def phrase(self, value: float, cell: Any) -> str:
        if np.isnan(value):
            return f"{self.column} is blank"
        text = quoted(cell or "inf") if value == STRAY else self.spell(value, exact=True)
        return f"{self.column} is {text}"

    def replacement(self, value: float) -> str | None:
        if self.decimals >= 0:
            return f"{value:z.{self.decimals}f}"
        return np.format_float_positional(value, 6, fractional=False, trim="-")


@dataclass(frozen=True, eq=False)
class Duration(Number):
    """In seconds."""

    def spell(self, value: float, exact: bool = False) -> str:
        unit = next((u for u, size in _DURATION_UNITS.items() if abs(value) >= 2 * size), "seconds")
        return f"{spell_number(float(value) / _DURATION_UNITS[unit], 1, exact=False)} {unit}"

    def replacement(self, value: float) -> str | None:
        minutes, seconds = divmod(round(abs(value)), 60)
        return f"{'-' * int(value < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


@dataclass(frozen=True, eq=False)
class NumberColumn(Column):
    kind = "number"
    usual_why = "numbers"

    @classmethod
    def recognise(cls, name: str, sample: Reader) -> Column | None:
        column = sample.columns[name]
        if column.dtype in (pl.Boolean, pl.Categorical, pl.Enum):
            return None
        values = sample.numbers(name, find_unit(column))
        filled, numbers = (~np.isnan(values)).sum(), values[np.isfinite(values)]
        if not column.dtype.is_numeric() and len(numbers) < MOST * filled:
            return None
        if _holds_durations(column):
            return cls(name, "durations")
        if (numbers == numbers.round()).all() and (key := _as_key(name, sample, numbers)):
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
            return kind(name, unit, count_decimals(sample.numbers(name, unit)))

        return [feature(each.name) for each in columns]


def some_cells(column: pl.Series) -> pl.Series:
    return column.drop_nulls().gather_every(1 + len(column) // 200)


def has_clock(column: pl.Series) -> bool:
    return column.dtype == pl.String and some_cells(column).str.contains(":").any()


def _holds_durations(column: pl.Series) -> bool:
    return column.dtype == pl.Duration or has_clock(column)


def _as_key(name: str, sample: Reader, numbers: np.ndarray) -> Column | None:
    """Whole numbers that name something."""
    column, steps = sample.columns[name], np.diff(np.sort(numbers))
    if _KEY_NAME.search(name):
        why = "named like a key"
    elif len(numbers) >= FEW_ROWS and (steps > 0).mean() > 0.99 and _runs(numbers, steps):
        return Identifier(name, "a running number")
    elif column.dtype == pl.String and column.str.contains(r"^\s*0\d{3}").mean() > 0.02:  # type: ignore[operator]
        why = "codes with leading zeros"
    else:
        return None
    return Identifier.recognise(name, sample) or CategoryColumn.recognise(name, sample, why)


def _runs(numbers: np.ndarray, steps: np.ndarray) -> bool:
    dense = np.quantile(steps, 0.9) <= 2 and steps.max() <= len(steps)
    counts_up = dense and (len(steps) >= 200 or (np.diff(numbers) < 0).all())
    in_order = (np.diff(numbers) > 0).all() and steps.max() <= 20 * np.median(steps)
    return bool(counts_up or in_order)


def count_decimals(values: np.ndarray) -> int:
    """How many decimals nearly all of the values are written with, or -1 for more than six."""
    values = np.sort(values[np.isfinite(values)])
    values = values[:: 1 + len(values) // 200].clip(-1e9, 1e9)
    scaled = values * 10.0 ** np.arange(7)[:, None]
    whole = np.abs(scaled - scaled.round()) <= 2e-7 * np.abs(scaled).clip(max=1e5)
    fits = whole.sum(axis=1) > 0.95 * len(values)
    return int(fits.argmax()) if fits.any() else -1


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
    return f"{value:{'z,' if magnitude > 3 else 'z'}.{decimals}f}"
