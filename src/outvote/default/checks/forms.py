"""A number as it is, or in logarithms, where products are sums and skew is gone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.default.checks.surprise import minority
from outvote.kernels.jit import kernel, read_only

_FAR = 1e100  # units at which a plain value is held, so that its square is finite
_DISTINCT = 12  # a number with fewer values has no skew to speak of
_FEW, _CLIFF = 3, 20  # rows that show 1 to be ordinary; and a steeper fall from it to 0 is news
_EVEN = np.log(1.5)


@dataclass(frozen=True, eq=False)
class Form(Record):
    """Maps values to `(x - centre) / unit`, and in logarithms to the inverse sinh of that."""

    centre: float
    unit: float
    is_log: bool
    step: float  # the finest difference that the values show
    far: float = _FAR

    @classmethod
    def candidates(cls, values: np.ndarray, step: float, as_factor: bool = False) -> list[Self]:
        """From sorted finite values. The plain one comes first.

        A factor of a product needs a true logarithm, even if it is only a count.
        """
        n = len(values)
        low, middle, high = values[[n // 10, n // 2, -1 - n // 10]].tolist()
        forms = [cls(middle, max(high / 2 - low / 2, step), False, step)]
        positive = values[values.searchsorted(0, "right") :]
        if low >= 0 and np.count_nonzero(np.diff(positive)) >= (2 if as_factor else _DISTINCT):
            # So far below every usual value that the inverse sinh is a true logarithm there.
            unit = max(positive[0], positive[len(positive) // 50] / 100) / 100
            if values[n // 50] <= 0 or (not as_factor and _reaches_zero(values, positive, step)):
                unit = positive[len(positive) // 20]  # a value near zero is then as ordinary as 0
            forms.append(cls(0.0, float(unit), True, step))
        return forms

    def apply(self, values: np.ndarray, floor: float = -np.inf) -> np.ndarray:
        """NaN for a blank, a word, or a value up to the floor."""
        scaled, bounds = np.empty(len(values)), (float(floor), float(self.far))
        _scale(read_only(values), float(self.centre), float(self.unit), *bounds, scaled)
        return np.arcsinh(scaled, out=scaled) if self.is_log else scaled

    def invert(self, shaped: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.centre + self.unit * (np.sinh(shaped) if self.is_log else shaped)

    def stretch(self, shaped: np.ndarray) -> np.ndarray | float:
        """How many of the user's units one shaped unit is, at these shaped values."""
        return self.unit * np.cosh(np.minimum(np.abs(shaped), 300)) if self.is_log else self.unit


def _reaches_zero(values: np.ndarray, positive: np.ndarray, step: float) -> bool:
    """Whether the values stay dense down to zero, as years of service do and prices do not."""
    below, zeros, ones = np.diff(values.searchsorted([-np.inf, 0, step / 2, 1.5 * step]))
    if not below and _FEW <= ones <= _CLIFF * zeros:
        return True
    # At an even density, twice as many rows reach twice as far.
    marks = positive.take(minority(len(values)) * np.array([1, 2, 4, 8]), mode="clip")
    rises = np.diff(np.log(marks))
    return bool(rises.min() > _EVEN / 2 and np.median(rises) > _EVEN)


@kernel
def _scale(
    values: np.ndarray, centre: float, unit: float, floor: float, far: float, scaled: np.ndarray
) -> None:
    for row in range(len(values)):
        own = min(max((values[row] / 2 - centre / 2) / unit * 2, -far), far)
        scaled[row] = own if floor < values[row] < np.inf else np.nan


def step_of(values: np.ndarray, decimals: int) -> float:
    """The usual distance between neighbouring values, and never more than a typical value."""
    rises = np.ones(len(values) + 1, bool)
    np.greater(values[1:], values[:-1], out=rises[1:-1])
    is_first, is_last, middle = rises[:-1], rises[1:], abs(values[len(values) // 2])
    if 20 * np.count_nonzero(is_first & is_last) <= len(values):
        is_first = is_first & ~is_last  # the few that never repeat may be the errors
    distinct = values[is_first]
    finest = max(10.0**-decimals if decimals >= 0 else 0, 1e-12 * middle, 1e-300)
    if len(distinct) < 2:
        return float(finest if decimals >= 0 else max(1e-6 * middle, finest))
    gaps = np.diff(distinct / 2)
    usual = 2 * float(np.partition(gaps, (len(gaps) - 1) // 2)[(len(gaps) - 1) // 2])
    if 2 * len(distinct) > len(values):  # they hardly repeat, so their gaps show only the density
        return float(min(usual, max(finest, 1e-3 * usual)))
    return float(min(usual, middle or np.inf))
