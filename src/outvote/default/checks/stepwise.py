"""Robust stepwise regression."""

import numpy as np

from outvote.default.checks.groups import median_of, spread_of
from outvote.kernels.jit import kernel

_LEAST_GAIN = 0.05  # the share of the remaining variance that one more predictor must explain
_CHANCE_GAIN = 25  # times the rows: what the best of many useless predictors hardly gains
_MOST_TERMS, _ROUNDS = 16, 4


def least_gain(rows: int) -> float:
    return max(_LEAST_GAIN, -np.expm1(-_CHANCE_GAIN / rows))


def regress_last(
    data: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Forward selection for the last variable, refitted without the rows that it fits worst.

    Gives the chosen predictors with their slopes, centres and deviations, and the intercept.
    """
    X, y = data[:-1], data[-1]
    kept, chosen = np.ones(len(y), bool), np.empty(0, int)
    for _ in range(_ROUNDS):
        centres, centred = centred_rows(data, np.flatnonzero(kept))
        covariance = centred @ centred.T / kept.sum()
        deviations, swept = np.sqrt(np.diag(covariance)), np.zeros(len(data), bool)
        _select(
            covariance, least_gain(int(kept.sum())), min(_MOST_TERMS, int(kept.sum()) // 4), swept
        )
        chosen = np.flatnonzero(swept)
        slopes = covariance[chosen, -1]
        residuals = y - centres[-1] - slopes @ (X[chosen] - centres[chosen, None])
        residuals -= median_of(residuals)
        fits = np.abs(residuals) <= 3 * spread_of(residuals) + 1e-9 * deviations[-1]
        if not len(chosen) or fits.sum() < 4 or (fits == kept).all():
            break
        kept = fits
    return chosen, slopes, centres[chosen], deviations[chosen], float(centres[-1])


def centred_rows(data: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each variable's mean in these rows, and its departures from that, with 0 for a gap."""
    centres, centred = np.empty(len(data)), np.empty((len(data), len(rows)))
    _centre(data, rows.astype(np.uint32), centres, centred)
    return centres, centred


@kernel
def _centre(data: np.ndarray, rows: np.ndarray, centres: np.ndarray, centred: np.ndarray) -> None:
    for variable in range(len(data)):
        values, own, total, count = data[variable], centred[variable], 0.0, 0
        for place in range(len(rows)):
            own[place] = value = values[rows[place]]
            total, count = total + (0.0 if np.isnan(value) else value), count + (value == value)
        centres[variable] = centre = total / max(count, 1)
        for place in range(len(rows)):
            own[place] = 0.0 if np.isnan(own[place]) else own[place] - centre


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
