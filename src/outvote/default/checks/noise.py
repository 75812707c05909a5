"""What is ordinary among some numbers: their spikes, their modes, and the tails of those."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.default.checks.parts import Part, split
from outvote.default.checks.surprise import minority
from outvote.kernels.jit import kernel, read_only

# A stretch's fields. Each side has its edge, the surprise there, and its tail's scale and shape.
MIDDLE, SHARE, LOW, HIGH, _FIELDS = 0, 1, 2, 6, 10

_LIGHTEST, _HEAVIEST = 1e-6, 0.3  # the shapes of an exponential tail, and about of Student's t(3)
_SHAPE_DOUBT = 0.25  # the deviation of tails' shapes around the exponential's, before any data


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
        more = (_stretch(Part(own), total, step, is_log) for own in sides)
        return type(self)(np.vstack([self.stretches, *more]))

    def surprise(self, values: np.ndarray) -> np.ndarray:
        """0 for what is not finite."""
        result = np.empty(len(values))
        _surprise(read_only(values), self.stretches, result)
        return result


def _stretch(part: Part, total: int, step: float, is_log: bool) -> list[float]:
    values, count, heaviest = part.values, len(part.values), _HEAVIEST
    spread = values.item(3 * count // 4) - values.item(count // 4)
    if is_log:  # an exponential tail is a power law already, and a lowest price is no hard limit
        heaviest, step = _LIGHTEST, max(step, spread / 4)
    # A few values cannot show that a tail ends sooner than their own spread suggests.
    step = max(step, 2 * spread / count**0.5)
    least, half = min(minority(total), max(count // 8, 1), (count - 1) // 2), (count - 1) // 2
    fields = [values[count // 2], count / total]
    for sign, inwards, loose in ((-1, values, part.below), (1, values[::-1], part.above)):
        loose = min(loose, least)  # more are likelier to be errors than a tail
        beyond = max(least, min(loose, count // 8) + least // 2, 1)
        marks = [beyond * max(min(16, count / 2 / beyond), 1) ** power for power in (0, 0.5, 1)]
        places = (round(mark) - min(loose, beyond - least // 2) for mark in marks)
        points = [sign * inwards.item(min(max(place, 0), half)) for place in places]
        edge, scale, shape = pareto_tail(points, marks, step, heaviest)
        fields += [sign * edge, math.log(max(total / 2 / beyond, 1)), scale, shape]
    return fields


def pareto_tail(
    points: list[float], marks: list[float], step: float, heaviest: float
) -> tuple[float, float, float]:
    """Its edge, scale and shape, from three points with geometrically more rows beyond them.

    The shape is Pickands's estimate, drawn towards an exponential tail as far as it is uncertain.
    """
    outer, inner = points[0] - points[1], points[1] - points[2]
    fold = max(math.log(marks[1] / marks[0]), 0.1)
    variance = 2 / marks[0] / fold**2
    shape = np.log((outer + step) / (inner + step)) / fold / (1 + variance / _SHAPE_DOUBT**2)
    shape = min(max(shape, 1 / marks[2]), heaviest)
    scale = (outer + inner) * shape / -math.expm1(-2 * fold * shape)
    return points[0], max(scale * (1 + 1 / math.sqrt(marks[2])), step), shape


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
