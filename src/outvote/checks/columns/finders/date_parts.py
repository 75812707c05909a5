"""A year, month, day or weekday that disagrees with the date in its row."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from outvote.checks.columns.fault import Fault, Found
from outvote.checks.columns.parsed import MOST_PAIRED, Parsed
from outvote.table.times import DAY

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_NUMBERS = {
    spelling: str(place)
    for names in (_MONTHS, _WEEKDAYS, "q1 q2 q3 q4")
    for place, name in enumerate(names.split(), 1)
    for spelling in (name, name[:3])
}
_PARTS = "year", "quarter", "month", "day", "weekday"
_MOST_DATES, _EXAMINED = 6, 200
_KEPT = 0.95  # of the rows
_LAG = 15 * DAY  # the month of an event that came a little before or after the date may differ


def find(sample: Parsed) -> Iterator[Fault]:
    if not sample.dates:
        return
    some = np.arange(0, len(sample), 1 + len(sample) // _EXAMINED)
    names = [name for name in sample.roles if _may_be_a_part(sample, name)][:MOST_PAIRED]
    cells = {name: _as_numbers(sample.text(name)[some]) for name in names}
    agreeing = {}
    for date in [*sample.dates][: _MOST_DATES if cells else 0]:
        for part in _PARTS:
            parts = _part(sample.values(date)[some], part)
            for name, values in cells.items():
                known = ~np.isnan(values + parts)
                if len(np.unique(parts[known])) > 2 and known.sum() >= _EXAMINED // 10:
                    agreeing[name, date, part] = np.mean(values[known] == parts[known])
    for name in cells:
        rivals = {key: share for key, share in agreeing.items() if key[0] == name}
        if rivals and rivals[best := max(rivals, key=rivals.__getitem__)] >= _KEPT:
            _, date, part = best
            if not _is_lagging(sample, *best):
                locate = partial(_disagreeing, *best)
                yield Fault("calendar", (name, date), locate, "row", facts={"part": part})


def _may_be_a_part(sample: Parsed, name: str) -> bool:
    if name in sample.quantities:
        low, high = sample.quartiles(name)
        return sample.number(name).decimals == 0 and (1 <= low <= high <= 31 or 1900 < low < 2100)
    if sample.roles[name] == "label":
        return _NUMBERS.keys() >= {each.lower() for each in [*sample.counts(name)][:3]}
    return sample.roles[name] == "time" and name not in sample.dates


def _as_numbers(cells: pl.Series) -> np.ndarray:
    digits = cells.str.to_lowercase().replace(_NUMBERS)
    return digits.cast(pl.Float64, strict=False).to_numpy()


def _part(seconds: np.ndarray, part: str) -> np.ndarray:
    days = pl.Series(seconds // DAY).fill_nan(None).cast(pl.Int32, strict=False).cast(pl.Date)
    return getattr(days.dt, part)().cast(pl.Float64).to_numpy()


def _disagreeing(name: str, date: str, part: str, table: Parsed) -> Found:
    values, parts = _as_numbers(table.text(name)), _part(table.values(date), part)
    rows = np.flatnonzero(np.abs(values - parts) > 0)
    agree = np.flatnonzero(values == parts)
    firsts = agree[np.unique(parts[agree], return_index=True)[1]]
    written = dict(zip(parts[firsts], table.text(name)[firsts], strict=True))
    return Found(rows, [written.get(each, f"{each:.0f}") for each in parts[rows]])


def _is_lagging(sample: Parsed, name: str, date: str, part: str) -> bool:
    """Whether most of the rows that disagree would agree with a date close by."""
    rows = _disagreeing(name, date, part, sample).rows
    if len(rows) < 2 or part in ("day", "weekday"):
        return False
    values, times = _as_numbers(sample.text(name)[rows]), sample.values(date)[rows]
    return bool(np.any([_part(times + by, part) == values for by in (-_LAG, _LAG)], 0).mean() > 0.5)
