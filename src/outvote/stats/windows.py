"""Kernels over groups of rows, each of which lies between two of the `starts`."""

import numpy as np

from outvote.kernels.jit import helper, inline, kernel

_FEW = 48


@helper
def _select(values: np.ndarray, rank: int) -> float:
    """Quickselect, with partitions that do not branch."""
    low, high = 0, len(values)
    while True:
        pivot, below, equal = values[(low + high) // 2], low, 0
        for place in range(low, high):
            value = values[place]
            values[place], values[below] = values[below], value
            below += value < pivot
            equal += value == pivot
        if below <= rank < below + equal:
            return pivot
        if rank < below:
            high = below
            continue
        low = below
        for place in range(below, high):
            value = values[place]
            values[place], values[low] = values[low], value
            low += value == pivot


@kernel
def quantiles(
    values: np.ndarray, starts: np.ndarray, shares: np.ndarray, most: int, result: np.ndarray
) -> None:
    drawn = np.empty(most)
    for group in range(len(starts) - 1):
        size, count = starts[group + 1] - starts[group], 0
        for draw in range(min(size, most)):
            # Multiples of the golden ratio are spread evenly, and in step with no season.
            place = draw if size <= most else int(draw * 0.6180339887498949 % 1 * size)
            drawn[count] = values[starts[group] + place]
            count += not np.isnan(drawn[count])
        for index in range(len(shares) if count else 0):
            result[index, group] = _select(drawn[:count], int(shares[index] * (count - 1) + 0.5))


@kernel
def running_max(values: np.ndarray, starts: np.ndarray) -> None:
    for entity in range(len(starts) - 1):
        for row in range(starts[entity] + 1, starts[entity + 1]):
            values[row] = max(values[row], values[row - 1])


@kernel
def moved(values: np.ndarray, starts: np.ndarray, by: np.ndarray, result: np.ndarray) -> None:
    for entity in range(len(starts) - 1):
        start, stop = starts[entity], starts[entity + 1]
        for row in range(start, stop):
            result[row] = values[min(max(row + by[entity], start), stop - 1)]


@helper
def _span(starts: np.ndarray, entity: int, width: int) -> tuple[int, int, int]:
    """An entity's rows, and the width of a window that fits among them."""
    return starts[entity], starts[entity + 1], min(width, starts[entity + 1] - starts[entity])


@kernel
def running_mean(values: np.ndarray, starts: np.ndarray, width: int, result: np.ndarray) -> None:
    for entity in range(len(starts) - 1):
        start, stop, own = _span(starts, entity, width)
        total = values[start : start + own].sum()
        for row in range(start, stop):
            first = row - own // 2
            if start < first <= stop - own:
                total += values[first + own - 1] - values[first - 1]
            result[row] = total / own


@inline
def _replace_sorted(window: np.ndarray, others: np.ndarray, old: float, new: float) -> None:
    """In vector code. `others` has room for the values that stay, between two infinities."""
    for place in range(len(window) - 1):
        own, following = window[place], window[place + 1]
        others[place + 1] = own if own < old else following
    for place in range(len(window)):
        below, above = others[place], others[place + 1]
        raised = below if below > new else new
        window[place] = raised if raised < above else above


@kernel
def running_median(values: np.ndarray, starts: np.ndarray, width: int, result: np.ndarray) -> None:
    for entity in range(len(starts) - 1):
        start, stop, own = _span(starts, entity, width)
        window = values[start : start + own].copy()
        window.sort()
        others = np.full(own + 1, np.inf)
        others[0] = -np.inf
        for row in range(start, stop):
            first = row - own // 2
            if start < first <= stop - own:
                _replace_sorted(window, others, values[first - 1], values[first + own - 1])
            result[row] = (window[(own - 1) // 2] + window[own // 2]) / 2


@inline
def _sort(values: np.ndarray) -> None:
    """A few are sorted sooner by insertions that do not branch."""
    if len(values) > _FEW:
        values.sort()
        return
    for last in range(1, len(values)):
        carried = values[last]
        for place in range(last):
            own = values[place]
            values[place], carried = min(own, carried), max(own, carried)
        values[last] = carried


@kernel
def middles(values: np.ndarray, starts: np.ndarray, phases: np.ndarray, result: np.ndarray) -> None:
    ordered, edges = np.empty(len(values)), np.empty(phases.max() + 3, np.int64)
    for entity in range(len(starts) - 1):
        rows = range(starts[entity], starts[entity + 1])
        edges[:] = 0
        for row in rows:
            edges[phases[row] + 2] += 1
        for phase in range(2, len(edges)):
            edges[phase] += edges[phase - 1]
        for row in rows:
            ordered[edges[phases[row] + 1]] = values[row]
            edges[phases[row] + 1] += 1
        for phase in range(len(edges) - 2):
            if edges[phase + 1] - edges[phase] > 2:
                _sort(ordered[edges[phase] : edges[phase + 1]])
        for row in rows:
            first, others = edges[phases[row]], edges[phases[row] + 1] - edges[phases[row]] - 1
            for side in range(2 if others > 1 else 0):
                place = first + (others - 1 + side) // 2
                result[side, row] = ordered[place + (ordered[place] >= values[row])]
