"""The vote past which the jury flags a row of a table that may hold outliers."""

import numpy as np
from scipy.spatial.distance import cdist

from outvote.default.checks.checklist import Review
from outvote.default.checks.noise import pareto_tail
from outvote.default.checks.surprise import FALSE_SHARE, limit_of, minority
from outvote.default.juries.learnt import LearntJury
from outvote.default.juries.seated import Jury

_FALSE_SHARE = 0.3  # of the jury's flags if its tail were exponential; on clean data it is lighter
_LEAST_FOLD = 0.1  # in z-scores
_NOTABLE = 0.2  # of its limit: about the surprise of a cell in the outer tenth of its column
_EXAMINED = 200  # of the rows past the limit
_HEAVIEST = 0.5  # the Pareto shape of the votes' tail
_LOOSER = 1.25  # a group's rows may lie so much farther apart than as many ordinary ones


def jury_limit(
    jury: LearntJury | Jury,
    X: np.ndarray,
    votes: np.ndarray,
    review: Review,
    groups: list[np.ndarray],
    total: int,
) -> float:
    """Benjamini and Hochberg's rule, against an exponential tail through the bulk of the votes.

    The checks know each cell better than the jury does. So the limit also lies past the rows that
    pass them, and are odd for one cell or for being in a group: tolls, rain, or the land among
    property listings. The `groups` are those that a category names, and the votes are of a sample
    of the `total` rows.
    """
    passed, second = review.worst <= 1, review.second
    middle, shoulder = np.quantile(votes, [0.5, 0.85])
    fold, few = max(shoulder - middle, _LEAST_FOLD) / np.log(0.5 / 0.15), minority(len(votes)) // 2
    surprises = (votes[passed] - middle) / fold + np.log(2)
    chance = limit_of(surprises, FALSE_SHARE / _FALSE_SHARE, len(votes)) - np.log(2)
    plain = np.sort(votes[passed & (second <= max(_NOTABLE, np.median(second)))])
    ordinary = [plain[-few - 1 :][:1].max(initial=middle)]
    ordinary += [
        np.quantile(own, 0.9) for rows in groups if len(own := votes[rows[passed[rows]]]) > few
    ]
    limit = max(middle + fold * chance, max(ordinary) + fold)

    high = np.flatnonzero(passed & (votes > limit))
    if len(high) > 2 * minority(len(votes)):
        usual = np.flatnonzero(votes <= limit)
        count = min(len(high), len(usual), _EXAMINED)
        own, others = (_spacing(jury.places(X[_evenly(rows, count)])) for rows in (high, usual))
        if own <= _LOOSER * others:  # a group that no column names
            limit = np.quantile(votes[high], 0.9) + fold

    if len(high := high[votes[high] > limit]):
        high = high[np.argsort(-votes[high])[:_EXAMINED]]
        one_cell = jury.outlier_score(_without_farthest_cell(X[high], X)) <= limit
        if one_cell.mean() > 0.5:
            limit = votes[high[one_cell]].max() + fold / 10
    return float(limit + _further(plain, fold, total / len(votes)))


def _further(ordinary: np.ndarray, fold: float, times: float) -> float:
    """How much higher the highest of these sorted votes would be among so many `times` the rows."""
    marks = minority(len(ordinary)) // 4 * np.array([1, 5, 25])
    if times <= 1 or not 0 < 2 * marks[-1] < len(ordinary):
        return fold * np.log(max(times, 1))
    _, scale, shape = pareto_tail(ordinary[-marks].tolist(), marks.tolist(), fold, _HEAVIEST)
    return scale * marks[0] ** shape * np.expm1(shape * np.log(times)) / shape


def _evenly(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _spacing(places: np.ndarray) -> float:
    """The typical distance from a row to the nearest other."""
    return float(np.median(np.sort(cdist(places, places))[:, :2].sum(axis=1)))


def _without_farthest_cell(rows: np.ndarray, X: np.ndarray) -> np.ndarray:
    low, middle, high = np.quantile(X[:: 1 + len(X) // 2000], [0.05, 0.5, 0.95], axis=0)
    with np.errstate(over="ignore"):
        distances = np.abs(rows - middle) / np.maximum(high - low, 1e-300)
    return np.where(np.arange(X.shape[1]) == distances.argmax(axis=1)[:, None], middle, rows)
