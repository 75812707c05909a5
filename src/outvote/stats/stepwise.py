"""Robust stepwise regression."""

import numpy as np

from outvote.kernels.jit import kernel, reordering
from outvote.stats.robust import median_of, spread_of

_LEAST_GAIN = 0.05  # the share of the remaining variance that one more predictor must explain
_CHANCE_GAIN = 25  # times the rows: what the best of many useless predictors hardly gains
_MOST_TERMS, _ROUNDS = 16, 4
_SETTLED = 0.002  # of the rows: so many near the edge come and go in every round


def least_gain(rows: int) -> float:
    return max(_LEAST_GAIN, -np.expm1(-_CHANCE_GAIN / rows))


def regress_last(
    data: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Forward selection for the last variable, refitted without the rows that it fits worst.

    Gives the chosen predictors with their slopes, centres and deviations, and the intercept.
    """
    kept, chosen = np.ones(data.shape[1], bool), np.empty(0, int)
    for turn in range(_ROUNDS):
        centres, centred = centred_rows(data, np.flatnonzero(kept))
        covariance = centred @ centred.T / kept.sum()
        deviations, swept = np.sqrt(np.diag(covariance)), np.zeros(len(data), bool)
        _select(
            covariance, least_gain(int(kept.sum())), min(_MOST_TERMS, int(kept.sum()) // 4), swept
        )
        chosen = np.flatnonzero(swept)
        slopes = covariance[chosen, -1]
        residuals = residuals_of(data[-1] - centres[-1], data, chosen, slopes, centres[chosen])
        residuals -= median_of(residuals)
        fits = np.abs(residuals) <= 3 * spread_of(residuals) + 1e-9 * deviations[-1]
        is_settled = np.count_nonzero(fits != kept) <= bool(turn) * _SETTLED * len(kept)
        if not len(chosen) or fits.sum() < 4 or is_settled:
            break
        kept = fits
    return chosen, slopes, centres[chosen], deviations[chosen], float(centres[-1])


@kernel
def residuals_of(
    y: np.ndarray, X: np.ndarray, chosen: np.ndarray, slopes: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """What the `chosen` variables of X leave of y, which this overwrites."""
    for term, variable in enumerate(chosen):
        values, slope, centre = X[variable], slopes[term], centres[term]
        for row in range(len(y)):
            y[row] -= slope * (values[row] - centre)
    return y


def centred_rows(data: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each variable's mean in these rows, and its departures from that, with 0 for a gap."""
    centres, centred = np.empty(len(data)), np.empty((len(data), len(rows)))
    _centre(data, rows.astype(np.uint32), centres, centred)
    return centres, centred


@kernel
def _centre(data: np.ndarray, rows: np.ndarray, centres: np.ndarray, centred: np.ndarray) -> None:
    for variable in range(len(data)):
        values, own = data[variable], centred[variable]
        for place in range(len(rows)):
            own[place] = values[rows[place]]
        centres[variable] = centre = _mean_of_known(own)
        for place in range(len(rows)):
            own[place] = 0.0 if np.isnan(own[place]) else own[place] - centre


@reordering
def _mean_of_known(values: np.ndarray) -> float:
    total, count = 0.0, 0
    for place in range(len(values)):
        total += 0.0 if np.isnan(values[place]) else values[place]
        count += not np.isnan(values[place])
    return total / max(count, 1)


@kernel
def _select(covariance: np.ndarray, bar: float, most: int, swept: np.ndarray) -> None:
    """Stepwise regression of the last variable, by sweeping. Its column ends as the slopes."""
    size, variances = len(covariance) - 1, np.diag(covariance).copy()
    exact = 1e-12 * variances[size]
    for _ in range(3 * most):
        left, best, best_gain = covariance[size, size] + exact, -1, 0.0
        for own in range(size):
            if abs(covariance[own, own]) <= (0 if swept[own] else 1e-9 * variances[own]):
                continue
            change = covariance[own, size] ** 2 / abs(covariance[own, own])
            if swept[own] and change < bar * left:  # later ones have made it needless
                best = own
                break
            if not swept[own] and swept.sum() < most and change > max(bar * left, best_gain):
                best, best_gain = own, change
        if best < 0:
            return
        pivot, sign = covariance[best, best], -1 if swept[best] else 1
        column = covariance[:, best].copy()
        for row in range(size + 1):
            for other in range(size + 1):
                covariance[row, other] -= column[row] * column[other] / pivot
        for row in range(size + 1):
            covariance[row, best] = covariance[best, row] = sign * column[row] / pivot
        covariance[best, best], swept[best] = -1 / pivot, not swept[best]
