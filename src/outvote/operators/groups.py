"""A number's median in each group of a key."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.operators.graph import Operator
from outvote.stats.groups import SortedGroups
from outvote.stats.robust import spread_of


@dataclass(frozen=True, eq=False)
class GroupMedians(Operator):
    """Each group's median without the row itself, shrunk towards 0 as far as it is uncertain."""

    middles: np.ndarray  # (lower or upper, group): the same in a group of odd size; NaN if unknown
    weights: np.ndarray  # from 0 to 1: what shrinking leaves of each median
    variances: np.ndarray  # that are left in each median

    @classmethod
    def fit(cls, codes: np.ndarray, size: int, residuals: np.ndarray) -> Self:
        """The code `size` is for rows in no group."""
        known = np.isfinite(residuals) & (codes < size)
        codes, residuals = codes[known], residuals[known]
        groups = SortedGroups(residuals, codes, size + 1)
        counts = groups.counts
        middles = np.array([groups.at((counts - 1) // 2), groups.at(counts // 2)])
        middles[:, counts < 2] = np.nan
        unshrunk = cls(middles, np.ones(len(counts)), np.zeros(len(counts)))
        offsets = unshrunk.apply(codes, residuals)
        if not (inside := np.isfinite(offsets)).any():
            return unshrunk
        within = spread_of(residuals - offsets) ** 2
        between = max(np.mean(offsets[inside] ** 2 - within / counts[codes][inside]), 1e-300)
        weights = np.where(counts < 2, 0, between / (between + within / np.maximum(counts - 1, 1)))
        return cls(middles, weights, (1 - weights) * between)

    def apply(self, codes: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """NaN in an unknown group. As with neighbours, one exact match is skipped."""
        lower, upper = self.middles[:, codes]
        to_lower, to_upper = np.abs(residuals - lower), np.abs(residuals - upper)
        is_itself = np.minimum(to_lower, to_upper) <= 1e-6 * (upper - lower)
        return self.weights[codes] * np.where((to_lower < to_upper) != is_itself, lower, upper)
