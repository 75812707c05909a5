"""One type for a column whose cells, or whose parts, have several. Where none fits, it is text."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from outvote.table.frames import plain_name
from outvote.table.numbers import ONE_GROUP
from outvote.table.text import as_text

EXACT_WHOLE = 2**53  # a float holds every whole number up to this
_TYPES = {str: pl.String, float: pl.Float64, bool: pl.Boolean, bytes: pl.Binary, date: pl.Date}


def unique_names(header: Iterable[str | None]) -> list[str]:
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for index, cell in enumerate(header):
        name = stem = plain_name((cell or "").strip()) or f"unnamed_{index + 1}"
        while name in names:
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        names[name] = None
    return list(names)


def as_typed(cell: Any) -> str | None:
    """A value as a person would type it."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, dict | list | bool):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".rstrip("0").rstrip(".")
        return "-" * (cell < timedelta()) + clock
    if isinstance(cell, bytes):
        return as_text(pl.Series([cell]))[0]
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def as_series(name: str, cells: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    with suppress(OverflowError, TypeError, ValueError, RuntimeError, pl.exceptions.PolarsError):
        if (typed := _typed(name, cells, kinds)) is not None:
            return typed
    text = pl.Series(name, [*map(as_typed, cells)], pl.String)
    numbers = pl.Series([isinstance(cell, float | Decimal) for cell in cells])
    return _beyond_doubt(text).zip_with(numbers, text)


def _typed(name: str, cells: Sequence[Any], kinds: set[type]) -> pl.Series | None:
    if not kinds:
        return pl.Series(name, cells, pl.Null)
    if len(kinds) == 1 and (dtype := _TYPES.get(next(iter(kinds)))):
        return pl.Series(name, cells, dtype)
    if kinds == {int}:
        return pl.Series(name, cells, pl.Int64)
    if kinds == {int, float} and all(abs(c) <= EXACT_WHOLE for c in cells if type(c) is int):
        return pl.Series(name, cells, pl.Float64, strict=False)
    if kinds <= {date, datetime}:
        moments = [datetime.combine(c, time()) if type(c) is date else c for c in cells]
        zone, *others = {each.tzinfo for each in moments if each}
        named = zone is None or isinstance(zone, ZoneInfo) or str(zone) == "UTC"
        return pl.Series(name, moments) if named and not others else None
    if kinds == {Decimal} and not all(each.is_finite() for each in cells if each is not None):
        return None
    if kinds in ({Decimal}, {time}, {timedelta}):
        typed = pl.Series(name, cells)
        return typed if typed.to_list() == list(cells) else None
    return None


def _beyond_doubt(numbers: pl.Series) -> pl.Series:
    """Once it is text, the number 1.583 could be taken for 1583. The same as 1.5830 cannot."""
    return (numbers + "0").zip_with(numbers.str.contains(ONE_GROUP).fill_null(False), numbers)


def common_schema(
    schemas: Iterable[pl.Schema], read: Callable[[], Iterable[pl.DataFrame]]
) -> dict[str, pl.DataType]:
    """For each column, a type that holds every part's values. `read` gives the parts."""
    found: dict[str, set[pl.DataType]] = {}
    for schema in schemas:
        for name, dtype in schema.items():
            found.setdefault(name, set()).update({dtype} - {pl.Null()})
    common = {name: _common(dtypes) for name, dtypes in found.items()}
    widened = [name for name in found if len(found[name]) > 1 and common[name] != pl.String]
    for part in read() if widened else ():
        lossy = (name for name in widened if not _survives(part[name], common[name]))
        common |= dict.fromkeys(lossy, pl.String())
    return common


def _survives(column: pl.Series, dtype: pl.DataType) -> bool:
    """Whether no value changes in the other type, as a long identifier does in a float."""
    if dtype in (column.dtype, pl.String) or not column.count():
        return True
    return column.cast(dtype, strict=False).cast(column.dtype, strict=False).equals(column)


def _common(dtypes: set[pl.DataType]) -> pl.DataType:
    if len(dtypes) < 2:
        return next(iter(dtypes), pl.Null())
    zones = {getattr(each, "time_zone", None) for each in dtypes}
    moments = all(each in (pl.Date, pl.Datetime) for each in dtypes) and len(zones) == 1
    if moments or all(each.is_numeric() for each in dtypes):
        empty = [pl.DataFrame(schema={"": each}) for each in sorted(dtypes, key=str)]
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    return pl.String()


def conformed(part: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    def cast(column: pl.Series, dtype: pl.DataType) -> pl.Series:
        if dtype != pl.String:
            return column.cast(dtype)
        return _beyond_doubt(as_text(column)) if column.dtype.is_numeric() else as_written(column)

    changed = [name for name, own in part.schema.items() if schema.get(name, own) != own]
    return part.with_columns(cast(part[name], schema[name]) for name in changed)


def as_written(column: pl.Series) -> pl.Series:
    """As text, with any spaces around it."""
    return (
        column.cast(pl.String)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum)
        else as_text(column)
    )
