"""Centres, spreads and steps that a few wrong values cannot move."""

from typing import Any

import numpy as np

SPREAD = 0.75  # a spread is this quantile of the distances from the expected value


def spread_of(residuals: np.ndarray) -> float:
    distances = np.abs(residuals[np.isfinite(residuals)])
    place = int(SPREAD * (len(distances) - 1))
    return float(np.partition(distances, place)[place]) if len(distances) else 0.0


def median_of(values: np.ndarray) -> float:
    """Of the finite ones, or 0. NumPy's own takes several times as long on a short column."""
    known = values[np.isfinite(values)]
    if not len(known):
        return 0.0
    known.partition(half := len(known) // 2)
    return float(known[half] if len(known) % 2 else (known[:half].max() + known[half]) / 2)


def step_of(values: np.ndarray, decimals: int) -> float:
    """The usual distance between neighbouring values, and never more than a typical value."""
    rises = np.ones(len(values) + 1, bool)
    np.greater(values[1:], values[:-1], out=rises[1:-1])
    is_first, is_last, middle = rises[:-1], rises[1:], abs(values[len(values) // 2])
    if 20 * np.count_nonzero(is_first & is_last) <= len(values):
        is_first = is_first & ~is_last  # the few that never repeat may be the errors
    distinct = values[is_first]
    finest = max(10.0**-decimals if decimals >= 0 else 0, 1e-12 * middle, 1e-300)
    if len(distinct) < 2:
        return float(finest if decimals >= 0 else max(1e-6 * middle, finest))
    gaps = np.diff(distinct / 2)
    usual = 2 * float(np.partition(gaps, (len(gaps) - 1) // 2)[(len(gaps) - 1) // 2])
    if 2 * len(distinct) > len(values):  # they hardly repeat, so their gaps show only the density
        return float(min(usual, max(finest, 1e-3 * usual)))
    return float(min(usual, middle or np.inf))


def usual_range(ascending: np.ndarray) -> tuple[float, float, float]:
    """The ends of the middle nine tenths, with the median between them."""
    n = len(ascending)
    low, middle, high = ascending[[(n + 10) // 20, (n - 1) // 2, -1 - (n + 10) // 20]].tolist()
    return low, middle, high


def nearest_slip(values: Any, expected: Any) -> Any:
    """The factor, -1 or a power of ten, that best explains each value. 1 for none."""
    with np.errstate(all="ignore"):
        ratios = values / expected
        factors = np.where(ratios < 0, -1.0, 10.0 ** np.rint(np.log10(np.abs(ratios))))
    return np.where(np.isfinite(factors) & (factors != 0), factors, 1.0)


def fences(low: float, high: float, reach: float) -> tuple[float, float]:
    """Tukey's, from the quartiles. A `reach` of 1.5 marks what is outside, and 3 is far out."""
    return low - reach * (high - low), high + reach * (high - low)
