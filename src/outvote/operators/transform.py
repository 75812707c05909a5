"""A number as it is, or in logarithms, where products are sums and skew is gone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from outvote.kernels.jit import kernel, read_only
from outvote.operators.graph import Operator

_FAR = 1e100  # units at which a plain value is held, so that its square is finite


@dataclass(frozen=True, eq=False)
class Transform(Operator):
    """Maps values to `(x - centre) / unit`, and in logarithms to the inverse sinh of that.

    `invert` and `stretch` take arrays or nodes.
    """

    centre: float
    unit: float
    is_log: bool
    step: float  # the finest difference that the values show
    far: float = _FAR

    @classmethod
    def candidates(cls, ascending: np.ndarray, step: float) -> list[Self]:
        """For finite values: the plain transform, and the logarithm if few are negative."""
        n = len(ascending)
        low, middle, high = ascending[[n // 10, n // 2, -1 - n // 10]].tolist()
        found = [cls(middle, max(high / 2 - low / 2, step), False, step)]
        positive = ascending[ascending.searchsorted(0, "right") :]
        if low >= 0 and np.count_nonzero(positive[1:] > positive[:-1]) > 1:
            # So far below every usual value that the inverse sinh is a true logarithm there.
            unit = max(positive[0], positive[len(positive) // 50] / 100) / 100
            if ascending[n // 50] <= 0:  # a value near zero is then as ordinary as 0
                unit = positive[len(positive) // 20]
            found.append(cls(0.0, float(unit), True, step))
        return found

    def apply(self, values: np.ndarray, floor: float = -np.inf) -> np.ndarray:
        """NaN for a blank, a word, or a value up to the floor."""
        scaled, bounds = np.empty(len(values)), (float(floor), float(self.far))
        _scale(read_only(values), float(self.centre), float(self.unit), *bounds, scaled)
        return np.arcsinh(scaled, out=scaled) if self.is_log else scaled

    def invert(self, transformed: Any) -> Any:
        with np.errstate(over="ignore"):
            return self.centre + self.unit * (np.sinh(transformed) if self.is_log else transformed)

    def stretch(self, transformed: Any) -> Any:
        """How many of the user's units one transformed unit is, at these transformed values."""
        return (
            self.unit * np.cosh(np.minimum(np.abs(transformed), 300)) if self.is_log else self.unit
        )


@kernel
def _scale(
    values: np.ndarray, centre: float, unit: float, floor: float, far: float, scaled: np.ndarray
) -> None:
    for row in range(len(values)):
        own = min(max((values[row] / 2 - centre / 2) / unit * 2, -far), far)
        scaled[row] = own if floor < values[row] < np.inf else np.nan
