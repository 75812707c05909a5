"""Dates and times as people write them, read as seconds on the writer's own clock."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

import numpy as np
import polars as pl

from outvote.table.months import MONTHS, WEEKDAY
from outvote.table.numbers import STRAY, parse_numbers
from outvote.table.text import as_text, tidy

DateOrder = Literal["dmy", "mdy"]
DAY = 86400

_CLOCK = (
    r"(?:^|[t\s,]+)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?\s*"
    r"(?<half>[ap])?\.?(?:m\.?)?\s*(?:uhr|(?<zone>z|utc|gmt|[a-z]{1,3}t|[-+]\d\d(?::?\d\d)?))?$"
)
_OFFSET = r"(?i):\d\d(?:\.\d+)?\s*(?:(z|utc|gmt)|([-+])(\d\d):?(\d\d)?)\s*$"
_FILLERS = rf"^(?:{WEEKDAY})\.?,?\s|\s(?:of|del?)\s|\s(?:at|um|om|as?|a las?|alle|kl\.?|r\.)$"
_MONTH_NAMES = "|".join(MONTHS)
_LIKE_A_TIME = rf"(?i)\d[-/.:,\s]+\d|^\s*\d{{8}}|(^|[^a-z])({_MONTH_NAMES})[^a-z]*(del? |of )?\d"
_SPELLINGS = {
    "%Y %m %d": r"^\d{4} \w+ ",
    "%d %B %Y": r" \d{4}$",
    "%B %d %Y": r" \d{4}$",
    "%d %B %y": "",
}
_NUMERIC = {
    "dmy": {"%d %m %Y": r" .* \d{4}$", "%d %m %y": r"^\d\d? .* \d\d$"},
    "mdy": {"%m %d %Y": r" .* \d{4}$", "%m %d %y": r"^\d\d? .* \d\d$"},
}


def is_temporal(column: pl.Series) -> bool:
    return column.dtype in (pl.Date, pl.Datetime, pl.Time)


def may_be_times(cells: pl.Series) -> bool:
    """Whether any of the texts has what a date or a time needs. Parsing takes far longer."""
    text = cells.str.normalize("NFKD").str.replace_all(r"\p{M}", "")
    return text.str.contains(_LIKE_A_TIME).any()


def parse_times(column: pl.Series, order: DateOrder) -> np.ndarray:
    """Seconds since 1970, or since midnight without a date. NaN and `STRAY` as for numbers."""
    if column.dtype == pl.Time:
        return column.cast(pl.Int64).to_numpy() / 1e9
    if is_temporal(column):
        moments = column.dt.replace_time_zone(None) if column.dtype == pl.Datetime else column
        return moments.cast(pl.Datetime("us")).cast(pl.Int64).to_numpy() / 1e6
    if column.dtype.is_numeric():
        return _from_numbers(parse_numbers(column, "."))
    digits = _from_numbers(as_text(column).cast(pl.Float64, strict=False).to_numpy())
    return np.where(np.isfinite(digits), digits, _from_text(column, order))


def _from_numbers(values: np.ndarray) -> np.ndarray:
    """20260301, or seconds or milliseconds since 1970 that fall between 1990 and 2065."""
    text = pl.Series(np.where((values >= 19e6) & (values < 21e6), values, np.nan)).cast(
        pl.Int64, strict=False
    )
    days = text.cast(pl.String).str.to_date("%Y%m%d", strict=False).cast(pl.Int64).to_numpy()
    seconds = np.where(values > 1e11, values / 1000, values)
    moments = np.where((seconds > 6.3e8) & (seconds < 3e9), seconds, days * DAY)
    return np.where(np.isnan(moments) & ~np.isnan(values), STRAY, moments)


def _from_text(column: pl.Series, order: DateOrder) -> np.ndarray:
    cell = pl.first()
    clock = cell.str.extract_groups(_CLOCK).struct
    hour, minute, second = (clock[part].cast(pl.Float64) for part in ("hour", "minute", "second"))
    afternoon = 12 * (clock["half"] == "p").cast(pl.Float64)
    hour = pl.when(clock["half"].is_null()).then(hour).otherwise(hour % 12 + afternoon)
    parts = (
        tidy(column)
        .to_frame()
        .select(
            words=cell.str.replace(_CLOCK, ""),
            clock=pl.when(hour < 24, minute < 60).then(
                3600 * hour + 60 * minute + second.fill_null(0)
            ),
            timed=hour.is_not_null(),
        )
    )
    dates = parts.select(pl.col("words").unique())
    dates = dates.with_columns(
        day=_in_english(dates["words"]).to_frame().select(_day(order))["words"]
    )
    words, seconds = pl.col("words"), pl.when("timed").then("clock").otherwise(0)
    day = pl.when(words == "").then(0).otherwise("day").cast(pl.Float64)
    result = pl.coalesce(day * DAY + seconds, pl.when(words.is_not_null()).then(STRAY))
    joined = parts.join(dates, on="words", how="left", maintain_order="left")
    return joined.select(result).to_series().to_numpy()


def _in_english(dates: pl.Series) -> pl.Series:
    """Only the day, month and year, with spaces between them."""
    words = dates.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.replace_all(_FILLERS, " ")
    words = words.str.replace(r"(\d)(st|nd|rd|th|er|\.?o)\b", "$1")
    words = words.str.replace_all(r"[-/.,\s]+", " ").str.strip_chars()
    before, name, after = words.str.extract_groups("^([^a-z]*)([a-z]+)([^a-z]*)$").struct.unnest()
    return (before + name.replace(MONTHS) + after).fill_null(words).alias(dates.name)


def has_zone(column: pl.Series) -> pl.Series:
    """Which cells name a time zone, which `parse_times` leaves aside."""
    return tidy(column).str.extract_groups(_CLOCK).struct["zone"].is_not_null()


def utc_offsets(column: pl.Series) -> np.ndarray:
    """The seconds by which each time's own clock is ahead of UTC; NaN where it does not say."""
    if getattr(column.dtype, "time_zone", None):
        ahead = (column.dt.base_utc_offset() + column.dt.dst_offset()).dt.total_seconds()
    elif column.dtype == pl.String and column.str.contains(_OFFSET).any():
        utc, sign, hours, minutes = column.str.extract_groups(_OFFSET).struct.unnest()
        ahead = 3600 * hours.cast(pl.Int32) + 60 * minutes.cast(pl.Int32).fill_null(0)
        ahead = (ahead * (1 - 2 * (sign == "-").cast(pl.Int32))).set(utc.is_not_null(), 0)
    else:
        return np.full(len(column), np.nan)
    return ahead.cast(pl.Float64).to_numpy()


@cache
def _day(order: DateOrder) -> pl.Expr:
    words = pl.col("words").str.replace(r"^(\d{4} \d\d)$", "$1 01")  # a month is its first day
    words = words.str.replace(r"^([a-z]{3,9} \d{4})$", "1 $1")
    return pl.coalesce(
        pl.when(words.str.contains(shape)).then(words).str.to_date(spelling, strict=False)
        for spelling, shape in (_SPELLINGS | _NUMERIC[order]).items()
    ).cast(pl.Int32)


def find_date_order(columns: Iterable[pl.Series], otherwise: DateOrder | None) -> DateOrder | None:
    """Whether days or months come first, judged by dates that allow only one. None if moot."""
    lead, doubtful = 0, None
    for column in columns:
        if column.dtype != pl.String:
            continue
        cells = column.filter(column.str.contains(r"^\s*\d\d?[-/.]\d\d?[-/.]\d\d"))
        if 2 * len(cells) > column.count() - column.is_in([""]).sum() or len(cells) > 10:
            days, months = parse_times(cells, "dmy"), parse_times(cells, "mdy")
            lead += int(np.isfinite(days).sum() - np.isfinite(months).sum())
            if (differ := np.flatnonzero((days != months) & np.isfinite(days + months))).size:
                doubtful = doubtful or (column.name, cells[int(differ[0])])
    if lead:
        return "dmy" if lead > 0 else "mdy"
    if doubtful and otherwise is None:
        if "." in doubtful[1][:3]:  # no one puts the month first with points
            return "dmy"
        raise ValueError(
            f"column {doubtful[0]!r} has {doubtful[1]!r}, where the day or the month may come "
            "first; give the order (--date-order dmy or --date-order mdy)"
        )
    return otherwise
