"""How improbable a number is among some modes with Pareto tails."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.validation import check_array
from outvote.kernels.jit import kernel, read_only
from outvote.operators.graph import Operator
from outvote.stats.modes import Part, split
from outvote.stats.tails import pareto_tail
from outvote.stats.testing import minority

# A mode's fields. Each side has its edge, the surprise there, and its tail's scale and shape.
MIDDLE, SHARE, LOW, HIGH, _FIELDS = 0, 1, 2, 6, 10
_HEAVIEST = 0.3  # about the shape of Student's t(3)


@dataclass(frozen=True, eq=False)
class ModeTails(Operator):
    """Minus the logarithm of the chance of a value so far from every mode. 0 if not finite.

    A tail is drawn through values that lie at least a minority's count from the end, so the few
    beyond cannot move it.
    """

    modes: np.ndarray  # (mode, the fields above)

    def __post_init__(self) -> None:
        check_array("modes", self.modes, np.float64, None, _FIELDS)

    @classmethod
    def fit(cls, ascending: np.ndarray, step: float) -> Self:
        """From finite values, whose differences below `step` mean nothing."""
        return cls(np.array([_mode(part, len(ascending), step) for part in split(ascending, step)]))

    def apply(self, values: np.ndarray) -> np.ndarray:
        result = np.empty(len(values))
        _surprise(read_only(values), self.modes, result)
        return result


def _mode(part: Part, total: int, step: float) -> list[float]:
    values, count = part.values, len(part.values)
    spread = values.item(3 * count // 4) - values.item(count // 4)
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
        edge, scale, shape = pareto_tail(points, marks, step, _HEAVIEST)
        fields += [sign * edge, np.log(max(total / 2 / beyond, 1)), scale, shape]
    return fields


@kernel
def _surprise(values: np.ndarray, modes: np.ndarray, result: np.ndarray) -> None:
    for row, value in enumerate(values):
        least = np.inf if np.isfinite(value) else 0.0
        for own in modes:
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
