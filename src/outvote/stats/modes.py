"""Sorted numbers as the stretches in which they lie dense."""

from typing import NamedTuple

import numpy as np

from outvote.kernels.jit import helper, kernel, read_only
from outvote.stats.testing import minority

_GAP = 4  # rows that spread so many times wider than those beside them lie across a gap
_SCATTER = 0.01  # errors can be this share of the rows in each e-fold of distance from the middle


class Part(NamedTuple):
    values: np.ndarray
    below: int = 0  # how many scattered values make its tail on each side
    above: int = 0


def split(values: np.ndarray, step: float) -> list[Part]:
    """Sorted values as stretches that are dense throughout, without the scattered rest."""
    n, find = len(values), values.searchsorted
    ends = _dense_ranges(read_only(values), step)
    spans = [(int(find(low)), int(find(high, "right"))) for low, high in ends]
    if 2 * sum(stop - first for first, stop in spans) <= n:
        return [Part(values)]
    parts, around = [], [(0, 0), *spans, (n, n)]
    for (_, earlier), (first, stop), (later, _) in zip(around, spans, around[2:], strict=False):
        # Up to half as far again from its middle, the scattered values are a stretch's own tails.
        low, middle, high = values[[first, (first + stop) // 2, stop - 1]].tolist()
        below = first - max(int(find(low + (low - middle) / 2)), earlier)
        above = min(int(find(high + (high - middle) / 2, "right")), later) - stop
        parts.append(Part(values[first:stop], max(below, 0), max(above, 0)))
    return parts


def _dense_ranges(values: np.ndarray, step: float) -> list[list[float]]:
    """The ends of each run of dense windows, and each spike that lies in none."""
    n, k = len(values), minority(len(values))
    thinned, shares, spikes = np.empty((3, n))
    count, spiked = _thin(values, k, thinned, shares, spikes)
    low, middle, high = values[[n // 10, n // 2, -1 - n // 10]].tolist()
    unit, ends = max(high - middle, middle - low, step), np.empty((n // k + 1, 2))
    found = _runs(thinned[:count], shares, k, float(step), middle, float(unit), ends)
    runs = ends[:found].tolist()
    alone = (own for own in spikes[:spiked].tolist() if not any(a <= own <= b for a, b in runs))
    return sorted([*runs, *([own, own] for own in alone)])


@kernel
def _thin(
    values: np.ndarray, k: int, thinned: np.ndarray, shares: np.ndarray, spikes: np.ndarray
) -> tuple[int, int]:
    """Beside a spike every other value would look sparse, so copies count only a few times.

    `shares` gets the share of all rows up to each value that is kept.
    """
    start, count, spiked, share, most = 0, 0, 0, 0.0, max(1, k // 8)
    for stop in range(1, len(values) + 1):
        if stop < len(values) and values[stop] == values[start]:
            continue
        copies = min(stop - start, most)
        for _ in range(copies):
            share += (stop - start) / copies / len(values)
            thinned[count], shares[count], count = values[start], share, count + 1
        if stop - start > k:
            spikes[spiked], spiked = values[start], spiked + 1
        start = stop
    return count, spiked


@kernel
def _runs(
    values: np.ndarray,
    shares: np.ndarray,
    k: int,
    step: float,
    middle: float,
    unit: float,
    ends: np.ndarray,
) -> int:
    """Runs of windows of k values that are neither scattered nor across a gap."""
    count, half, found, last = len(values) - k, (k + 1) // 2, 0, -k - 1
    widths, narrowest = np.full(max(count, 0) + 4 * k, np.inf), np.inf
    for first in range(count):
        widths[2 * k + first] = width = values[first + k] - values[first] + step
        narrowest = min(narrowest, width)
    for first in range(count):
        # Two steps away too, since the next window can lie across the same gap.
        before = min(widths[first], widths[first + k]) if first >= k else 0.0
        after = min(widths[first + 3 * k], widths[first + 4 * k]) if first + k < count else 0.0
        is_dense = widths[2 * k + first] <= _GAP * max(before, after, narrowest)
        for start in (first, first + k - half):  # each half, so that a spike cannot carry both
            low, high = (values[start] - middle) / unit, (values[start + half] - middle) / unit
            is_dense = is_dense and _is_thick(shares[start + half] - shares[start], low, high)
        if is_dense:
            if first - last > k:
                ends[found, 0], found = values[first], found + 1
            ends[found - 1, 1], last = values[first + k], first
    return found


@helper
def _is_thick(share: float, low: float, high: float) -> bool:
    """The first test implies the second, and spares most of its logarithms."""
    folds = share / _SCATTER
    return folds >= high - low or folds >= np.arcsinh(high) - np.arcsinh(low)
