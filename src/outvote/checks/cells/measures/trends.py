"""A number beside the one that it rises or falls with most steadily, along whatever curve."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from outvote.checks.cells.check import Check
from outvote.checks.cells.progress import without_progress
from outvote.checks.cells.residuals import residual_check
from outvote.checks.cells.training import Numeric, Training
from outvote.operators.graph import call
from outvote.operators.regression import Prediction
from outvote.stats.groups import SortedGroups, spreads_by_group
from outvote.stats.robust import median_of, spread_of

_LEAST_CORRELATION = 0.6  # of the ranks, which a quarter of wrong cells lowers to about this
_BIN_ROWS, _MOST_BINS = 12, 150


def fit(training: Training) -> list[Check]:
    if len(training.numerics) < 2 or len(training) < 3 * _BIN_ROWS:
        return []
    correlations, main = np.abs(training.correlations), set(training.main_features)
    numerics = training.numerics[: len(correlations)]

    def fit_column(target: Numeric) -> Iterator[Check]:
        place = numerics.index(target)
        other = int(correlations[place].argmax())
        if (correlation := correlations[place, other]) > _LEAST_CORRELATION:
            yield from filter(None, [_fit_curve(target, numerics[other], correlation, training)])

    return training.each(fit_column, [each for each in numerics if each.feature in main])


def _fit_curve(
    target: Numeric, given: Numeric, correlation: float, training: Training
) -> Check | None:
    """Through the medians of bins. Beyond the training rows' range, nothing is predicted."""
    transform = target.transforms[0]
    x, y = given.values, transform.apply(target.values)
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if (count := min(len(x) // _BIN_ROWS, _MOST_BINS)) < 3:
        return None
    ascending = np.sort(x)
    edges = np.unique(ascending[np.arange(1, count) * len(x) // count])
    bins = np.unique(edges.searchsorted(x), return_inverse=True)[1]
    size = int(bins.max()) + 1
    knots, levels = (SortedGroups(each, bins, size).medians() for each in (x, y))
    residuals = y - np.interp(x, knots, levels)
    error = spread_of(residuals) / (spread_of(y - median_of(y)) or np.inf)
    if size < 3 or error > 0.7:
        return None
    # Within a bin the curve is known only to about its rise from one bin to the next.
    spreads = np.hypot(spreads_by_group(residuals, bins, size)[:size], np.gradient(levels) / 2)
    spreads = np.hypot(spreads, transform.step / transform.unit)
    inside = np.where(call("outside", given.node, ascending[0], ascending[-1]), np.nan, given.node)
    prediction = Prediction(
        *(call("interpolate", inside, knots, each) for each in (levels, spreads))
    )
    more = {
        "correlation": correlation,
        "beyond_knots": call("outside", inside, knots[0], knots[-1]),
    }
    if target.role in ("time", "key"):
        target = replace(target, node=without_progress(target, training, np.nan))
    return residual_check(
        "trend", target, (given.feature,), transform, prediction, error + 0.05, training, more
    )
