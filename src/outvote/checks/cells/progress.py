"""Later rows have later dates and higher keys, which say nothing against them."""

from typing import Any

import numpy as np

from outvote.checks.cells.training import Numeric, Training
from outvote.operators.graph import call
from outvote.table.kinds.number import Number
from outvote.table.times import DAY

BULK = 4.0, 0.3  # nothing is suspected within so many deviations, and short of such a gap
_LATER = 5 * 365 * DAY  # for so long after its training, a model takes no date for late


def without_progress(numeric: Numeric, training: Training, instead: float) -> Any:
    """A node for the values, with a number `instead` of each new late date or new outer key."""
    if numeric.role not in ("time", "key"):
        return numeric.node
    values, ascending, quantile = numeric.node, numeric.ascending, numeric.distribution.quantile
    low, high = numeric.distribution.bulk(*BULK)
    seen = np.unique(ascending[(ascending < low) | (ascending > high)])
    is_new = np.isfinite(values) & ~np.isin(values, seen)
    if isinstance(training.schema.features[numeric.feature], Number):
        latest = high + max(_LATER, quantile(0.95) - quantile(0.05))
        is_new = is_new & (values > high) & (values <= latest)
    else:
        is_new = is_new & call("outside", values, low, high)
    return np.where(is_new, instead, values)
