"""How far out a value is."""

from dataclasses import dataclass

import numpy as np

from outvote.core.record import Record

_NOISE = 1e-9


def rarity(count: np.ndarray | float, total: np.ndarray | float) -> np.ndarray:
    """How many deviations out an event of `count` in `total` is taken to be.

    One in 100 gives 3.4 and one in 1,000 gives 5.7: more than a Gaussian tail would, because a
    separate kind of value says more than a slightly larger one.
    """
    return np.maximum(np.log(np.maximum(total, 1) / np.maximum(count, 0.25)) - 1.2, 0)


@dataclass(frozen=True, eq=False)
class Tails(Record):
    """Deviations from the median, scaled on each side so that its outer 2% look Gaussian.

    On a side where nearly nothing deviates, deviating at all is rare, and counts by `rarity`.
    """

    centre: np.ndarray
    spreads: np.ndarray  # (low or high, column)
    jumps: np.ndarray  # the same; 0 on an ordinary side

    def deviations(self, X: np.ndarray) -> np.ndarray:
        """0 or more, and 0 for NaN."""
        gaps = np.nan_to_num(X - self.centre)
        high, gaps = gaps > 0, np.abs(gaps)
        z = gaps / np.where(high, self.spreads[1], self.spreads[0])
        if self.jumps.any():
            jumps = np.where(high, self.jumps[1], self.jumps[0]) * (gaps > _NOISE)
            rare = jumps > 0
            z[rare] = np.maximum(jumps[rare] + np.log((1 + z[rare]) / 2), 0)
        return z
