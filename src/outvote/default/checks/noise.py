"""What is ordinary among some numbers: their spikes, their modes, and the tails of those."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.default.checks.surprise import minority
from outvote.kernels.jit import kernel

# A stretch's fields. Each side has its edge, the surprise there, and its tail's scale and shape.
MIDDLE, SHARE, LOW, HIGH, _FIELDS = 0, 1, 2, 6, 10

_GAP = 4  # rows that spread so many times wider than those beside them lie across a gap
_SCATTER = 0.01  # errors can be this share of the rows in each e-fold of distance from the middle
_LIGHTEST, _HEAVIEST = 1e-6, 0.3  # the shapes of an exponential tail, and about of Student's t(3)
_SHAPE_DOUBT = 0.25  # the deviation of tails' shapes around the exponential's, before any data


class Part(NamedTuple):
    values: np.ndarray
    below: int = 0  # how many scattered values make its tail on each side
    above: int = 0


@dataclass(frozen=True, eq=False)
class Noise(Record):
    """Stretches of ordinary values, each with a generalised Pareto tail at both ends.

    A tail is drawn through values that lie at least a minority's count from the end, so the few
    beyond cannot move it.
    """

    stretches: np.ndarray  # (stretch, the fields above)

    def __post_init__(self) -> None:
        check_array("stretches", self.stretches, np.float64, None, _FIELDS)

    @classmethod
    def fit(cls, values: np.ndarray, step: float) -> Self:
        """`values` are finite and sorted. Differences below `step` mean nothing."""
        return cls.of(split(values, step), len(values), step)

    @classmethod
    def of(cls, parts: list[Part], total: int, step: float, is_log: bool = False) -> Self:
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
            np.vstack(
                [self.stretches, *(_stretch(Part(own), total, step, is_log) for own in sides)]
            )
        )

    def surprise(self, values: np.ndarray) -> np.ndarray:
        """0 for what is not finite."""
        result = np.empty(len(values))
        _surprise(np.require(values, float, ["C", "W"]), self.stretches, result)
        return result


def split(values: np.ndarray, step: float) -> list[Part]:
    """Sorted values as stretches that are dense throughout, without the scattered rest."""
    n, k = len(values), minority(len(values))
    starts = np.flatnonzero(np.r_[True, values[1:] > values[:-1], True])
    counts = np.diff(starts)
    # Beside a spike every other value would look sparse, so copies count only a few times here.
    copies = np.minimum(counts, max(1, k // 8))
    thinned, shares = np.repeat(values[starts[:-1]], copies), np.repeat(counts / copies / n, copies)
    folds = np.arcsinh((thinned - values[n // 2]) / _typical_distance(values, step))
    ends = _dense_ranges(thinned, folds, shares.cumsum(), k, step)
    spikes = values[starts[:-1][counts > k]]
    spikes = spikes[~((ends[:, :1] <= spikes) & (spikes <= ends[:, 1:])).any(axis=0)]
    ends = np.sort(np.r_[ends, np.c_[spikes, spikes]], axis=0)
    firsts, stops = values.searchsorted(ends[:, 0]), values.searchsorted(ends[:, 1], "right")
    if 2 * (stops - firsts).sum() <= n:
        return [Part(values)]
    # Up to half as far again from its middle, the scattered values are a stretch's own tails.
    reached = ends + (ends - values[(firsts + stops) // 2, None]) / 2
    below = firsts - np.maximum(values.searchsorted(reached[:, 0]), np.r_[0, stops[:-1]])
    above = np.minimum(values.searchsorted(reached[:, 1], "right"), np.r_[firsts[1:], n]) - stops
    places = zip(firsts, stops, below.clip(0).tolist(), above.clip(0).tolist(), strict=True)
    return [Part(values[first:stop], *loose) for first, stop, *loose in places]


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


def _stretch(part: Part, total: int, step: float, is_log: bool) -> list[float]:
    values, count, heaviest = part.values, len(part.values), _HEAVIEST
    if is_log:  # an exponential tail is a power law already, and a lowest price is no hard limit
        heaviest, step = _LIGHTEST, max(step, (values[3 * count // 4] - values[count // 4]) / 4)
    # A few values cannot show that a tail ends sooner than their own spread suggests.
    step = max(step, 2 * (values[3 * count // 4] - values[count // 4]) / count**0.5)
    least, half = min(minority(total), max(count // 8, 1), (count - 1) // 2), (count - 1) // 2
    fields = [values[count // 2], count / total]
    for sign, inwards, loose in ((-1, -values, part.below), (1, values[::-1], part.above)):
        loose = min(loose, least)  # more are likelier to be errors than a tail
        beyond = max(least, min(loose, count // 8) + least // 2, 1)
        marks = beyond * max(min(16, count / 2 / beyond), 1) ** np.array([0, 0.5, 1])
        places = (marks.round().astype(int) - min(loose, beyond - least // 2)).clip(0, half)
        edge, scale, shape = _tail(inwards[places], marks, step, heaviest)
        fields += [sign * edge, np.log(max(total / 2 / beyond, 1)), scale, shape]
    return fields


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
    shape = min(max(shape, 1 / marks[2]), heaviest)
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
                # Never finer than the tail's scale, or errors of rounding would count.
                cost = own[side + 1] * (distance / max(reach, own[side + 2])) ** 2
            else:
                excess = min((distance - reach) / own[side + 2], 1e300)
                cost = own[side + 1] + np.log1p(own[side + 3] * excess) / own[side + 3]
            if cost < least:
                least = cost
        result[row] = least
