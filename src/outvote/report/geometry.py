"""From values to places in a drawing."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

_LABEL_ROOM, _LETTER_WIDTH = 28, 8  # pixels


def _briefly(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:z.4g}"


class Axis:
    """Covers some values, between two pixel positions.

    "asinh" is linear up to about `unit`, and "linear" has its ticks at round multiples of it.
    """

    def __init__(
        self,
        values: ArrayLike,
        start: float,
        end: float,
        form: Literal["linear", "log", "asinh"] = "linear",
        unit: float = 1,
        spell: Callable[[float], str] = _briefly,
    ) -> None:
        self._spell = spell
        self.start, self.end, self._form, self._unit = start, end, form, unit
        self.low, self.high = float(np.nanmin(values)), float(np.nanmax(values))
        low, high = self._bend(np.array([self.low, self.high]))
        self._range = (low, high) if high > low else (low - 1 - abs(low), high + 1 + abs(high))

    def __call__(self, values: ArrayLike) -> Any:
        """Places to a tenth of a pixel, as plain numbers."""
        return self.exact(values).round(1).tolist()

    def exact(self, values: ArrayLike) -> np.ndarray:
        (low, high), bent = self._range, self._bend(np.asarray(values, float))
        return self.start + (bent / 2 - low / 2) / (high / 2 - low / 2) * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values that are not crowded, as places and labels."""
        kept: list[tuple[float, str]] = []
        for value in (each for each in self._round_values() if self.low <= each <= self.high):
            place, label = self(value), self._spell(value)
            if all(abs(place - at) >= self._room(label, other) for at, other in kept):
                kept.append((place, label))
        return kept

    def _room(self, label: str, other: str) -> float:
        is_across = self.start < self.end  # an upright axis starts at the foot of the drawing
        return max(_LABEL_ROOM, is_across * _LETTER_WIDTH * (len(label + other) / 2 + 1))

    def _round_values(self) -> list[float]:
        """The roundest first."""
        if self.high == self.low:
            return [self.low]
        if self._form == "linear":
            rough = max((self.high / 5 - self.low / 5) / self._unit, 1e-300)
            power = 10.0 ** math.floor(math.log10(rough))
            step = self._unit * power * next(n for n in (1, 2, 5, 10) if n * power >= rough)
            return [step * (math.ceil(self.low / step) + n) for n in range(7)]
        first = math.floor(math.log10(self.low if self._form == "log" else self._unit / 2))
        digits = (1, -1, 2, -2, 5, -5)
        return [0.0] + [digit * 10.0**power for digit in digits for power in range(first, 308)]

    def _bend(self, values: np.ndarray) -> np.ndarray:
        if self._form == "asinh":
            return np.arcsinh(np.clip(values, -1e300, 1e300) / self._unit)
        return np.log(np.maximum(values, 1e-300)) if self._form == "log" else values


def bars(lefts: ArrayLike, width: float, tops: ArrayLike, base: float) -> str:
    """An SVG path of upright bars."""
    pairs = zip(np.asarray(lefts), np.asarray(tops), strict=True)
    return "".join(f"M{x:.1f} {base}V{y:.1f}h{width:.1f}V{base}z" for x, y in pairs if y < base)


def dots(xs: ArrayLike, ys: ArrayLike) -> str:
    """An SVG path that shows as dots when its line has round ends."""
    places = dict.fromkeys(zip(np.ravel(xs).tolist(), np.ravel(ys).tolist(), strict=True))
    return "".join(f"M{x:g} {y:g}h0" for x, y in places)
