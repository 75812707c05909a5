"""From values to places in a drawing."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

_LABEL_ROOM, _LETTER_WIDTH = 28, 8  # pixels
_MOST_TIME_TICKS = 5
_TIME_STEPS = [("s", 1), ("s", 10), ("m", 1), ("m", 10), ("h", 1), ("h", 3), ("h", 12), ("D", 1)]
_TIME_STEPS += [("D", 2), ("D", 7), ("D", 14), ("M", 1), ("M", 3), ("M", 6)]
_TIME_STEPS += [("Y", years) for years in (1, 2, 5, 10, 30, 100, 500, 2000)]


def _briefly(value: float) -> str:
    """With all the digits of a round value, but none of a float's rounding error."""
    value = float(f"{value:.12g}")
    if value and not 1e-4 <= abs(value) < 1e9:
        return np.format_float_scientific(value, trim="-")
    return f"{value:z,.12g}"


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
        """Round values that are neither crowded nor spelt alike, as places and labels."""
        kept: list[tuple[float, str]] = []
        for value, label in self._labelled():
            place = self(value)
            if all(
                abs(place - at) >= self._room(label, other) and label != other for at, other in kept
            ):
                kept.append((place, label))
        return kept

    def _labelled(self) -> list[tuple[float, str]]:
        inside = (each for each in self._round_values() if self.low <= each <= self.high)
        return [(each, self._spell(each)) for each in inside]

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


class TimeAxis(Axis):
    """Of moments since 1970, counted in a `unit` of so many milliseconds."""

    def _labelled(self) -> list[tuple[float, str]]:
        ends = (np.array([self.low, self.high]) * self._unit).astype(np.int64).astype("M8[ms]")
        for unit, size in _TIME_STEPS:
            first, last = ends.astype(f"M8[{unit}]").astype(np.int64) // size
            if last - first <= _MOST_TIME_TICKS:
                break
        moments = (size * np.arange(first, last + 1)).astype(f"M8[{unit}]")
        moments = moments[moments >= ends[0]]
        values = moments.astype("M8[ms]").astype(float) / self._unit
        labels = (moments.astype("M8[m]") if unit == "h" else moments).astype(str)
        return [
            (value, each.replace("T", " ")[5 * ("T" in each) :])
            for value, each in zip(values, labels, strict=True)
        ]


def bars(lefts: ArrayLike, width: float, tops: ArrayLike, base: float) -> str:
    """An SVG path of upright bars."""
    pairs = zip(np.asarray(lefts), np.asarray(tops), strict=True)
    return "".join(f"M{x:.1f} {base}V{y:.1f}h{width:.1f}V{base}z" for x, y in pairs if y < base)


def dots(xs: ArrayLike, ys: ArrayLike) -> str:
    """An SVG path that shows as dots when its line has round ends."""
    places = dict.fromkeys(zip(np.ravel(xs).tolist(), np.ravel(ys).tolist(), strict=True))
    return "".join(f"M{x:g} {y:g}h0" for x, y in places)
