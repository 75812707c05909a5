"""The level of a number in each group of a key, and the search for the key that explains most."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.default.checks.keys import Key, Keys
from outvote.kernels.jit import kernel

SPREAD = 0.75  # a spread is this quantile of the distances from the expected value
_PRIOR_ROWS = 8  # the weight of all groups' spread in each one's own
_LEAST_GAIN = 0.1  # in log likelihood for each row: less is not worth a condition in a reason
_CHANCE_GAIN = 15  # in all: the best of many useless keys hardly gains more
_PAIRED = 8  # so many of the smallest keys are tried in pairs, even if each alone says nothing


@dataclass(frozen=True, eq=False)
class Levels(Record):
    """Each group's median without the row itself, drawn towards 0 as far as it is uncertain."""

    key: Key
    middles: np.ndarray  # (lower or upper, group): the same in a group of odd size; NaN if unknown
    trust: np.ndarray  # from 0 to 1
    doubt: np.ndarray  # the variance that is left in each level

    @classmethod
    def fit(cls, key: Key, codes: np.ndarray, residuals: np.ndarray) -> Self:
        known = np.isfinite(residuals) & (codes < key.size)
        groups = Sorted(residuals[known], codes[known], key.size + 1)
        counts = groups.counts
        middles = np.array([groups.at((counts - 1) // 2), groups.at(counts // 2)])
        middles[:, counts < 2] = np.nan
        rough = cls(key, middles, np.ones(len(counts)), np.zeros(len(counts)))
        offsets = rough.offsets(codes[known], residuals[known])
        if not (inside := np.isfinite(offsets)).any():
            return rough
        within = spread_of(residuals[known] - offsets) ** 2
        between = max(np.mean(offsets[inside] ** 2 - within / counts[codes[known]][inside]), 1e-300)
        trust = np.where(counts < 2, 0, between / (between + within / np.maximum(counts - 1, 1)))
        return cls(key, middles, trust, (1 - trust) * between)

    def offsets(self, codes: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """NaN in an unknown group. As with neighbours, one exact match is skipped."""
        lower, upper = self.middles[:, codes]
        to_lower, to_upper = np.abs(residuals - lower), np.abs(residuals - upper)
        is_itself = np.minimum(to_lower, to_upper) <= 1e-6 * (upper - lower)
        return self.trust[codes] * np.where((to_lower < to_upper) != is_itself, lower, upper)


class Sorted:
    """Values in order within their groups."""

    def __init__(self, values: np.ndarray, codes: np.ndarray, size: int) -> None:
        order = np.argsort(values)
        narrow = codes[order].astype(np.min_scalar_type(size))  # 16 bits get a radix sort
        self._values = np.append(values[order[np.argsort(narrow, kind="stable")]], np.nan)
        self.counts = np.bincount(codes, minlength=size)
        self._starts = self.counts.cumsum() - self.counts

    def at(self, places: np.ndarray) -> np.ndarray:
        return self._values[np.where(self.counts > 0, self._starts + places, -1)]


def spread_of(residuals: np.ndarray) -> float:
    distances = np.abs(residuals[np.isfinite(residuals)])
    place = int(SPREAD * (len(distances) - 1))
    return float(np.partition(distances, place)[place]) if len(distances) else 0.0


def median_of(values: np.ndarray) -> float:
    """Of the finite ones, or 0. NumPy's own takes several times as long on a short column."""
    known = values[np.isfinite(values)]
    if not len(known):
        return 0.0
    known.partition(half := len(known) // 2)
    return float(known[half] if len(known) % 2 else (known[:half].max() + known[half]) / 2)


def spreads_by_group(residuals: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """Never set by a group's farthest row. A wide group is believed sooner than a narrow one."""
    known, pooled = np.isfinite(residuals), spread_of(residuals)
    groups = Sorted(np.abs(residuals[known]), codes[known], size + 1)
    counts = np.where(groups.counts > 2, groups.counts, 0)
    own = np.nan_to_num(groups.at(np.minimum(SPREAD * counts, counts - 2).clip(0).astype(int)))
    return np.sqrt((counts * own**2 + _PRIOR_ROWS * pooled**2) / (counts + _PRIOR_ROWS))


def best_key(
    keys: Keys, rows: np.ndarray, residuals: np.ndarray, allowed: Sequence[int], used: Sequence[int]
) -> tuple[int, ...]:
    """The key or the pair that predicts these rows' residuals best, if any is worth having."""
    known = np.isfinite(residuals)
    unit = spread_of(residuals) or np.abs(residuals[known]).mean() if known.any() else 0
    if not (allowed and unit):
        return ()
    tamed, rows = np.arcsinh(residuals[known] / (3 * unit)), rows[known]
    codes, sizes = keys.codes.take(rows, axis=1), np.array([key.size for key in keys.keys])
    fresh = [index for index in allowed if index not in used]

    def gains(candidates: list[tuple[int, ...]]) -> dict[tuple[int, ...], float]:
        pairs = np.array([(each[0], each[-1]) for each in candidates], np.int64).reshape(-1, 2)
        found = np.zeros(len(pairs))
        _gains(tamed, np.ascontiguousarray(codes), sizes, pairs, found)
        return dict(zip(candidates, found.tolist(), strict=True))

    singles, bar = gains([(index,) for index in fresh]), max(_LEAST_GAIN, _CHANCE_GAIN / len(rows))
    for index in [index for (index,) in singles if keys.is_graded(index)]:
        # Where a number's neighbouring values predict as well as its own, it is a quantity.
        if singles[index,] > bar and _merged_gain(tamed, codes[index]) > singles[index,] - bar / 2:
            del singles[index,]
    allowed = [index for index in allowed if not keys.is_graded(index)]
    leaders = [
        *used,
        *(each[0] for each in singles if singles[each] == max(singles.values()) > bar),
    ]
    smallest = sorted(allowed, key=lambda index: sizes[index])[: 0 if used else _PAIRED]
    pairs = [*combinations(smallest, 2), *((a, b) for a in leaders for b in allowed)]
    paired = gains([pair for pair in dict.fromkeys(pairs) if keys.can_pair(*pair)])
    # A pair must beat what its two keys would gain one after the other.
    for pair, gain in paired.items():
        if gain > bar + sum(max(singles.get((index,), 0), 0) for index in pair):
            singles[pair] = gain
    best = max(singles, key=singles.__getitem__, default=())
    return best if best and singles[best] > bar else ()


def _merged_gain(values: np.ndarray, codes: np.ndarray) -> float:
    merged, gain = codes[None] // 2, np.zeros(1)
    _gains(values, merged, np.array([merged.max() + 1], np.int64), np.zeros((1, 2), np.int64), gain)
    return float(gain[0])


@kernel
def _gains(
    values: np.ndarray, codes: np.ndarray, sizes: np.ndarray, pairs: np.ndarray, gains: np.ndarray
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
        gains[index] = np.log(before / max(after, 1e-9 * before)) if before else 0.0
