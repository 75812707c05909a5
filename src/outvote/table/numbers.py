"""Numbers as people write them: 1,234.5 and 1.234,5, with currencies, percents and brackets."""

from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from outvote.table.text import tidy

Decimal = Literal[".", ","]
STRAY = np.inf  # stands for a cell that is neither a number nor blank
SCALED = "k/M/B"  # in place of a unit: the letter after a number multiplies it, as in 19M

_EXAMINED = 2000
_MAGNITUDES = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
_SCALED = r"^(\p{Sc}?-?[\d.,]*\d) ?(k|mn?|bn?)$"
_DECORATION = r"^\p{Sc}\s*|\s*[\p{Sc}%]$"
_DURATION = (
    r"^(?:(?<years>[-+]?\d+) years? )?(?:(?<months>[-+]?\d+) mon(?:th)?s? )?"
    r"(?:(?<days>[-+]?\d+) days?,? )?"
    r"(?<sign>[-+]?)(?:(?<hours>\d+):)?(?<minutes>\d+):(?<seconds>[0-5]\d(?:\.\d+)?)$"
)
# A quick test that every number without a unit passes, and most other texts fail.
_LIKE_A_NUMBER = r"^[^a-z/]*\p{N}[^a-z/]*(e[^a-z/]*)?$|^[^/]*\p{N}:[^a-z]*$"
ONE_GROUP = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # a thousand times more or less, by the decimal mark


def _pattern(decimal: Decimal) -> str:
    mark, group = (r"\.", r"[,'\u2019\s]") if decimal == "." else (",", r"[.'\u2019\s]")
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}"
    return rf"^[-+]?(({whole})({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?$"


def _bare(column: pl.Series, unit: str) -> pl.Series:
    text = (
        tidy(column)
        .str.normalize("NFKC")
        .str.strip_suffix(unit)
        .str.strip_chars()
        .str.replace(r"^\((.*)\)$", "-$1")
        .str.replace("\N{MINUS SIGN}", "-")
    )
    return text.str.replace(r"^-\p{Sc}\s*", "-").str.replace_all(_DECORATION, "")


def parse_numbers(column: pl.Series, decimal: Decimal, unit: str = "") -> np.ndarray:
    """float64 values, with NaN for a blank and `STRAY` for a word or an infinity."""
    if unit == SCALED and column.dtype == pl.String:
        digits, suffix = tidy(column).str.extract_groups(_SCALED).struct.unnest()
        factors = suffix.replace_strict(_MAGNITUDES, default=1.0).to_numpy()
        return parse_numbers(digits.fill_null(column), decimal) * factors
    if column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        values = (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()
        return np.where(np.isinf(values), STRAY, values)
    values = np.full(len(column), np.nan)
    if column.dtype == pl.String and decimal == ".":
        values = column.cast(pl.Float64, strict=False).to_numpy(writable=True)
    hard = np.flatnonzero(~np.isfinite(values) & column.is_not_null().to_numpy())
    if not len(hard):
        return values
    cells = tidy(column.gather(hard))
    may_be = (
        cells.str.contains(_LIKE_A_NUMBER if not unit else r"\p{N}").fill_null(False).to_numpy()
    )
    values[hard] = np.where(cells.is_null().to_numpy(), np.nan, STRAY)
    if may_be.any():
        values[hard[may_be]] = _parse_spelled(_bare(cells.filter(may_be), unit), decimal)
    return values


def _parse_spelled(text: pl.Series, decimal: Decimal) -> np.ndarray:
    reading = _reading(decimal, text.str.contains(":", literal=True).any())
    values = text.to_frame().select(reading).to_series().to_numpy()
    return np.where(np.isinf(values), STRAY, values)


@cache
def _reading(decimal: Decimal, has_clock: bool) -> pl.Expr:
    def read(mark: Decimal) -> pl.Expr:
        cell = pl.first()
        digits = cell.str.replace_all(rf"[^\de+\-{mark}]", "").str.replace(",", ".")
        return pl.when(cell.str.contains(_pattern(mark))).then(
            digits.cast(pl.Float64, strict=False)
        )

    other: Decimal = "," if decimal == "." else "."
    stray = pl.when(pl.first().is_not_null()).then(STRAY)
    return pl.coalesce(read(decimal), read(other), *[_sexagesimal()] * has_clock, stray)


def _sexagesimal() -> pl.Expr:
    """A duration in seconds: `5:07`, `1:05:07`, or as databases write it, `2 days 01:05:07`."""
    parts = pl.first().str.extract_groups(_DURATION).struct

    def seconds(units: dict[str, float]) -> pl.Expr:
        counts = (
            (parts[name].cast(pl.Float64, strict=False), size) for name, size in units.items()
        )
        return pl.sum_horizontal(count * size for count, size in counts)

    days = seconds({"years": 365.25, "months": 30, "days": 1}) * 86400
    clock = seconds({"hours": 3600, "minutes": 60, "seconds": 1})
    return (
        pl.when(parts["sign"] == "-")
        .then(days - clock)
        .when(parts["sign"].is_not_null())
        .then(days + clock)
    )


def find_unit(column: pl.Series) -> str:
    """The short word that follows most of a text column's numbers, or `SCALED`, or nothing."""
    if column.dtype != pl.String or not column.head(50).str.contains(r"\d\s*[\p{L}\u00b0]").any():
        return ""
    some = column.gather_every(1 + len(column) // 200)
    cells = tidy(some).drop_nulls().str.normalize("NFKC")
    # A lone m is for metres, and a lone K for kelvin or karats.
    suffixes = cells.str.extract(_SCALED, 2).drop_nulls()
    if 5 * len(suffixes) > len(cells) and (
        suffixes.n_unique() > 1 or some.str.contains(r"\d(M|k|bn)\b").sum() == len(suffixes)
    ):
        return SCALED
    units = cells.str.extract(r"^[-+]?[\d.,]+\s*([\p{L}\u00b0][\p{L}/]{0,6}[23]?)$").drop_nulls()
    commonest = units.mode().sort().first() if len(units) else ""
    return str(commonest) if 2 * (units == commonest).sum() > len(cells) else ""


def find_decimal(
    columns: Iterable[pl.Series], otherwise: Decimal | None, doubted: str = "."
) -> Decimal:
    """The decimal mark, judged by the cells that allow only one.

    It matters only for a cell such as 1.250, so the columns that have one are heard first; then
    each column has a vote. A cell with a `doubted` mark that is still open takes `otherwise`, or
    is an error.
    """
    texts = [column for column in columns if column.dtype == pl.String]
    heard = [_Evidence.of(examined(column)) for column in texts]
    if not any(each.lead for each in heard):
        pairs = zip(texts, heard, strict=True)
        heard = [_Evidence.of(text) if len(text) >= _EXAMINED else own for text, own in pairs]
    if lead := sum(each.lead for each in heard if each.doubtful):
        return "." if lead > 0 else ","
    lead = sum(np.sign(each.lead) for each in heard)
    doubts = [each for each in heard if set(each.doubtful) & set(doubted)]
    if doubts and not lead and otherwise is None:
        name, cell = doubts[0].column, doubts[0].doubtful
        raise ValueError(
            f"column {name!r} has {cell!r}, where the {'point' if '.' in cell else 'comma'} may "
            "mark decimals or thousands; give the decimal mark (--decimal , or --decimal .)"
        )
    return "." if lead > 0 else "," if lead < 0 else otherwise or "."


class _Evidence(NamedTuple):
    column: str
    lead: int = 0  # the cells that allow only a decimal point, less those that allow only a comma
    doubtful: str = ""  # a cell that allows both

    @classmethod
    def of(cls, column: pl.Series) -> "_Evidence":
        if not column.str.contains("[.,]").any():
            return cls(column.name)
        if column.cast(pl.Float64, strict=False).count() == column.count():  # the quick, usual case
            text, both = column, column.str.contains(ONE_GROUP)
            lead = (column.str.contains(".", literal=True) & ~both).sum()
        else:
            text = _bare(column, find_unit(column)).drop_nulls()
            point, comma = (text.str.contains(_pattern(mark)) for mark in (".", ","))
            if 2 * (point | comma).sum() <= len(text):
                return cls(column.name)
            lead, both = int(point.sum()) - int(comma.sum()), text.str.contains(ONE_GROUP)
        return cls(column.name, int(lead), str(text.filter(both).first() or ""))


def examined(column: pl.Series) -> pl.Series:
    """Enough of the cells, as a rule, to tell how a column is spelt."""
    return column if len(column) < _EXAMINED else column.gather_every(1 + len(column) // _EXAMINED)
