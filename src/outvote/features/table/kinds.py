"""Deciding what a column is."""

import re
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from outvote.features.table.numbers import Decimal, find_unit, parse_numbers
from outvote.features.table.text import as_levels, tidy
from outvote.features.table.times import DateOrder, is_temporal, parse_times

Kind = Literal["number", "category", "time", "ignore"]
KINDS: tuple[Kind, ...] = get_args(Kind)

IDENTIFIER, RUNNING_NUMBER = "an identifier", "a running number"
DURATIONS, RUNNING_LABELS = "durations", "running labels, so new ones are expected"
_NEARLY_ALL = 0.99
_MOST = 0.7  # of the filled cells: the rest are strays, and do not change the column's kind
_FEW_ROWS = 20  # below this, all values differing means nothing
_KEY_NAME = re.compile(
    r"(^|[\W_])(id|uuid|guid|key|zip|zipcode|postcode|phone|sku)$", re.IGNORECASE
)
_TIME_NAME = re.compile(r"time|date|epoch|(^|_)(ts|at)$", re.IGNORECASE)
_MONTH = (
    r"^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|ober)?$"
)
_CAMEL_KEY_NAME = re.compile(r"[a-z](Id|ID|Key)$")


class Treatment(NamedTuple):
    kind: Kind
    why: str


def infer_kind(column: pl.Series, decimal: Decimal, order: DateOrder) -> Treatment:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        return Treatment("ignore", "nested or binary values")
    typed = column.dtype.is_numeric() or column.dtype == pl.Duration
    if not (typed or is_temporal(column)) and not tidy(column).count():
        return Treatment("ignore", "empty")
    if column.dtype in (pl.Boolean, pl.Categorical, pl.Enum):
        return _categorical(column)
    if is_temporal(column):
        return (
            Treatment("time", "dates or times") if column.count() else Treatment("ignore", "empty")
        )
    values = parse_numbers(column, decimal, find_unit(column))
    filled, numbers = (~np.isnan(values)).sum(), values[np.isfinite(values)]
    if not len(numbers) and typed:
        return Treatment("ignore", "empty")
    some = column.drop_nulls().gather_every(1 + len(column) // 200)
    clock = not typed and some.str.contains(":").any()
    if typed or len(numbers) >= _MOST * filled:
        if column.dtype == pl.Duration or (clock and _share_of_times(some, order) < _NEARLY_ALL):
            return Treatment("number", DURATIONS)
        if clock or (
            _may_count_time(column.name, numbers) and _share_of_times(some, order) >= _NEARLY_ALL
        ):
            return Treatment("time", "dates or times")
        return _numeric(column, numbers, filled)
    if some.str.contains(r"\d").any() and _share_of_times(some, order) >= _MOST:
        return Treatment("time", "dates or times")
    return _categorical(column)


def _share_of_times(cells: pl.Series, order: DateOrder) -> float:
    times = parse_times(cells, order)
    return float(np.isfinite(times).sum() / max((~np.isnan(times)).sum(), 1))


def _may_count_time(name: str, numbers: np.ndarray) -> bool:
    """Large amounts look like seconds since 1970, so those also need a name or an order."""
    middle = np.median(numbers)
    if 19e6 < middle < 21e6:
        return bool((numbers == numbers.round()).all() and len(numbers) >= 5)
    in_order = len(numbers) >= _FEW_ROWS and (np.diff(numbers) >= 0).all()
    return bool(
        middle > 6e8 and (_TIME_NAME.search(name) or (in_order and np.ptp(numbers) < middle / 10))
    )


def _numeric(column: pl.Series, numbers: np.ndarray, filled: int) -> Treatment:
    if (numbers == numbers.round()).all():
        if _KEY_NAME.search(column.name) or _CAMEL_KEY_NAME.search(column.name):
            return _categorical(column, "named like a key")
        steps = np.diff(np.sort(numbers))
        if len(numbers) >= _FEW_ROWS and (steps > 0).mean() > 0.99:
            dense = np.quantile(steps, 0.9) <= 2 and steps.max() <= len(steps)
            counts_up = dense and (len(steps) >= 200 or (np.diff(numbers) < 0).all())
            in_order = (np.diff(numbers) > 0).all() and steps.max() <= 20 * np.median(steps)
            if counts_up or in_order:
                return Treatment("ignore", RUNNING_NUMBER)
        if column.dtype == pl.String and column.str.contains(r"^\s*0\d{3}").mean() > 0.02:  # type: ignore[operator]
            return _categorical(column, "codes with leading zeros")
    strays = filled - len(numbers)
    if strays:
        return Treatment("number", f"numbers, but for {strays:,} of the cells examined")
    return Treatment("number", "constant so far" if numbers.min() == numbers.max() else "numbers")


def _categorical(column: pl.Series, why: str = "") -> Treatment:
    levels = as_levels(column).drop_nulls()
    count = levels.n_unique()
    wordy = (levels.str.count_matches(r"\s+") >= 3).sum() > len(levels) / 2
    if wordy and count > max(len(levels) / 2, _FEW_ROWS / 2):
        return Treatment("ignore", "free text")
    if count > 0.9 * len(levels) and len(levels) >= _FEW_ROWS:
        return Treatment("ignore", IDENTIFIER)
    if _is_running(levels, count):
        return Treatment("category", RUNNING_LABELS)
    constant = count == 1 and len(levels) == len(column)
    return Treatment("category", why or ("constant so far" if constant else "categories"))


def _is_running(levels: pl.Series, count: int) -> bool:
    """Names of months; or numbered labels of which each has its stretch of rows, like orders."""
    if len(levels) and levels.str.contains(_MONTH).all():
        return True
    numbered = (
        levels.str.contains(r"\d").all() and levels.str.replace_all(r"\d+", "").n_unique() == 1
    )
    return bool(count >= 3 and numbered and len(levels.rle()) <= 1.1 * count)
