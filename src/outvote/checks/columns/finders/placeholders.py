"""A value that several rows hold for "not known": the year 1900, latitude 0, the postcode 00000."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from outvote.checks.columns.fault import Fault, Found, replacing
from outvote.checks.columns.parsed import Parsed
from outvote.stats.fillers import are_fillers
from outvote.stats.robust import fences
from outvote.table.times import DAY

KIND = "filler"
_NUMBERS = 0, -1, -9, 1900
# Where programs' calendars begin and end.
_DATES = "0001-01-01 1753-01-01 1800-01-01 1899-12-30 1899-12-31 1900-01-01 1901-01-01 1904-01-01"
_DATES += " 1969-12-31 1970-01-01 2099-12-31 2999-12-31 9999-01-01 9999-12-31"
_SECONDS = np.array(_DATES.split(), "datetime64[D]").astype(float) * DAY
_CODE = re.compile(r"[\W_]*(?:(?:0[\W_]*){5,}|(?:9[\W_]*){5,})")
_LEAST_VALUES = 10  # distinct ones, without which a column has no shape to stand apart from


def find(sample: Parsed) -> Iterator[Fault]:
    for name in [*sample.quantities, *sample.dates]:
        ascending = sample.ascending(name)
        usual = _SECONDS if name in sample.dates else [*_NUMBERS, *_nines(ascending)]
        for value in map(float, usual):
            first, stop = ascending.searchsorted(value), ascending.searchsorted(value, "right")
            if not 1 < stop - first < len(sample) / 2:
                continue
            rest, values = np.delete(ascending, slice(first, stop)), sample.values(name)
            if _stands_apart(value, int(stop - first), rest) and not (
                value == 0 and sample.is_explained(values == 0, ~np.isnan(values))
            ):
                variant = sample.number(name).spell(value, exact=True)
                yield Fault(KIND, (name,), partial(_holding, name, value), variant=variant)
    for name in sample.having(r"^[\s(+]*(0[0 .()-]{4,}|9[9 .()-]{4,})$", "code", "key"):
        counts = sample.counts(name)
        for code in filter(_CODE.fullmatch, counts):
            neighbour = re.sub(r"\d(?=\D*$)", lambda digit: str(int(digit[0]) ^ 1), code)
            if neighbour not in counts and 2 * counts[code] < len(sample):
                yield Fault(KIND, (name,), replacing(name, {code: None}), variant=code)


def _nines(ascending: np.ndarray) -> np.ndarray:
    """Prices often end in nines, so those count only as the least value or the greatest."""
    ends = np.unique(np.r_[ascending[:1], ascending[-1:]])
    return ends[are_fillers(ends)]


def _stands_apart(value: float, count: int, rest: np.ndarray) -> bool:
    """Whether so many rows at this value are no part of the distribution of the sorted `rest`."""
    if value <= -9 and (rest[:1] >= 0).all() and value not in _SECONDS:
        return True
    if len(rest) < count:
        return False
    quartiles = rest[len(rest) // 4], rest[3 * len(rest) // 4]
    low, high = fences(*quartiles, 1.5)
    if (low <= value <= high and not value < 0 <= rest[0]) or low == high:
        return False
    distinct, counts = np.unique(rest, return_counts=True)
    if len(distinct) < _LEAST_VALUES:
        return False
    distances = np.abs(distinct - value)
    if value > rest[-1] and value:  # a long tail has wide gaps of its own
        return bool(distances.min() > rest[-1] - rest[0])
    is_alone = distances.min() > max((high - low) / 4, 3 * np.median(np.diff(distinct)))
    is_spike = count > 3 * counts[np.argsort(distances)[:_LEAST_VALUES]].max()
    if value < 0 <= rest[0]:
        return bool(is_alone or is_spike or rest[len(rest) // 20] == 0)
    far_low, far_high = fences(*quartiles, 3)
    if value == 0 and far_low <= 0 <= far_high:  # none at all is a true amount, unless far out
        return bool(is_alone and 2 * distances.min() > abs(np.median(rest)))
    is_fine_grained = len(distinct) > len(rest) / 2 or value in _SECONDS[_SECONDS != 0]
    return bool(is_alone or (is_spike and is_fine_grained))


def _holding(name: str, value: float, table: Parsed) -> Found:
    return Found(np.flatnonzero(table.values(name) == value))
