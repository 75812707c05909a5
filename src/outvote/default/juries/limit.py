"""The vote past which the jury flags a row of a table that may hold outliers."""

from collections.abc import Callable

import numpy as np

from outvote.default.checks.surprise import FALSE_SHARE, limit_of, minority

_FALSE_SHARE = 0.3  # of the jury's flags if its tail were exponential; on clean data it is lighter
_LEAST_FOLD = 0.1  # in z-scores
_NOTABLE = 0.2  # of its limit: about the surprise of a cell in the outer tenth of its column
_MENDED = 200  # of the highest rows


def jury_limit(
    judge: Callable[[np.ndarray], np.ndarray],
    X: np.ndarray,
    votes: np.ndarray,
    worst: np.ndarray,
    second: np.ndarray,
    groups: list[np.ndarray],
) -> float:
    """Benjamini and Hochberg's rule, against an exponential tail through the bulk of the votes.

    The checks know each cell better than the jury does. So the limit also lies past the rows that
    pass them, and are odd for one cell or for being in a labelled group: tolls, rain, or the land
    among property listings. `worst` and `second` are each row's two highest surprises, as multiples
    of their limits.
    """
    passed = worst <= 1
    middle, shoulder = np.quantile(votes, [0.5, 0.85])
    fold, few = max(shoulder - middle, _LEAST_FOLD) / np.log(0.5 / 0.15), minority(len(votes)) // 2
    surprises = (votes[passed] - middle) / fold + np.log(2)
    limit = middle + fold * (
        limit_of(surprises, FALSE_SHARE / _FALSE_SHARE, len(votes)) - np.log(2)
    )
    plain = np.sort(votes[passed & (second <= max(_NOTABLE, np.median(second)))])
    ordinary = [plain[-few - 1 :][:1].max(initial=middle)]
    ordinary += [
        np.quantile(own, 0.9) for rows in groups if len(own := votes[rows[passed[rows]]]) > few
    ]
    limit = max(limit, max(ordinary) + fold)
    if len(high := np.flatnonzero(passed & (votes > limit))):
        high = high[np.argsort(-votes[high])[:_MENDED]]
        one_cell = judge(_without_farthest_cell(X[high], X)) <= limit
        if one_cell.mean() > 0.5:
            limit = votes[high[one_cell]].max() + fold / 10
    return float(limit)


def _without_farthest_cell(rows: np.ndarray, X: np.ndarray) -> np.ndarray:
    low, middle, high = np.quantile(X[:: 1 + len(X) // 2000], [0.05, 0.5, 0.95], axis=0)
    with np.errstate(over="ignore"):
        distances = np.abs(rows - middle) / np.maximum(high - low, 1e-300)
    return np.where(np.arange(X.shape[1]) == distances.argmax(axis=1)[:, None], middle, rows)
