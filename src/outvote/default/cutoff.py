"""The automatic cut-off, and the scale that puts a typical row at 0 and the cut-off at 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record

_FALSE_ALARMS = 0.001  # the share of ordinary rows that a cut-off would flag
_TAIL = 0.02


@dataclass(frozen=True, eq=False)
class Cutoff(Record):
    typical: float
    limit: float

    @classmethod
    def fit(cls, scores: np.ndarray, limit: float) -> Self:
        """For z-scores, so a cut-off within 1 of the median could only be splitting noise."""
        typical = float(np.median(scores))
        return cls(typical, max(limit, typical + 1))

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.typical) / (self.limit - self.typical)


@dataclass(frozen=True, eq=False)
class Ramp(Record):
    """Puts evidence beside the jury's, as a multiple of its own limit, on the scale of the scores.

    It counts only as it nears the limit. Past it, it levels off, so as not to bury the jury's.
    """

    slope: float = 3.0
    step: float = 0.6
    growth: float = 0.05

    def apply(self, ratio: np.ndarray) -> np.ndarray:
        past = np.maximum(ratio, 1)
        beyond = 1 + self.step * (1 - past**-2) + self.growth * np.log(past)
        return np.minimum(1 + self.slope * (ratio - 1), beyond)


@dataclass(frozen=True, eq=False)
class Blend(Record):
    """One score from the jury's and the worst cell's, each a multiple of its own limit.

    A row is flagged if either is past 1. Among flagged rows, both count.
    """

    slope: float = 10.0  # a cell lifts an unflagged row only as it nears its limit
    jury_weight: float = 1.6
    step: float = 0.2  # that a cell adds as it gets clear of its limit
    cell_weight: float = 0.2
    growth: float = 0.05  # the jury's part levels off, since a harmless rare flag can startle it

    def apply(self, votes: np.ndarray, worst: np.ndarray) -> np.ndarray:
        past = np.maximum(votes, 1)
        jury = votes.clip(0, 1) + 1 - 1 / past + self.growth * np.log(past)
        past = np.maximum(worst, 1)
        flagged = (
            1
            + self.jury_weight * jury
            + self.step * (1 - past**-2)
            + self.cell_weight * np.log(past)
        )
        unflagged = np.maximum(votes, 1 + self.slope * (np.minimum(worst, 1) - 1))
        return np.where((votes > 1) | (worst > 1), flagged, unflagged)


def rarely_reached(ordinary: np.ndarray) -> float:
    """A far quantile, from an exponential fit to the tail, which is steadier than its last few."""
    tail = float(np.clip(20 / len(ordinary), _TAIL, 0.5))
    start = np.quantile(ordinary, 1 - tail)
    excess = np.maximum(ordinary - start, 0).mean() / tail
    return float(start + excess * np.log(tail / _FALSE_ALARMS))
