"""Deciding what a column is."""

import re
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from outvote.features.table.numbers import Decimal, parse_numbers
from outvote.features.table.text import as_levels, tidy
from outvote.features.table.times import DateOrder, is_temporal, parse_times

Kind = Literal["number", "category", "time", "ignore"]
KINDS: tuple[Kind, ...] = get_args(Kind)

IDENTIFIER, RUNNING_NUMBER = "an identifier", "a running number"
_MOST = 0.7  # of the filled cells: the rest are strays, and do not change the column's kind
_FEW_ROWS = 20  # below this, all values differing means nothing
_KEY_NAME = re.compile(
    r"(^|[\W_])(id|uuid|guid|key|zip|zipcode|postcode|phone|sku)$", re.IGNORECASE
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
    values = parse_numbers(column, decimal)
    filled, numbers = (~np.isnan(values)).sum(), values[np.isfinite(values)]
    if not len(numbers) and typed:
        return Treatment("ignore", "empty")
    if typed or len(numbers) >= _MOST * filled:
        return _numeric(column, numbers, filled)
    first = column.drop_nulls().gather_every(1 + len(column) // 200)
    if first.str.contains(r"\d").any():
        times = parse_times(first, order)
        if np.isfinite(times).sum() >= _MOST * (~np.isnan(times)).sum() > 0:
            return Treatment("time", "dates or times")
    return _categorical(column)


def _numeric(column: pl.Series, numbers: np.ndarray, filled: int) -> Treatment:
    if (numbers == numbers.round()).all():
        if _KEY_NAME.search(column.name) or _CAMEL_KEY_NAME.search(column.name):
            return _categorical(column, "named like a key")
        steps = np.diff(np.sort(numbers))
        if len(numbers) >= _FEW_ROWS and (steps > 0).mean() > 0.99:
            counts_up = np.quantile(steps, 0.9) <= 2 and steps.max() <= len(steps)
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
    return Treatment(
        "category",
        why or ("constant so far" if count == 1 and len(levels) == len(column) else "categories"),
    )
