"""What is ordinary among some numbers: their spikes, their modes, and the tails of those."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.default.checks.surprise import minority
from outvote.kernels.jit import kernel

MIDDLE, SHARE, EDGE_COST, LOW, LOW_SCALE, LOW_SHAPE, HIGH, HIGH_SCALE, HIGH_SHAPE = range(9)

_GAP = 4  # rows that spread so many times wider than those beside them lie across a gap
_SCATTER = 0.01  # errors can be this share of the rows in each e-fold of distance from the middle
_LIGHTEST, _HEAVIEST = 1e-6, 0.5  # the shapes of an exponential tail, and of one with no variance
_SHAPE_DOUBT = 0.25  # the deviation of tails' shapes around the exponential's, before any data


@dataclass(frozen=True, eq=False)
class Noise(Record):
    """Stretches of ordinary values, each with a generalised Pareto tail at both ends.

    A tail is drawn through values that lie at least a minority's count from the end, so the few
    beyond cannot move it.
    """

    stretches: np.ndarray  # (stretch, the fields above)

    def __post_init__(self) -> None:
        check_array("stretches", self.stretches, np.float64, None, HIGH_SHAPE + 1)

    @classmethod
    def fit(cls, values: np.ndarray, step: float) -> Self:
        """`values` are finite and sorted. Differences below `step` mean nothing."""
        return cls.of_parts(split(values, step), len(values), step)

    @classmethod
    def of_parts(
        cls, parts: list[np.ndarray], total: int, step: float, is_log: bool = False
    ) -> Self:
        return cls(np.array([_stretch(part, total, step, is_log) for part in parts]))

    def covering(self, far: np.ndarray, total: int, step: float, is_log: bool = False) -> Self:
        """With these sorted values too, which are too many to be errors however scattered."""
        middle = self.stretches[self.stretches[:, SHARE].argmax(), MIDDLE]
        sides = [
            own
            for own in np.split(far, [far.searchsorted(middle)])
            if len(own) > minority(total) / 2
        ]
        return type(self)(
            np.vstack([self.stretches, *(_stretch(own, total, step, is_log) for own in sides)])
        )

    def surprise(self, values: np.ndarray) -> np.ndarray:
        """0 for what is not finite."""
        result = np.empty(len(values))
        _surprise(np.require(values, float, ["C", "W"]), self.stretches, result)
        return result


def split(values: np.ndarray, step: float) -> list[np.ndarray]:
    """Sorted values as stretches that are dense throughout, without the scattered rest."""
    n, k = len(values), minority(len(values))
    starts = np.flatnonzero(np.r_[True, values[1:] > values[:-1], True])
    counts = np.diff(starts)
    # Beside a spike every other value would look sparse, so copies count only a few times here.
    copies = np.minimum(counts, max(1, k // 8))
    thinned, shares = np.repeat(values[starts[:-1]], copies), np.repeat(counts / copies / n, copies)
    folds = np.arcsinh((thinned - values[n // 2]) / _typical_distance(values, step))
    ends = _dense_ranges(thinned, folds, shares.cumsum(), k, step)
    parts = [
        values[values.searchsorted(low) : values.searchsorted(high, "right")] for low, high in ends
    ]
    for first, count in zip(starts[:-1][counts > k], counts[counts > k], strict=True):
        if not ((ends[:, 0] <= values[first]) & (values[first] <= ends[:, 1])).any():
            parts.append(values[first : first + count])
    return parts if 2 * sum(map(len, parts)) > n else [values]


def _typical_distance(values: np.ndarray, step: float) -> float:
    low, middle, high = values[[len(values) // 10, len(values) // 2, -1 - len(values) // 10]]
    return max(high - middle, middle - low, step)


def _dense_ranges(
    values: np.ndarray, folds: np.ndarray, shares: np.ndarray, k: int, step: float
) -> np.ndarray:
    """The ends of each run of windows of k values that are neither scattered nor across a gap."""
    if len(values) <= k:
        return np.empty((0, 2))
    widths = values[k:] - values[:-k] + step
    # Two steps away too, since the next window can lie across the same gap.
    padded, n = np.pad(widths, 2 * k, constant_values=np.nan), len(widths)
    before, after = (
        np.fmin(padded[a : a + n], padded[b : b + n]) for a, b in ((0, k), (3 * k, 4 * k))
    )
    beside = np.nan_to_num(np.fmax(before, after), nan=widths.min())
    half = (k + 1) // 2  # each by itself, so that a spike in one cannot carry the other
    thick = shares[half:] - shares[:-half] >= _SCATTER * (folds[half:] - folds[:-half])
    dense = (widths <= _GAP * beside) & thick[: len(widths)] & thick[k - half :]
    firsts = np.flatnonzero(dense)
    breaks = np.flatnonzero(np.diff(firsts) > k)
    lows, highs = np.r_[firsts[:1], firsts[breaks + 1]], np.r_[firsts[breaks], firsts[-1:]] + k
    return np.c_[values[lows], values[highs]]


def _stretch(part: np.ndarray, total: int, step: float, is_log: bool) -> list[float]:
    count, heaviest = len(part), _HEAVIEST
    if is_log:  # an exponential tail is a power law already, and a lowest price is no hard limit
        heaviest, step = _LIGHTEST, max(step, (part[3 * count // 4] - part[count // 4]) / 4)
    beyond = min(minority(total), max(count // 8, 1), (count - 1) // 2)
    marks = np.geomspace(beyond or 1, max(min(16 * beyond, count // 2), beyond, 1), 3)
    places = np.minimum(marks.round().astype(int), (count - 1) // 2)
    low, high = (_tail(end, marks, step, heaviest) for end in (-part[places], part[-1 - places]))
    cost = np.log(total / max(2 * beyond, 1))
    return [part[count // 2], count / total, cost, -low[0], *low[1:], *high]


def _tail(
    points: np.ndarray, marks: np.ndarray, step: float, heaviest: float
) -> tuple[float, float, float]:
    """Its edge, scale and shape, from three points with geometrically more rows beyond them.

    The shape is Pickands's estimate, drawn towards an exponential tail as far as it is uncertain.
    """
    outer, inner = points[0] - points[1], points[1] - points[2]
    fold = max(np.log(marks[1] / marks[0]), 0.1)
    variance = 2 / marks[0] / fold**2
    shape = np.log((outer + step) / (inner + step)) / fold / (1 + variance / _SHAPE_DOUBT**2)
    shape = min(max(shape, _LIGHTEST), heaviest)
    scale = (outer + inner) * shape / -np.expm1(-2 * fold * shape)
    return points[0], max(scale * (1 + 1 / np.sqrt(marks[2])), step), shape


@kernel
def _surprise(values: np.ndarray, stretches: np.ndarray, result: np.ndarray) -> None:
    for row, value in enumerate(values):
        least = np.inf if np.isfinite(value) else 0.0
        for own in stretches:
            side = HIGH if value > own[MIDDLE] else LOW
            reach, distance = abs(own[side] - own[MIDDLE]), abs(value - own[MIDDLE])
            if distance <= reach:
                cost = own[EDGE_COST] * (distance / reach) ** 2 if reach else 0.0
            else:
                excess = min((distance - reach) / own[side + 1], 1e300)
                cost = own[EDGE_COST] + np.log1p(own[side + 2] * excess) / own[side + 2]
            if cost < least:
                least = cost
        result[row] = least
