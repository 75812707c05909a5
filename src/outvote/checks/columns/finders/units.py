"""Numbers in another unit or currency than the rest of their column, written so or not."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from outvote.checks.columns.fault import Fault, Found
from outvote.checks.columns.parsed import Parsed
from outvote.table.kinds.number import some_cells

_SIGNS = {
    "usd": "$",
    "us$": "$",
    "gbp": "\u00a3",
    "eur": "\u20ac",
    "jpy": "\u00a5",
    "inr": "\u20b9",
}
_CURRENCY = r"\p{Sc}|^(aud|brl|cad|chf|cny|czk|dkk|hkd|huf|mxn|nok|nzd|pln|sek|sgd|zar)$"
# Each dimension's units, with other spellings of a unit after a slash.
_DIMENSIONS = (
    "mg g/gram/grams kg/kgs/kilo/kilos t/tonnes oz lb/lbs/pounds st",
    'mm cm m/metres/meters km in/inch/inches/" ft/feet yd mi/miles',
    "ml cl l/litres/liters gal",
    "ms s/sec/secs/seconds min/mins/minutes h/hr/hrs/hours d/day/days week/weeks month/months",
    "b kb mb gb tb",
    "\u00b0c/c \u00b0f/f",
    "w kw mw hp",
    "wh kwh mwh",
    "sqm/m\u00b2 sqft ha acres",
    "kph mph",
)
_UNITS = {
    spelling: (dimension, unit.split("/")[0])
    for dimension, units in enumerate(_DIMENSIONS)
    for unit in units.split()
    for spelling in unit.split("/")
}
_MEASURE = r"^[-+(]?\s*(\p{Sc}|(?i:us\$|[a-z]{3}\b))?\s*-?\d[\d\s.,']*([^\d\s.,()+-]{1,8})?\.?\)?$"
_MARKED = r"\p{Sc}|^\s*[A-Za-z]{3} -?[0-9]|^\s*-?[0-9][0-9.,]* ?[^0-9.,: -]{1,8}\.?\s*$"
_FEW_SIZES = 20  # distinct labels, such as `500 ml` and `1 l`, are names and not measurements
_FACTORS = 1e2, 1e3, 1e6
_CLOSE = 0.15  # in powers of ten
_LEAST_ROWS, _LEAST_VALUES = 24, 4  # in all, and distinct in each unit


def find(sample: Parsed) -> Iterator[Fault]:
    for name in sample.having(_MARKED, "quantity", "label", "key"):
        some = some_cells(sample.text(name))
        if 2 * some.str.contains(_MEASURE).sum() > len(some):
            yield from _written_units(sample, name)
    for name in sample.quantities:
        yield from _other_scale(sample, name)


def _units_of(text: pl.Series) -> pl.Series:
    """The sign or word beside each cell's number, in one spelling."""
    before, after = text.str.to_lowercase().str.extract_groups(_MEASURE).struct.unnest()
    spellings = _SIGNS | {spelling: unit for spelling, (_, unit) in _UNITS.items()}
    return before.fill_null(after).replace(spellings).rename("unit")


def _written_units(sample: Parsed, name: str) -> Iterator[Fault]:
    text = sample.text(name)
    if name not in sample.quantities and text.n_unique() <= _FEW_SIZES:
        return
    counted = _units_of(text).drop_nulls().value_counts().sort("count", "unit", descending=True)
    units = counted["unit"]
    if len(currencies := units.filter(units.str.contains(_CURRENCY))):
        in_header = _units_of(pl.Series([f"1{each}" for each in re.findall(r"[^\W_]+|\S", name)]))
        named = in_header.filter(in_header.str.contains(_CURRENCY))
        is_stated = 2 * counted["count"].sum() > text.count() or not len(named)
        usual, alike = (currencies if is_stated else named)[0], currencies.to_list()
    elif len(units) and (usual := units[0]) in _UNITS:
        alike = [each for each in units if _UNITS.get(each, [None])[0] == _UNITS[usual][0]]
    else:
        return
    for other in (each for each in alike if each != usual):
        locate, facts = partial(_written_in, name, other), {"usual": usual, "other": other}
        yield Fault("unit", (name,), locate, variant=other, facts=facts)


def _written_in(name: str, unit: str, table: Parsed) -> Found:
    return Found((_units_of(table.text(name)) == unit).arg_true().to_numpy().astype(int))


def _other_scale(sample: Parsed, name: str) -> Iterator[Fault]:
    """Two clusters that are far apart, and that one power of ten would lay over each other."""
    ascending = sample.ascending(name)
    positive = ascending[ascending.searchsorted(0, "right") :]
    if len(positive) < max(_LEAST_ROWS, len(ascending) / 2) or positive[-1] < 50 * positive[0]:
        return
    if np.quantile(ascending, 0.25) < 0:  # what swings around zero is often near it
        return
    logs, least = np.log10(positive), max(_LEAST_VALUES, len(positive) // 50)
    gaps = np.diff(logs)[least - 1 : len(logs) - least]
    low, high = np.split(logs, [least + int(gaps.argmax())])
    apart = np.median(high) - np.median(low)
    factor = min(_FACTORS, key=lambda each: abs(np.log10(each) - apart))
    spreads = [np.ptp(np.quantile(each, [0.25, 0.75])) for each in (low, high)]
    if (
        gaps.max() < max(0.4 * apart, 2 * max(spreads))
        or abs(np.log10(factor) - apart) > max(spreads)
        or min(len(np.unique(low)), len(np.unique(high))) < _LEAST_VALUES
    ):
        return
    boundary, values = 10 ** ((low[-1] + high[0]) / 2), sample.values(name)
    factor = factor if len(high) < len(low) else 1 / factor
    # A label may name what was measured, or just the laboratory that used another unit.
    is_exact = abs(abs(np.log10(factor)) - apart) < _CLOSE and apart > 2.5
    if is_exact or not sample.is_explained(_is_scaled(values, boundary, factor), values > 0):
        locate = partial(_scaled, name, boundary, factor)
        yield Fault("unit", (name,), locate, variant=f"{factor:g}", facts={"factor": factor})


def _is_scaled(values: np.ndarray, boundary: float, factor: float) -> np.ndarray:
    return values > boundary if factor > 1 else (values > 0) & (values < boundary)


def _scaled(name: str, boundary: float, factor: float, table: Parsed) -> Found:
    rows = np.flatnonzero(_is_scaled(values := table.values(name), boundary, factor))
    return Found(rows, [*map(table.number(name).replacement, values[rows] / factor)])
