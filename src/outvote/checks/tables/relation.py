"""One table of a database, reduced to the columns that may be keys or amounts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.table.numbers import Decimal, examined, find_decimal, find_unit, parse_numbers
from outvote.table.text import as_levels, as_text

BLANK = np.iinfo(np.int64).min  # the code of an empty key
TEXT = 2**62  # a whole number is its own code, and the codes of texts lie from here up
_MOST_KEYS, _MOST_NUMBERS = 60, 24  # columns of one table
_MOSTLY = 0.9  # of a column's filled cells
_LONGEST_KEY = 64  # characters
_FRACTION_OR_DATE = r"^[-+]?[\d.,]*[.,]\d+$|^\d{1,4}[-/.]\d\d?[-/.](\d\d|\d{4})\b"
Key = tuple[str, ...]  # the names of its columns


class Distinct(NamedTuple):
    codes: np.ndarray  # ascending, without blanks
    counts: np.ndarray
    firsts: np.ndarray  # the first row with each

    def find(self, codes: np.ndarray) -> np.ndarray:
        """The first row with each of these codes, or -1."""
        if not len(self.codes):
            return np.full(len(codes), -1)
        places = self.codes.searchsorted(codes).clip(max=len(self.codes) - 1)
        return np.where(self.codes[places] == codes, self.firsts[places], -1)


class Relation:
    """It reads the table once, and keeps eight bytes for each cell that it needs.

    Attributes
    ----------
    keys : dict
        The `key_codes` of each `declared` key, and of each column that could be one.
    numbers : dict
        The values of each numeric column: NaN for a blank, and infinity for a word.
    """

    def __init__(
        self,
        name: str,
        parts: Iterator[pl.DataFrame],
        declared: Iterable[Key] = (),
        decimal: Decimal | None = None,
    ) -> None:
        first = next(parts)
        self.name, self.columns, self.length = name, first.columns, 0
        some = [examined(each) for each in first if not each.dtype.is_nested()]
        possible = [(each.name,) for each in some if _could_be_key(each)][:_MOST_KEYS]
        keys = {key: list[np.ndarray]() for key in [*possible, *declared]}
        decimal = decimal or find_decimal(some, ".")
        units = {each.name: find_unit(each) for each in some}
        numeric = [each.name for each in some if _is_numeric(each, decimal, units[each.name])]
        numbers = {name: list[np.ndarray]() for name in numeric[:_MOST_NUMBERS]}
        for part in chain([first], parts):
            self.length += len(part)
            for key, found in keys.items():
                found.append(key_codes([part[name] for name in key]))
            for name, found in numbers.items():
                found.append(parse_numbers(part[name], decimal, units[name]))
        self.keys = {key: np.concatenate(found) for key, found in keys.items()}
        self.numbers = {name: np.concatenate(found) for name, found in numbers.items()}
        self.distinct: Callable[[Key], Distinct] = cache(self._distinct)

    def uniqueness(self, key: Key) -> float:
        """Its distinct values, as a share of the rows."""
        return len(self.distinct(key).codes) / self.length

    def _distinct(self, key: Key) -> Distinct:
        codes, firsts, counts = np.unique(self.keys[key], return_index=True, return_counts=True)
        return Distinct(*(each[codes != BLANK] for each in (codes, counts, firsts)))


def key_codes(columns: Sequence[pl.Series]) -> np.ndarray:
    """A number for each row, which is equal for the spellings of one key: 7, 007 and 7.0.

    As in SQL, a key of several columns is blank if any of them is.
    """
    codes = pl.DataFrame({str(place): _codes(each) for place, each in enumerate(columns)})
    if codes.width == 1:
        return codes.to_series().fill_null(BLANK).to_numpy()
    is_blank = codes.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()
    return np.where(is_blank, BLANK, _of_hashes(codes.hash_rows()).to_numpy())


def _codes(column: pl.Series) -> pl.Series:
    is_plain = column.dtype.is_integer() or column.dtype == pl.String
    if is_plain and (whole := _small(column)).count() == column.count():
        return whole
    text = as_text(column)
    levels = as_levels(distinct := text.unique()).str.replace(r"^(-\d+)\.0+$", "$1")
    codes = _small(levels).fill_null(_of_hashes(levels.hash())).set(levels.is_null(), None)
    return text.replace_strict(distinct, codes, return_dtype=pl.Int64)


def _small(cells: pl.Series) -> pl.Series:
    """Whole numbers that are their own codes, and null for any other cell."""
    whole = cells.cast(pl.Int64, strict=False)
    return whole.set(~whole.is_between(-TEXT, TEXT, "none").fill_null(True), None)


def _of_hashes(hashes: pl.Series) -> pl.Series:
    return (hashes // 4).cast(pl.Int64) + TEXT


def _could_be_key(column: pl.Series) -> bool:
    """Whole numbers or short texts. Calendars have gaps by nature, so dates are left out."""
    if column.dtype.is_temporal() or column.dtype in (pl.Boolean, pl.Object):
        return False
    if column.dtype.is_integer():
        return True
    text = as_text(column).drop_nulls().str.replace(r"\.0$", "")
    is_unlike = text.str.contains(_FRACTION_OR_DATE) | (text.str.len_chars() > _LONGEST_KEY)
    return is_unlike.sum() <= (1 - _MOSTLY) * len(text)


def _is_numeric(column: pl.Series, decimal: Decimal, unit: str) -> bool:
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Duration)):
        return False
    values = parse_numbers(column, decimal, unit)
    return bool(np.isfinite(values).sum() > _MOSTLY * (~np.isnan(values)).sum())
