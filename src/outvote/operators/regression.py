"""The graph of a number that is predicted from other numbers and from its row's groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from outvote.operators.graph import call
from outvote.operators.groups import GroupMedians
from outvote.operators.transform import Transform


class Term(NamedTuple):
    """One predictor."""

    values: Any  # a node
    transform: Transform
    centre: float = 0.0
    slope: float = 0.0
    leverage: float = 0.0  # how fast the spread grows with the distance from the centre
    rounding: float = 0.0  # half a step of the predictor, in the user's units; 0 for a count

    @property
    def transformed(self) -> Any:
        return self.transform(self.values, 0.0 if self.transform.is_log else -np.inf)


class Prediction(NamedTuple):
    """Nodes, on the scale of the target's transform."""

    centre: Any  # NaN where a predictor is missing, or where only an unknown group would predict
    spread: Any


def sum_terms(intercept: float, terms: Sequence[Term]) -> tuple[Any, Any, Any]:
    """The linear prediction, the growth of its variance, and the variance that rounding adds."""
    total: Any = intercept
    growth: Any = 1.0
    variance: Any = 0.0
    for term in terms:
        offset, unit = term.transformed - term.centre, term.transform.unit
        total, growth = total + term.slope * offset, growth + np.square(term.leverage * offset)
        if term.rounding:
            stretch = 1 + np.square(term.values / unit) if term.transform.is_log else 1.0
            variance = variance + (term.slope * term.rounding / unit) ** 2 / stretch
    return total, growth, variance


def predict(
    actual: Any,
    transform: Transform,
    summed: tuple[Any, Any, Any],
    groups: Sequence[tuple[Any, GroupMedians]],
    spreads: np.ndarray,
    widening: np.ndarray,
) -> Prediction:
    """Each of the `groups` has a key's codes, and the medians of what the earlier ones leave.

    `actual` serves only to leave a row out of its own group. `spreads` are by the first key's
    codes, and `widening` holds predictions over the factors on the spread there.
    """
    centre, growth, variance = summed
    spread: Any = float(spreads[0])
    has_terms = not np.isscalar(centre)
    for index, (codes, medians) in enumerate(groups):
        offsets = medians(codes, actual - centre)
        centre = centre + (np.nan_to_num(offsets) if index or has_terms else offsets)
        variance = variance + call("take", medians.variances, codes)
        spread = spread if index else call("take", spreads, codes)
    if widening.size:
        spread = spread * call("interpolate", centre, *widening)
    variance = variance + np.square(transform.step / transform.stretch(centre)) + np.square(spread)
    return Prediction(centre, np.sqrt(variance * growth))
