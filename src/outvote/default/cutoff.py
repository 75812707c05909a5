"""The automatic cut-off, and the scale that puts a typical row at 0 and the cut-off at 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import ks_2samp

from outvote.core.record import Record
from outvote.ensembles.sampling import least_odd_rows

_FALSE_ALARMS = 0.001  # the share of ordinary rows that a cut-off would flag
_TAIL = 0.02
_TRIMS = (0.8, 0.9)
_MOST_FLAGGED = 0.14  # more rows than this are a group of their own, not outliers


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


def as_score(ratio: np.ndarray) -> np.ndarray:
    """Evidence beside the jury's, as a multiple of its own limit, on the scale of the scores.

    It counts from two thirds of the limit. Past it, it levels off, so as not to bury the jury's.
    """
    past = np.maximum(ratio, 1)
    return np.minimum(3 * ratio - 2, 1 + 0.6 * (1 - past**-2) + 0.05 * np.log(past))


def find_cutoff(
    scores: np.ndarray, imitate: Callable[[np.ndarray], np.ndarray], width: int
) -> float:
    """`imitate(rows)` scores outlier-free rows that look like those training rows.

    The cut-off is what look-alikes of all rows hardly ever reach. But where they fail to imitate a
    table, they are wilder than its ordinary rows, and would hide its outliers. If its scores also
    have a long tail, the cut-off moves to what look-alikes of the least odd rows hardly reach.
    """
    ordinary = imitate(np.arange(len(scores)))
    strict = rarely_reached(ordinary)
    doubt = _mismatch(scores, ordinary, width) * _long_tail(scores)
    for share in _TRIMS if doubt else ():
        relaxed = rarely_reached(imitate(least_odd_rows(scores, share)))
        if (scores > relaxed).mean() <= _MOST_FLAGGED:
            return strict - doubt * max(strict - relaxed, 0)
    return strict


def rarely_reached(ordinary: np.ndarray) -> float:
    """A far quantile, from an exponential fit to the tail, which is steadier than its last few."""
    tail = float(np.clip(20 / len(ordinary), _TAIL, 0.5))
    start = np.quantile(ordinary, 1 - tail)
    excess = np.maximum(ordinary - start, 0).mean() / tail
    return float(start + excess * np.log(tail / _FALSE_ALARMS))


def _mismatch(scores: np.ndarray, ordinary: np.ndarray, width: int) -> float:
    """From 0 to 1. Chance explains some, and so does a fit that flatters its own few rows."""
    distance = ks_2samp(scores, ordinary, method="asymp").statistic
    excused = 1.36 * np.sqrt(1 / len(scores) + 1 / len(ordinary)) + 0.7 * width / len(scores)
    return float(np.interp(distance - excused, [0.04, 0.1], [0, 1]))


def _long_tail(scores: np.ndarray) -> float:
    """From 0 to 1. A second cluster of ordinary rows ends sooner than a Gaussian tail does."""
    median, shoulder, tail = np.quantile(scores, [0.5, 0.85, 0.98])
    return float(np.interp((tail - shoulder) / max(shoulder - median, 1e-9), [0.7, 0.9], [0, 1]))
