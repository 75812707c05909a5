"""Looking many values up in one sorted array, without a branch that could be mispredicted."""

import numpy as np

from outvote.core.validation import check_array
from outvote.kernels.jit import inline, kernel, read_only

SEARCHED = 64  # values at once, so that their loads overlap


@inline
def search(ascending: np.ndarray, values: np.ndarray, places: np.ndarray) -> None:
    """The place of the last entry that is at most each value, or 0. `places` are unsigned."""
    span = len(ascending)
    for row in range(len(values)):
        places[row] = 0
    while span > 1:
        half = np.uint32(span // 2)
        for row in range(len(values)):
            places[row] += half * np.uint32(ascending[np.uint32(places[row] + half)] <= values[row])
        span -= span // 2


def interpolated(values: np.ndarray, knots: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """As `np.interp`, and several times as fast for a handful of knots."""
    check_array("levels", levels, np.float64, len(knots))
    found = np.full(len(values), levels[0])
    _add_ramps(read_only(values), read_only(knots), read_only(levels), found)
    return found


@kernel
def _add_ramps(
    values: np.ndarray, knots: np.ndarray, levels: np.ndarray, found: np.ndarray
) -> None:
    for knot in range(1, len(knots)):
        low, high = knots[knot - 1], knots[knot]
        slope = (levels[knot] - levels[knot - 1]) / max(high - low, 1e-200)
        for row in range(len(values)):
            found[row] += slope * (min(max(values[row], low), high) - low)
