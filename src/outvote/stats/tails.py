"""Tails that are extrapolated from the bulk of some values, where outliers cannot move them."""

import math
from typing import Any

import numpy as np

_FALSE_ALARMS, _TAIL = (
    0.001,
    0.02,
)  # of ordinary values: past what is rarely reached, and in its tail
_SHAPE_DOUBT = 0.25  # the deviation of tails' shapes around the exponential's, before any data


def exponential_scale(median: Any, shoulder: Any, share: float) -> Any:
    """Of the exponential tail that runs through the median and the quantile at this `share`."""
    return (shoulder - median) / np.log(0.5 / (1 - share))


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


def rarely_reached(ordinary: np.ndarray) -> float:
    """A far quantile, from an exponential fit to the tail, which is steadier than its last few."""
    tail = float(np.clip(20 / len(ordinary), _TAIL, 0.5))
    start = np.quantile(ordinary, 1 - tail)
    excess = np.maximum(ordinary - start, 0).mean() / tail
    return float(start + excess * np.log(tail / _FALSE_ALARMS))
