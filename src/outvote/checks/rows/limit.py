"""The vote past which the ensemble flags a row of a table that may hold outliers."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from outvote.stats.tails import exponential_scale, pareto_tail
from outvote.stats.testing import FALSE_SHARE, minority, surprise_limit

_FALSE_SHARE = 0.3  # of the flags if the votes' tail were exponential; on clean data it is lighter
_LEAST_SCALE = 0.1  # in z-scores
_NOTABLE = 1.25  # times the distance of a column's outer twentieth
_EXAMINED = 200  # of the rows past the limit
_HEAVIEST = 0.5  # the Pareto shape of the votes' tail
_LOOSER = 1.25  # a group's rows may lie so much farther apart than as many ordinary ones
_COPIES = 0.1  # and rows that lie so much nearer are copies of one row, which are no group


def ensemble_limit(
    X: np.ndarray,
    votes: np.ndarray,
    passed: np.ndarray,
    groups: list[np.ndarray],
    total: int,
    score: Callable[[np.ndarray], np.ndarray],
    place: Callable[[np.ndarray], np.ndarray],
) -> float:
    """Benjamini and Hochberg's rule, against an exponential tail through the bulk of the votes.

    The combiner knows each cell better than the ensemble does. So the limit also lies past the rows
    that have `passed` it, and are odd for one cell or for being in a group: tolls, rain, or the
    land among property listings. The `groups` are those that a category names, X is a sample of the
    `total` rows, and `score` and `place` give the ensemble's vote and coordinates of such rows.
    """
    middle, shoulder = np.quantile(votes, [0.5, 0.85])
    scale = exponential_scale(middle, max(shoulder, middle + _LEAST_SCALE), 0.85)
    surprises, few = (votes[passed] - middle) / scale + np.log(2), minority(len(votes)) // 2
    chance = surprise_limit(surprises, FALSE_SHARE / _FALSE_SHARE, len(votes)) - np.log(2)
    medians, distances = _distances(X)
    notable = (distances > _NOTABLE).sum(axis=1)
    plain = np.sort(votes[passed & (notable <= max(1, np.median(notable)))])
    ordinary = [plain[-few - 1 :][:1].max(initial=middle)]
    in_groups = (votes[rows[passed[rows]]] for rows in groups)
    ordinary += [np.quantile(each, 0.9) for each in in_groups if len(each) > few]
    high = np.flatnonzero(passed & (votes > (by_chance := middle + scale * chance)))
    limit = max(by_chance, max(ordinary) + scale)
    if len(high) > 2 * minority(len(votes)):
        usual = np.flatnonzero(votes <= by_chance)
        count = min(len(high), len(usual), _EXAMINED)
        inside, outside = (_spacing(place(X[_evenly(rows, count)])) for rows in (high, usual))
        is_far = np.median((distances[high] > 1).all(axis=1)) == 1
        is_copied = inside < _COPIES * outside and is_far
        if inside <= _LOOSER * outside and not is_copied:  # a group that no column names
            typical, upper = np.quantile(votes[high], [0.5, 0.9])
            limit = max(limit, upper + max(scale, upper - typical))
    if len(high := high[votes[high] > limit]):
        high = high[np.argsort(-votes[high])[:_EXAMINED]]
        is_farthest = np.arange(X.shape[1]) == distances[high].argmax(axis=1)[:, None]
        one_cell = score(np.where(is_farthest, medians, X[high])) <= limit
        if one_cell.mean() > 0.5:
            limit = votes[high[one_cell]].max() + scale / 10
    return float(limit + _further(plain, scale, total / len(votes)))


def _distances(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns' medians, and each cell's distance from its own over that of the outer 5%."""
    some = np.sort(X[:: 1 + len(X) // 2000], axis=0)
    low, middle, high = some[[len(some) // 20, len(some) // 2, -1 - len(some) // 20]]
    with np.errstate(over="ignore"):
        offsets = X - middle
        return middle, np.abs(offsets) / np.maximum(
            np.where(offsets > 0, high - middle, middle - low), 1e-300
        )


def _further(ordinary: np.ndarray, least: float, times: float) -> float:
    """How much higher the highest of these sorted votes would be among so many `times` the rows."""
    marks = minority(len(ordinary)) // 4 * np.array([1, 5, 25])
    if times <= 1 or not 0 < 2 * marks[-1] < len(ordinary):
        return least * np.log(max(times, 1))
    _, scale, shape = pareto_tail(ordinary[-marks].tolist(), marks.tolist(), least, _HEAVIEST)
    return scale * marks[0] ** shape * np.expm1(shape * np.log(times)) / shape


def _evenly(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _spacing(places: np.ndarray) -> float:
    """The typical distance from a row to the nearest other."""
    return float(np.median(np.sort(cdist(places, places))[:, :2].sum(axis=1)))
