"""Writing a number as its column does: with the same decimals, grouping, sign and unit."""

import re

import numpy as np
import polars as pl

from outvote.table.numbers import Decimal

_PARTS = re.compile(r"(?P<before>[^\d.,]*)(?P<digits>\d(?:[\d.,'\u2019\s]*\d)?)(?P<after>[^\d.,]*)")
_SIGNS = "-+()\N{MINUS SIGN} "


class Notation:
    """From a column's right cells and their finite values."""

    def __init__(self, texts: pl.Series, values: np.ndarray, mark: Decimal) -> None:
        order = np.argsort(values)
        self._texts, self._values, self._mark = texts[order], values[order], mark
        decimals = texts.str.extract(rf"[{mark}](\d+)").str.len_chars().fill_null(0)
        self._least_decimals = int(decimals.quantile(0.05, "lower") or 0)
        groups = texts.str.extract(rf"\d([^\d{mark}])\d{{3}}").drop_nulls()
        is_grouped = 2 * len(groups) > np.count_nonzero(np.abs(values) >= 1000)
        self._group = groups.mode().sort()[0] if is_grouped else ""

    def write(self, value: float, old: str) -> str | None:
        """Like the nearest right cell. None if none has its sign, or `old` has another unit."""
        if not (np.isfinite(value) and len(self._values)):
            return None
        nearest = min(int(self._values.searchsorted(value)), len(self._values) - 1)
        nearest -= bool(nearest and value < 0 <= self._values[nearest])
        like, own = _PARTS.fullmatch(self._texts[nearest]), _PARTS.fullmatch(old)
        if not like or (value < 0) != (self._values[nearest] < 0):
            return None
        if own and _unit(own) not in ("", _unit(like)):
            return None
        plain = np.format_float_positional(float(f"{abs(value):.15g}"), trim="-")
        whole, _, decimals = plain.partition(".")
        digits = f"{int(whole):,}".replace(",", self._group)
        if re.match(r"0\d", like["digits"]):
            digits = digits.zfill(len(like["digits"].partition(self._mark)[0]))
        if decimals := decimals.ljust(self._least_decimals, "0"):
            digits += self._mark + decimals
        return like["before"] + digits + like["after"]


def _unit(parts: re.Match[str]) -> str:
    return (parts["before"] + parts["after"]).strip(_SIGNS)
