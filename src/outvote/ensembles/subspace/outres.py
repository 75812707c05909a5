"""Outlier ranking in each row's relevant subspaces: Müller, Schiffer and Seidl, ICDE 2011."""

import math
from typing import Literal

import numpy as np

from outvote.core.base import BaseDetector, Contamination
from outvote.core.limits import refuse_excess
from outvote.core.parallel import map_rows, parallel_map, rows_per_task
from outvote.core.progress import progress
from outvote.core.seeds import Seed, generator, sample_rows
from outvote.core.validation import (
    check_array,
    check_choice,
    check_count,
    check_indices,
    check_number,
)
from outvote.kernels.jit import helper, kernel, reordering
from outvote.transforms.scaling import Scaling

_UNKNOWN, _RELEVANT, _IRRELEVANT = range(3)
_UNTESTABLE = 2  # rows in the surroundings, with the row itself


class OUTRES(BaseDetector):
    """Adds up a row's density deficits in the subspaces where its surroundings are not uniform.

    The score is minus the logarithm of the paper's product, so most rows tie at 0. A row with no
    exact match is scored as if added to the data.

    Parameters
    ----------
    epsilon : float
        The radius in two dimensions, on columns scaled to [0, 1].
    bandwidth : {"silverman", "rootless"}
        How the radius grows with the dimension. The second is ELKI's reading, and grows far faster.
    isolation : bool
        Whether a row has a deficit where it is alone and most rows are not. The paper cannot test
        such a subspace and skips it, which gives the best score to a row far from all others.
    rescale : bool
        False takes columns that already lie in [0, 1] as they are.
    max_dimension, max_subspaces, max_samples : int or None
        Bounds on a method that is otherwise exponential in columns and quadratic in rows. Past
        them, subspaces and reference rows are sampled.
    """

    def __init__(
        self,
        epsilon: float = 0.2,
        *,
        bandwidth: Literal["silverman", "rootless"] = "silverman",
        isolation: bool = True,
        rescale: bool = True,
        max_dimension: int | None = 4,
        max_subspaces: int = 1000,
        max_samples: int = 1000,
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.bandwidth = bandwidth
        self.isolation = isolation
        self.rescale = rescale
        self.max_dimension = max_dimension
        self.max_subspaces = max_subspaces
        self.max_samples = max_samples
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> None:
        rng, unit_cube = generator(self.random_state), np.outer([0.0, 1.0], np.ones(X.shape[1]))
        self.scaling_ = Scaling.min_max(X if self.rescale else unit_cube)
        rows = sample_rows(rng, len(X), check_count("max_samples", self.max_samples))
        self.columns_ = self.scaling_.apply(X[rows], np.float64).T.copy()
        deepest = X.shape[1] if self.max_dimension is None else self.max_dimension
        deepest = min(check_count("max_dimension", deepest), X.shape[1])
        most = check_count("max_subspaces", self.max_subspaces, deepest)
        self.subspaces_ = _subspace_tree(X.shape[1], deepest, most, rng)
        work = 30.0 * len(X) * len(rows) * len(self.subspaces_)
        refuse_excess("OUTRES", "lower max_samples or max_subspaces", products=work)
        self.radii_ = self._radii(deepest, len(rows))
        self.critical_ = 1.63  # of the Kolmogorov-Smirnov test, at the 1% level

        def densities(subspace: np.ndarray) -> np.ndarray:
            columns, result = self.columns_[subspace[subspace >= 0]], np.empty(len(rows))
            _densities(columns, self.radii_[len(columns) - 1], result)
            return result

        self.densities_ = np.array(parallel_map(densities, self.subspaces_, self.n_jobs))

    def _radii(self, deepest: int, n: int) -> np.ndarray:
        check_choice("bandwidth", self.bandwidth, ("silverman", "rootless"))

        def log_width(s: int) -> float:
            constant = math.log(8 * (s + 4)) + math.lgamma(s / 2 + 1) + s * math.log(2)
            root = 1 / (s + 4)
            return constant * (root if self.bandwidth == "silverman" else 1) - math.log(n) * root

        growth = np.exp([log_width(s) - log_width(2) for s in range(1, deepest + 1)])
        return check_number("epsilon", self.epsilon, ends="()") * growth

    def _score(self, X: np.ndarray) -> np.ndarray:
        check_array("columns_", self.columns_, np.float64, X.shape[1], None)
        check_array("radii_", self.radii_, np.float64, None)
        check_array("subspaces_", self.subspaces_, np.int64, None, len(self.radii_))
        check_indices("subspaces_", self.subspaces_ + 1, X.shape[1] + 1)
        shape = len(self.subspaces_), self.columns_.shape[1]
        check_array("densities_", self.densities_, np.float64, *shape)
        model = self.columns_, self.columns_.argsort(axis=1), self.subspaces_, self.radii_
        crowded = np.quantile(self.densities_, 0.1, axis=1) * shape[1] > _UNTESTABLE
        crowded &= bool(self.isolation)

        def run(rows: np.ndarray) -> np.ndarray:
            scores = np.zeros(len(rows))
            scaled = self.scaling_.apply(rows, np.float64)
            _outres(scaled, *model, self.densities_, crowded, float(self.critical_), scores)
            advance(len(rows))
            return scores

        with progress("Scoring with OUTRES", len(X)) as advance:
            return map_rows(run, X, rows_per_task(30 * self.densities_.size), self.n_jobs)


def _subspace_tree(width: int, deepest: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Subspaces in depth-first order, padded by -1. Each adds one higher column to its parent."""
    kept: list[tuple[int, ...]] = []
    level: list[tuple[int, ...]] = [()]
    everything = sum(math.comb(width, size) for size in range(1, deepest + 1)) <= most
    for size in range(deepest):
        level = [(*s, column) for s in level for column in range(s[-1] + 1 if s else 0, width)]
        room = most if everything else (most - len(kept)) // (deepest - size)
        level = [level[index] for index in sample_rows(rng, len(level), room)]
        kept += level
    return np.array([[*each, *[-1] * (deepest - len(each))] for each in sorted(kept)])


@helper
def _extend(previous: np.ndarray, column: np.ndarray, value: float, squares: np.ndarray) -> None:
    for row in range(len(column)):
        squares[row] = previous[row] + (column[row] - value) ** 2


@kernel
def _densities(columns: np.ndarray, radius: float, densities: np.ndarray) -> None:
    n = columns.shape[1]
    squares, zeros = np.empty((len(columns) + 1, n)), np.empty(n)
    for row in range(n):
        squares[0, row] = zeros[row] = 0
    for row in range(n):
        for size, column in enumerate(columns):
            _extend(squares[size], column, column[row], squares[size + 1])
        densities[row] = _surroundings(squares[-1], zeros, radius, np.int64(0))[0]


@reordering
def _surroundings(
    squares: np.ndarray, densities: np.ndarray, radius: float, new: int
) -> tuple[float, float, float, float]:
    """A row's density; and the number, mean and deviation of the densities within the radius."""
    share, inverse = 1 / len(squares), 1 / radius**2
    own, count, total, total_squares = new * share, 0.0, 0.0, 0.0
    for row in range(len(squares)):
        inside = np.float64(squares[row] * inverse <= 1)
        weight = max(1 - squares[row] * inverse, 0.0) * share
        density = (densities[row] + new * weight) * inside
        own, count = own + weight, count + inside
        total, total_squares = total + density, total_squares + density * density
    mean = (total + new * own) / (count + new)
    variance = (total_squares + new * own * own) / (count + new) - mean * mean
    return own, count + new, mean, np.sqrt(variance) if variance > 1e-12 * mean * mean else 0.0


@kernel
def _outres(
    X: np.ndarray,
    columns: np.ndarray,
    orders: np.ndarray,
    subspaces: np.ndarray,
    radii: np.ndarray,
    densities: np.ndarray,
    crowded: np.ndarray,
    critical: float,
    scores: np.ndarray,
) -> None:
    """Deficits are rare and relevance is dear, so relevance is tested only after a deficit."""
    deepest, n = len(radii), columns.shape[1]
    squares, values = np.empty((deepest + 1, n)), np.empty(n + 1)
    verdicts = np.empty(deepest, np.int64)  # of the subspaces on the way to the current one
    for row in range(n):
        squares[0, row] = 0
    for row, point in enumerate(X):
        new = _is_new(point, columns)
        for index, subspace in enumerate(subspaces):
            last = 0
            while last + 1 < deepest and subspace[last + 1] >= 0:
                last += 1
            abandoned = last > 0 and verdicts[last - 1] == _IRRELEVANT
            verdicts[last] = _IRRELEVANT if abandoned else _UNKNOWN
            _extend(
                squares[last], columns[subspace[last]], point[subspace[last]], squares[last + 1]
            )
            own, count, mean, spread = _surroundings(
                squares[last + 1], densities[index], radii[last], new
            )
            if count <= _UNTESTABLE and crowded[index]:
                scores[row] -= np.log(own)
                continue
            if abandoned or spread == 0 or mean - own < 2 * spread:
                continue
            for level in range(last + 1):
                if level and verdicts[level - 1] == _IRRELEVANT:
                    verdicts[level] = _IRRELEVANT
                elif verdicts[level] == _UNKNOWN:
                    verdicts[level] = _RELEVANT
                    for c in subspace[: level + 1]:
                        near = columns[c], orders[c], squares[level + 1], radii[level]
                        if _looks_uniform(*near, point[c], new, values, critical):
                            verdicts[level] = _IRRELEVANT
                            break
            if verdicts[last] == _RELEVANT:
                scores[row] -= np.log(own * 2 * spread / (mean - own))


@helper
def _is_new(point: np.ndarray, columns: np.ndarray) -> int:
    for row in range(columns.shape[1]):
        column = 0
        while column < len(point) and columns[column, row] == point[column]:
            column += 1
        if column == len(point):
            return 0
    return 1


@helper
def _looks_uniform(
    column: np.ndarray,
    order: np.ndarray,
    squares: np.ndarray,
    radius: float,
    own: float,
    new: int,
    values: np.ndarray,
    critical: float,
) -> bool:
    """The Kolmogorov-Smirnov test of one column of the surroundings, between their extremes."""
    count, inverse = 0, 1 / radius**2
    for row in order:
        if new and column[row] > own:
            values[count], count, new = own, count + 1, 0
        values[count] = column[row]
        count += squares[row] * inverse <= 1
    if new:
        values[count], count = own, count + 1
    if count <= _UNTESTABLE or values[count - 1] == values[0]:
        return True
    gap, stretch = 0.0, count / (values[count - 1] - values[0])
    for place in range(count):
        expected = (values[place] - values[0]) * stretch
        gap = max(gap, place + 1 - expected, expected - place)
    return gap <= critical * np.sqrt(count)
