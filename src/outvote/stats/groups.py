"""Statistics of values within groups, and how well a grouping predicts them."""

from typing import NamedTuple, Self

import numpy as np

from outvote.kernels.jit import kernel
from outvote.stats.robust import SPREAD, spread_of

_PRIOR_ROWS = 8  # the weight of all groups' spread in each one's own


class SortedGroups:
    """Values in order within their groups."""

    def __init__(self, values: np.ndarray, codes: np.ndarray, size: int) -> None:
        order = np.argsort(values)
        narrow = codes[order].astype(np.min_scalar_type(size))  # 16 bits get a radix sort
        self._values = np.append(values[order[np.argsort(narrow, kind="stable")]], np.nan)
        self.counts = np.bincount(codes, minlength=size)
        self._starts = self.counts.cumsum() - self.counts

    def at(self, places: np.ndarray) -> np.ndarray:
        """Each group's value at its place; NaN for an empty group."""
        return self._values[np.where(self.counts > 0, self._starts + places, -1)]

    def medians(self) -> np.ndarray:
        return self.at((self.counts - 1) // 2) / 2 + self.at(self.counts // 2) / 2


def spreads_by_group(residuals: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """Never set by a group's farthest row. A wide group is believed sooner than a narrow one."""
    known, pooled = np.isfinite(residuals), spread_of(residuals)
    groups = SortedGroups(np.abs(residuals[known]), codes[known], size + 1)
    counts = np.where(groups.counts > 2, groups.counts, 0)
    own = np.nan_to_num(groups.at(np.minimum(SPREAD * counts, counts - 2).clip(0).astype(int)))
    return np.sqrt((counts * own**2 + _PRIOR_ROWS * pooled**2) / (counts + _PRIOR_ROWS))


class PairCounts(NamedTuple):
    """The weight of each pair of a group and a value that occurs, by group and heaviest first."""

    groups: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    firsts: np.ndarray  # the place of each occupied group's heaviest pair

    @classmethod
    def of(cls, groups: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """From codes. Without `weights`, each row counts once."""
        stride = int(values.max(initial=0)) + 1
        pairs, which = np.unique(groups.astype(np.int64) * stride + values, return_inverse=True)
        totals = np.bincount(which, weights).astype(float)
        order = np.lexsort((-totals, pairs // stride))
        own, value = np.divmod(pairs[order], stride)
        return cls(own, value, totals[order], np.flatnonzero(np.diff(own, prepend=-1)))

    def leaders(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of `size` groups: its heaviest value, that one's weight, and the next weight."""
        value, (first, second) = np.zeros(size, np.int64), np.zeros((2, size))
        occupied, is_next = self.groups[self.firsts], np.diff(self.groups, append=-1) == 0
        value[occupied], first[occupied] = self.values[self.firsts], self.weights[self.firsts]
        second[occupied] = np.where(is_next, np.roll(self.weights, -1), 0)[self.firsts]
        return value, first, second


def gains(
    values: np.ndarray, codes: np.ndarray, sizes: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """For each pair of keys, the log likelihood that its groups' means gain on a row left out.

    `codes` are laid out (key, row), and a key's size is its code for no group. A key that is paired
    with itself stands alone.
    """
    found = np.zeros(len(pairs))
    _gains(values, np.ascontiguousarray(codes, np.int32), sizes.astype(np.int64), pairs, found)
    return found


def is_graded(values: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether a number that groups these values is a quantity, and no key.

    Then two of its neighbouring values, taken as one group, predict about as well as each alone.
    """
    codes = np.array([ranks, ranks // 2])
    alone, merged = gains(values, codes, codes.max(axis=1) + 1, np.array([[0, 0], [1, 1]]))
    return bool(merged > 0.75 * alone)


@kernel
def _gains(
    values: np.ndarray, codes: np.ndarray, sizes: np.ndarray, pairs: np.ndarray, found: np.ndarray
) -> None:
    """By how much the mean of the other rows in its group lowers a row's absolute error."""
    n, mean = len(values), values.mean()
    groups, before, squares = np.empty(n, np.int64), 0.0, 0.0
    for value in values:
        before, squares = before + abs(value - mean), squares + (value - mean) ** 2
    for index in range(len(pairs)):
        a, b = pairs[index, 0], pairs[index, 1]
        stride = sizes[b] if a != b else 0
        size = sizes[a] * max(stride, 1)
        counts, sums = np.zeros(size + 1, np.int32), np.zeros(size + 1)
        for row in range(n):
            is_known = codes[a, row] < sizes[a] and codes[b, row] < sizes[b]
            group = codes[a, row] * stride + codes[b, row] if is_known else size
            groups[row] = group
            counts[group] += 1
            sums[group] += values[row] - mean
        counts[size], within, freedom, after = 1, 0.0, 1e-9, 0.0
        for row in range(n):
            count = counts[groups[row]]
            if count > 1:
                within += (values[row] - mean - sums[groups[row]] / count) ** 2
                freedom += 1 - 1 / count
        within /= freedom
        prior_rows = within / max(squares / n - within, 1e-9 * squares / n) + 1e-9
        for row in range(n):
            own, count = values[row] - mean, counts[groups[row]]
            others = (sums[groups[row]] - own) / (count - 1 + prior_rows) if count > 1 else 0.0
            after += abs(own - others)
        found[index] = np.log(before / max(after, 1e-9 * before)) if before else 0.0
