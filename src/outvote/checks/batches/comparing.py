"""One feature's bins, before and after. A change counts if it is both large and beyond chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import hypergeom

from outvote.checks.batches.profile import Histogram

UNKNOWN, BLANK = -2, -1
_STRAYING = 1.5  # a healthy batch strays up to so many times as far as the training's periods did


@dataclass(frozen=True)
class Comparison:
    histogram: Histogram
    values: np.ndarray  # the batch's
    chance: float  # of a false alarm in each test

    @cached_property
    def before(self) -> np.ndarray:
        return self.histogram.counts.sum(axis=0)

    @cached_property
    def after(self) -> np.ndarray:
        return self.histogram.tally(self.values)

    def share_moved(self, bins: int | np.ndarray, least: float) -> bool:
        """Whether these bins' share left the range of the training's periods by `least` or more."""
        before, after = self.before[bins].sum(), self.after[bins].sum()
        periods = self.histogram.counts[self.histogram.counts.sum(axis=1) > 0]
        shares = periods[:, np.atleast_1d(bins)].sum(axis=1) / periods.sum(axis=1)
        usual, own = before / self.before.sum(), after / self.after.sum()
        margin = (_STRAYING - 1) * np.ptp(shares)
        is_outside = not shares.min() - margin <= own <= shares.max() + margin
        is_real = differs(before, self.before.sum(), after, self.after.sum(), self.chance)
        return bool(abs(own - usual) >= least and is_outside and is_real)

    def distance(self, least: float) -> float:
        """Between the filled cells, if it is beyond chance and `least` more than periods strayed.

        It is Kolmogorov's distance for a number. For a category it is the share of the rows that
        would have to change their level.
        """
        before, after = self.before[:UNKNOWN], self.after[:UNKNOWN]
        if not (before.sum() and after.sum()):
            return 0.0
        periods = [own for own in self.histogram.counts[:, :UNKNOWN] if own.sum()]
        strayed = [self._apart(before, own) - self._noise(before, own, 0.5) for own in periods]
        allowed = _STRAYING * max(np.quantile(strayed, 0.9), 0) if len(periods) > 1 else 0
        found = self._apart(before, after)
        bar = max(least + min(allowed, 0.9 - least), self._noise(before, after, self.chance))
        return found if found > bar else 0.0

    def is_alike(self) -> bool:
        """Whether nothing speaks against the batch, by a stricter measure than `distance`."""
        before, after = self.before[:BLANK], self.after[:BLANK]
        bar = 0.06 + self._noise(before, after, 0.2) if before.sum() and after.sum() else -1
        return bar > 0 and self._apart(before, after) <= bar

    def _apart(self, first: np.ndarray, second: np.ndarray) -> float:
        gaps = first / first.sum() - second / second.sum()
        return float(
            np.abs(gaps).sum() / 2 if self.histogram.is_category else np.abs(gaps.cumsum()).max()
        )

    def _noise(self, first: np.ndarray, second: np.ndarray, chance: float) -> float:
        """What sampling alone exceeds with that chance: by Massart's bound, or McDiarmid's."""
        inverse = 1 / first.sum() + 1 / second.sum()
        pooled = (first + second) / (first + second).sum()
        mean = np.sqrt(inverse * pooled / (2 * np.pi)).sum() if self.histogram.is_category else 0
        return float(mean + np.sqrt(inverse * np.log((1 if mean else 2) / chance) / 2))


def differs(first: float, of_first: float, second: float, of_second: float, chance: float) -> bool:
    """Fisher's exact test of two counts."""
    counts = np.round([of_first + of_second, first + second, of_second]).astype(int)
    return bool(min(hypergeom.cdf(second, *counts), hypergeom.sf(second - 1, *counts)) < chance / 2)
