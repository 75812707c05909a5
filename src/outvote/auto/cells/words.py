"""Cells in the user's own names and units."""

import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from outvote.features.table.columns import Cells
from outvote.features.table.numbers import STRAY
from outvote.features.table.schema import Schema
from outvote.features.table.times import DAY

_LONGEST_TEXT = 60
_DURATION_UNITS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}


class Words:
    """Phrases about one row. `raw` holds its cells as the user wrote them."""

    def __init__(
        self, schema: Schema, decimals: np.ndarray, row: Cells, raw: Mapping[str, Any]
    ) -> None:
        self._schema, self._decimals, self._raw = schema, decimals, raw
        self._numbers, self._codes = row.numbers[0], row.codes[0]

    def cell(self, feature: int) -> str:
        """Such as `fee is 4.10`."""
        if feature >= len(self._numbers):
            return self._category_cell(feature - len(self._numbers))
        number, value = self._schema.numbers[feature], self._numbers[feature]
        if np.isnan(value):
            return f"{number.column} is blank"
        if value == STRAY:
            return f"{number.column} is {_quoted(self._raw.get(number.column, 'inf'))}"
        since = f" after {number.since}" if number.since else ""
        return f"{number.column} is {self.value(feature, value, exact=True)}{since}"

    def value(self, feature: int, value: float, exact: bool = False) -> str:
        """A number or a code of that feature. An estimate is given to three digits."""
        if feature >= len(self._numbers):
            return _quoted(self._schema.categories[feature - len(self._numbers)].labels[int(value)])
        value = float(value)  # NumPy's scalars are slow to round
        role = self._schema.numbers[feature].role
        if role == "date":
            return _moment(value, exact)
        if role == "duration":
            unit = next(
                (u for u, size in _DURATION_UNITS.items() if abs(value) >= 2 * size), "seconds"
            )
            return f"{_number(value / _DURATION_UNITS[unit], 1, exact=False)} {unit}"
        unit = self._schema.numbers[feature].unit
        return f"{_number(value, int(self._decimals[feature]), exact)} {unit}".rstrip()

    def beside_usual(self, feature: int, usual: float) -> str:
        """Such as `fee is 4.10 (usually 0.41)`."""
        return self.cell(feature) + (
            "" if np.isnan(usual) else f" (usually {self.value(feature, usual)})"
        )

    def kind(self, feature: int) -> str:
        return "date" if self._schema.numbers[feature].role == "date" else "number"

    def _category_cell(self, index: int) -> str:
        category, code = self._schema.categories[index], self._codes[index]
        known = code < len(category.levels)
        if category.role == "value":
            blank = known and category.levels[code] is None
            text = self._raw.get(category.column)
            return f"{category.column} is {'blank' if blank or text is None else _quoted(text)}"
        if not known:
            return f"{category.column} is blank"
        if category.role == "weekday":
            return f"{category.column} is on a {category.labels[code]}"
        return f"{category.column} is between {code:02}:00 and {code + 1:02}:00"


def share(count: float, total: float) -> str:
    """Such as `3 of 5,000 rows`."""
    return f"{'none' if count < 1 else f'{count:,.0f}'} of {total:,.0f} rows"


def count_decimals(values: np.ndarray) -> int:
    """How many decimals nearly all of the values are written with, or -1 for more than six."""
    values = values[:: 1 + len(values) // 200].clip(-1e9, 1e9)
    scaled = values * 10.0 ** np.arange(7)[:, None]
    fits = (np.abs(scaled - scaled.round()) <= 2e-7 * np.abs(scaled).clip(max=1e5)).mean(
        axis=1
    ) > 0.95
    return int(fits.argmax()) if fits.any() else -1


def _number(value: float, decimals: int, exact: bool) -> str:
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    if not -5 < magnitude < 15:
        return f"{value:.3g}"
    if decimals < 0 or (exact and not math.isclose(round(value, decimals), value, rel_tol=1e-6)):
        digits = max(0, (3 if exact else 2) - magnitude)
        decimals = next(
            (n for n in range(digits) if round(value, n) == round(value, digits)), digits
        )
    return f"{value:{'z,' if magnitude > 3 else 'z'}.{decimals}f}"


def _moment(seconds: float, exact: bool) -> str:
    moment = datetime(1970, 1, 1) + timedelta(
        seconds=float(np.clip(seconds, -6.2e10, 253_402_214_400))
    )
    if 0 < seconds < DAY:
        return moment.time().isoformat("minutes")
    return moment.isoformat(" ", "minutes") if exact and seconds % DAY else str(moment.date())


def _quoted(cell: Any) -> str:
    text = str(cell).lower() if isinstance(cell, bool) else " ".join(str(cell).split())
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."
