"""Thresholds on training scores. A row is flagged when its score is above the threshold."""

import numpy as np

from outvote.stats.tails import exponential_scale


def share_threshold(scores: np.ndarray, share: float) -> float:
    """Flag the given share of the scores, or fewer where the cut would split tied rows.

    Any share above zero flags at least the highest score, unless all rows tie.
    """
    levels, counts = np.unique(scores, return_counts=True)
    if share == 0 or len(levels) == 1:
        return float(levels[-1])
    above = len(scores) - np.cumsum(counts[:-1])
    last = min(int((above > round(share * len(scores))).sum()), len(above) - 1)
    middle = levels[last] / 2 + levels[last + 1] / 2
    return float(middle if middle < levels[last + 1] else levels[last])


def tail_threshold(scores: np.ndarray, false_alarms: float = 0.0005) -> float:
    """Where an exponential tail through the bulk of the scores leaves `false_alarms` above it.

    The tail is fixed by the median and the 85th percentile, which outliers barely move. If those
    tie, it is fixed by the mean excess over the median.
    """
    median, shoulder = _quantiles(scores, np.array([0.5, 0.85]))
    decay = exponential_scale(median, shoulder, 0.85)
    if decay <= 1e-12 * abs(median):
        decay = 2 * np.mean(np.maximum(scores - median, 0))
    return float(median + decay * np.log(0.5 / false_alarms))


def _quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """As `np.quantile`, whose preliminaries take a fifth as long as a small detector's fit."""
    return np.interp(shares * (len(values) - 1), np.arange(len(values)), np.sort(values))
