"""Arrow's types that polars reads but cannot compute with, as types that it can."""

import json
import os
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)")
_PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m"}
_PERIOD_UNITS |= {"s": "s", "S": "s", "ms": "ms", "us": "us", "ns": "ns"}
_TICKS_PER_DAY = {"D": 1, "ms": 86400 * 10**3, "us": 86400 * 10**6}
_PYTHON_DAYS = -719_162, 2_932_896  # the years 1 to 9999, in days since 1970
_WEEK_ENDS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def allow_odd_types() -> None:
    """Without this, polars panics at a time zone such as +05:30, and at the schema of intervals."""
    names = {"POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT"}
    if unset := names - os.environ.keys():
        os.environ.update(dict.fromkeys(unset, "1"))
        pl.Config.reload_env_vars()


def with_plain_types(frame: pl.DataFrame, far: Collection[str] | None = None) -> pl.DataFrame:
    """`far` are the whole table's `far_dates`, if the frame is only a part of it."""
    far = far_dates(frame.lazy()) if far is None else far
    odd = [name for name, dtype in frame.schema.items() if name not in far and _is_odd(dtype)]
    changed = [
        *(_plain(frame[name]) for name in odd),
        *(_dates_as_text(frame[name]) for name in far),
    ]
    names = [*odd, *far]
    return frame.with_columns(map(pl.Series.alias, changed, names)) if names else frame


def far_dates(table: pl.LazyFrame) -> list[str]:
    """The columns with a date that Python cannot hold, such as a database's `infinity`."""
    schema = table.collect_schema()
    tests = [
        _is_far(pl.nth(place), dtype).any()
        for place, dtype in enumerate(schema.dtypes())
        if dtype in (pl.Date, pl.Datetime) and getattr(dtype, "time_unit", "") != "ns"
    ]
    return [own.name for own in table.select(tests).collect() if own.item()] if tests else []


def _is_far(dates: Any, dtype: pl.DataType) -> Any:
    per_day = _TICKS_PER_DAY[getattr(dtype, "time_unit", "D")]
    return ~(dates.to_physical() // per_day).is_between(*_PYTHON_DAYS)


def _dates_as_text(column: pl.Series) -> pl.Series:
    is_far, ticks = _is_far(column, column.dtype).fill_null(False), column.to_physical()
    far, unit = ticks.filter(is_far).to_numpy(), getattr(column.dtype, "time_unit", "D")
    is_infinite = np.abs(far.astype(float)) >= np.iinfo(far.dtype).max
    spelt = np.datetime_as_string(far.astype(f"datetime64[{unit}]"))
    spelt = np.where(is_infinite, np.where(far > 0, "infinity", "-infinity"), spelt)
    near = pl.select(pl.when(~is_far).then(column)).to_series()
    text = (_plain(near) if _is_odd(near.dtype) else near).cast(pl.String)
    return text.scatter(is_far.arg_true(), pl.Series(spelt, dtype=pl.String))


def _is_odd(dtype: pl.DataType) -> bool:
    zone = getattr(dtype, "time_zone", None)
    is_fixed = bool(zone and _OFFSET.fullmatch(zone))
    return is_fixed or isinstance(dtype, pl.BaseExtension)


def _plain(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime):
        return _at_offset(column.to_physical(), dtype)
    if isinstance(dtype, pl.BaseExtension) and dtype.ext_name() == "pandas.period":
        return _periods(column.ext.storage(), json.loads(dtype.ext_metadata() or "")["freq"])
    return column.ext.storage()


def _at_offset(ticks: pl.Series, dtype: pl.Datetime) -> pl.Series:
    """ISO text, which keeps both the writer's clock and the offset."""
    sign, hours, minutes = _OFFSET.findall(dtype.time_zone or "")[0]
    clock = ticks.cast(pl.Datetime(dtype.time_unit)).dt.offset_by(
        f"{sign.strip('+')}{int(hours)}h{int(minutes)}m"
    )
    return clock.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + f"{sign}{hours}:{minutes}"


def _periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    """pandas counts periods from 1970. A week becomes its first day, and others their name."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return (1970 + ordinals // 4).cast(pl.String) + "Q" + (1 + ordinals % 4).cast(pl.String)
    if unit == "W":
        ordinals, unit = 7 * ordinals - 10 + _WEEK_ENDS.index(anchor or "SUN"), "D"
    if unit not in _PERIOD_UNITS:
        raise ValueError(f"column {ordinals.name!r} has periods of the unknown kind {frequency!r}")
    starts = ordinals.fill_null(0).to_numpy().astype(f"datetime64[{_PERIOD_UNITS[unit]}]")
    text = pl.Series(np.datetime_as_string(starts, "m" if unit in "hH" else None), dtype=pl.String)
    return text.set(ordinals.is_null(), None)
