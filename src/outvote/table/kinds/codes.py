"""Whole numbers that name something, rather than measure it.

That shows in how they repeat and in what they predict. The order of the rows plays no part, and the
column's name only settles what the values leave open.
"""

import re

import numpy as np
import polars as pl
from scipy.stats import rankdata

from outvote.table.column import Column, Reader
from outvote.table.kinds.category import CodeColumn
from outvote.table.kinds.unscored import FEW_ROWS, Identifier, RunningNumber
from outvote.table.numbers import find_unit

_SURE_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|fips)|(geo|object)id\d*)$|[a-z](Id|ID)$")
_LIKELY_NAME = re.compile(
    r"(key|code|zip|phone|sku|num|number|invoice|receipt|serial|[\W_](no|nr))$", re.IGNORECASE
)
_AREA_NAME = re.compile(r"(?i)^([a-z]+[\W_])?(district|ward|precinct|tract|zone|route|map)$")
_METER_NAME = re.compile(r"(meter|reading|mileage|kwh|km|total)s?$|^cumul", re.IGNORECASE)
_FEW_UNEVEN = 0.04  # of random skips, a fifth are four times off their median
_CHANCE_TIES = 6  # a quantity that should tie so often by chance is very unlikely never to
_LUMPY = 2.5  # times as many ties as neighbouring values' counts would give
_MANY_VALUES = 50
_COMPARED_COLUMNS = 30


def as_key(name: str, sample: Reader, values: np.ndarray) -> Column | None:
    """None for a quantity."""
    column, numbers = sample.columns[name], values[np.isfinite(values)]
    distinct, counts = np.unique(numbers, return_counts=True)
    is_named = bool(_LIKELY_NAME.search(name))
    if _SURE_NAME.search(name) or (is_named and _has_one_length(numbers)):
        why = "named like a key"
    elif len(numbers) >= FEW_ROWS and _avoids_ties(distinct, values, sample):
        return None if _is_meter(name, distinct) else RunningNumber(name, "a running number")
    elif column.dtype == pl.String and column.str.contains(r"^\s*0\d{3}").mean() > 0.02:  # type: ignore[operator]
        why = "codes with leading zeros"
    elif _has_lettered_codes(column, values):
        why = "codes, of which some have letters"
    elif _AREA_NAME.search(name) and len(distinct) < len(numbers) / 2:
        why = "named like a numbered area"
    elif not _is_lumpy(distinct, counts):
        return None
    elif is_named or not _measures(name, sample, values, distinct):
        why = "numbers that repeat like keys"
    else:
        return None
    return Identifier.recognise(name, sample) or CodeColumn.recognise(name, sample, why)


def _has_lettered_codes(column: pl.Series, values: np.ndarray) -> bool:
    """Whether more cells than slips would give are like `1121A0`, among numbers as long."""
    if column.dtype != pl.String or np.isinf(values).sum() <= max(len(values) / 10, FEW_ROWS):
        return False
    lengths, is_word = column.str.len_chars(), np.isinf(values)
    is_alike = (lengths == lengths.mode()[0]) & column.str.contains(r"^\d[\dA-Z]{3,}$")
    return bool(is_alike.filter(~np.isnan(values)).mean() > 0.95 and is_alike.filter(is_word).any())


def _has_one_length(numbers: np.ndarray) -> bool:
    """Of at least five digits, as postcodes and telephone numbers have."""
    low, high = np.floor(np.log10(np.quantile(numbers, [0.1, 0.9]).clip(1)))
    return bool(low == high >= 4)


def _avoids_ties(distinct: np.ndarray, values: np.ndarray, sample: Reader) -> bool:
    """Whether far fewer values repeat than chance would give. Rows entered twice do not count."""
    if len(distinct) < 2:
        return False
    known = np.flatnonzero(np.isfinite(values))
    by_chance, ties = (
        len(known) * np.log(2) / (2 * np.median(np.diff(distinct))),
        len(known) - len(distinct),
    )
    if by_chance >= _CHANCE_TIES and by_chance / 20 < ties <= len(known) / 20:
        order = known[np.argsort(values[known])]
        tied = np.flatnonzero(np.diff(values[order]) == 0)
        columns = [each for each in sample.columns.values() if each.dtype != pl.Object][
            :_COMPARED_COLUMNS
        ]
        agreeing = np.sum(
            [each[order[tied]].eq_missing(each[order[tied + 1]]) for each in columns], 0
        )
        ties -= int((agreeing >= max(0.7 * len(columns), 3)).sum())
    return bool(by_chance >= _CHANCE_TIES and ties <= by_chance / 20)


def _is_meter(name: str, distinct: np.ndarray) -> bool:
    """Running numbers go up by one stride, or skip at random. A meter rises steadily."""
    steps = np.diff(distinct)
    if 2 * np.unique(steps, return_counts=True)[1].max() > len(steps):
        return False
    middle, stride = np.median(steps), np.gcd.reduce(steps.clip(max=2**53).astype(np.int64))
    uneven = (steps <= middle / 4) | (steps >= 4 * middle)
    is_steady = middle >= 4 * stride and uneven.mean() < _FEW_UNEVEN
    return bool(is_steady or _METER_NAME.search(name))


def _is_lumpy(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Values repeat far more than their neighbours explain, and not for being round."""
    if len(distinct) < FEW_ROWS or distinct[0] < 0 or 2 * counts[counts > 1].sum() < counts.sum():
        return False
    reach = distinct.searchsorted(distinct + 5, "right"), distinct.searchsorted(distinct - 5)
    running = np.r_[0, counts.cumsum()]
    around = (running[reach[0]] - running[reach[1]] - counts) / 10
    repeats = np.repeat((counts - 1) / (around + 0.1), counts)
    endings = np.bincount((distinct % 10).astype(int), counts, 10) / counts.sum()
    return bool(np.median(repeats) > _LUMPY and endings[[0, 5, 9]].sum() < 0.55)


def _measures(name: str, sample: Reader, values: np.ndarray, distinct: np.ndarray) -> bool:
    """Whether its values are too few or too short to be codes, or rise and fall with another's."""
    if len(distinct) < _MANY_VALUES and np.median(distinct) < 1e6:
        return True
    others = [each for each in sample.columns.values() if each.name != name][:_COMPARED_COLUMNS]
    for column in others:
        if column.dtype.is_numeric() or column.dtype == pl.String:
            other = sample.numbers(column.name, find_unit(column))
            known = np.isfinite(values) & np.isfinite(other)
            if 2 * known.sum() > len(known) and np.ptp(other[known]) and np.ptp(values[known]):
                ranks = rankdata([values[known], other[known]], axis=1)
                is_copy = (
                    len(np.unique(other[known])) <= 1.2 * len(distinct)
                    and np.median(distinct) >= 1e4
                )
                if abs(np.corrcoef(ranks)[0, 1]) > 0.5 and not is_copy:
                    return True
    return False
