"""Arrow's types that polars reads but cannot compute with, as types that it can."""

import json
import os
import re

import numpy as np
import polars as pl

_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)")
_PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m"}
_PERIOD_UNITS |= {"s": "s", "S": "s", "ms": "ms", "us": "us", "ns": "ns"}
_WEEK_ENDS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def allow_fixed_offsets() -> None:
    """Without this, polars panics at a time zone such as +05:30. `with_plain_types` removes it."""
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def with_plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    odd = [name for name, dtype in frame.schema.items() if _is_odd(dtype)]
    return frame.with_columns(_plain(frame[name]).alias(name) for name in odd) if odd else frame


def _is_odd(dtype: pl.DataType) -> bool:
    zone = getattr(dtype, "time_zone", None)
    return isinstance(dtype, pl.BaseExtension) or bool(zone and _OFFSET.fullmatch(zone))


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
