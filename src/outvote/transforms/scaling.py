"""Column scalings, learnt in float64 and safe for any finite input."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.kernels.jit import kernel


@dataclass(frozen=True, eq=False)
class Scaling(Record):
    """Maps each column to `(x - centre) / spread`.

    Astronomical results are compressed. They keep their order, yet their squares fit a float32.
    """

    centre: np.ndarray
    spread: np.ndarray
    knee: float = 1e6  # scaled values grow only logarithmically beyond this

    def __post_init__(self) -> None:
        check_array("centre", self.centre, np.float64, None)
        check_array("spread", self.spread, np.float64, len(self.centre))
        if not (np.isfinite(self.centre).all() and (self.spread > 0).all()):
            raise ValueError("a scaling needs finite centres and positive spreads")

    @classmethod
    def around(cls, centre: np.ndarray, spread: np.ndarray) -> Self:
        """A constant column gets its own size as its unit, so that it counts if it ever moves."""
        unit = np.where(centre == 0, 1.0, np.abs(centre))
        return cls(centre, np.where(spread > 0, np.minimum(spread, np.finfo(float).max), unit))

    @classmethod
    def min_max(cls, X: np.ndarray) -> Self:
        """Sends the rows of X into [0, 1]."""
        low = X.min(axis=0)
        with np.errstate(over="ignore"):
            return cls.around(low, X.max(axis=0) - low)

    @classmethod
    def standard(cls, X: np.ndarray) -> Self:
        """The mean and the standard deviation."""
        frame = cls.min_max(X)  # within it no square overflows or vanishes
        unit = frame.apply(X, np.float64)
        centre = frame.centre + frame.spread * unit.mean(axis=0)
        return cls.around(centre, frame.spread * unit.std(axis=0))

    @classmethod
    def uniform(cls, X: np.ndarray) -> Self:
        """One power of two for all columns. Distances keep their proportions and come near 1."""
        half = X[:: 1 + len(X) // 64] / 2  # differences of whole values can overflow
        centre = 2 * np.median(half, axis=0)
        typical = np.abs(half - centre / 2).max(axis=1)
        typical = np.median(typical[typical > 0]) if typical.any() else np.abs(X).max()
        return cls(centre, np.full(len(centre), np.ldexp(0.5, max(np.frexp(typical)[1], -1000))))

    def apply(self, X: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        X = np.require(X, np.float64, ["C", "W"])
        if X.shape[1:] != self.centre.shape:
            raise ValueError(f"expected rows of {len(self.centre)} values; got shape {X.shape}")
        scaled: np.ndarray = np.empty(X.shape, dtype)
        _scale(X, self.centre, self.spread, float(self.knee), scaled)
        return scaled


def fenced(X: np.ndarray) -> np.ndarray:
    """Columns clipped 30 spans beyond their bulk, so that no absurd value sets the scale."""
    edge = min(max(1, len(X) // 100), (len(X) - 1) // 3)
    ordered = np.sort(X, axis=0)
    low, high = ordered[edge], ordered[-1 - edge]
    with np.errstate(over="ignore"):
        margin = np.where(high > low, 30 * (high - low), np.inf)
        return np.clip(X, low - margin, high + margin)


@kernel
def _scale(
    X: np.ndarray, centre: np.ndarray, spread: np.ndarray, knee: float, scaled: np.ndarray
) -> None:
    """The first loop has no branch, so it becomes vector code. The second is rarely needed."""
    for row in range(X.shape[0]):
        far = False
        for column in range(X.shape[1]):
            scaled[row, column] = value = (X[row, column] - centre[column]) / spread[column]
            far |= abs(value) > knee
        for column in range(X.shape[1] if far else 0):
            half = X[row, column] / 2 - centre[column] / 2  # the whole difference can overflow
            scaled[row, column] = value = half / spread[column] * 2
            if abs(value) > knee:
                excess = np.log(abs(half)) - np.log(spread[column]) - np.log(knee / 2)
                scaled[row, column] = np.copysign(knee * (1 + excess), half)
