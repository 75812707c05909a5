"""Projected clustering: Aggarwal, Procopiuc, Wolf, Yu and Park, SIGMOD 1999."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from outvote.core.parallel import checkpoint
from outvote.core.seeds import Seed, generator, sample_rows
from outvote.core.validation import check_array, check_count
from outvote.kernels.jit import helper, kernel, reordering

_PATIENCE = 10  # failed swaps in a row that end the search


class PROCLUS(ClusterMixin, BaseEstimator):
    """Clusters around medoids, each in its own columns. Columns should share a scale.

    Parameters
    ----------
    n_clusters : int
    n_dimensions : int
        The mean number of columns of a cluster. Each has at least two.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        -1 for rows that are far from every medoid.
    medoids_, subspaces_ : ndarray of shape (n_clusters, n_columns)
        Each cluster's centre, and a mask of its columns.
    """

    def __init__(self, n_clusters: int = 3, n_dimensions: int = 2, random_state: Seed = 0) -> None:
        self.n_clusters = n_clusters
        self.n_dimensions = n_dimensions
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=np.float32)
        check_count("n_dimensions", self.n_dimensions)
        rng, columns = generator(self.random_state), np.ascontiguousarray(X.T)
        candidates = _far_apart(X, check_count("n_clusters", self.n_clusters), rng)
        self.medoids_, labels = self._climb(columns, candidates, rng)
        members = labels == np.arange(len(self.medoids_))[:, None]
        self.subspaces_ = self._choose_columns(_mean_gaps(columns, self.medoids_, members))
        self.labels_ = self._assign(columns)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._assign(validate_data(self, X, dtype=np.float32, reset=False).T.copy())

    def _climb(
        self, columns: np.ndarray, candidates: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Swap the worst medoids for unused candidates while that lowers the cost."""
        k, n = min(self.n_clusters, len(candidates)), columns.shape[1]
        unused = rng.permutation(len(candidates))
        current, unused = unused[:k], unused[k:]
        least, failures = np.inf, 0
        while failures < _PATIENCE:
            checkpoint()
            cost, labels = self._evaluate(columns, candidates[current])
            failures += 1
            if cost < least:
                least, failures, best, best_labels = cost, 0, current, labels
                sizes = np.bincount(labels, minlength=k)
                bad = np.union1d(np.flatnonzero(sizes < 0.1 * n / k), sizes.argmin())
                unused = np.setdiff1d(np.arange(len(candidates)), best)
            if len(unused) < len(bad):
                break
            current = best.copy()
            current[bad] = rng.choice(unused, len(bad), replace=False)
        return candidates[best], best_labels

    def _evaluate(self, columns: np.ndarray, medoids: np.ndarray) -> tuple[float, np.ndarray]:
        everywhere = np.ones(medoids.shape, bool)
        localities = _segmental(columns, medoids, everywhere) <= _radii(medoids, everywhere)
        subspaces = self._choose_columns(_mean_gaps(columns, medoids, localities))
        labels = _segmental(columns, medoids, subspaces).argmin(axis=0)
        members = labels == np.arange(len(medoids))[:, None]
        sizes = np.maximum(members.sum(axis=1, keepdims=True), 1).astype(np.float32)
        centroids = members.astype(np.float32) @ columns.T / sizes
        return _segmental(columns, centroids, subspaces).sum(where=members, dtype=float), labels

    def _choose_columns(self, gaps: np.ndarray) -> np.ndarray:
        """Give each medoid its two tightest columns, then hand out the tightest that remain."""
        k, width = gaps.shape
        spread = gaps.std(axis=1, keepdims=True)
        z = (gaps - gaps.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
        np.put_along_axis(z, z.argsort(axis=1, kind="stable")[:, :2], -np.inf, axis=1)
        chosen = np.zeros(k * width, bool)
        chosen[z.argsort(axis=None, kind="stable")[: k * max(self.n_dimensions, 2)]] = True
        return chosen.reshape(k, width)

    def _assign(self, columns: np.ndarray) -> np.ndarray:
        distances = _segmental(columns, self.medoids_, self.subspaces_)
        reached = (distances <= _radii(self.medoids_, self.subspaces_)).any(axis=0)
        return np.where(reached, distances.argmin(axis=0), -1)


def _far_apart(X: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Up to 10k distinct candidate medoids, picked farthest first from 30k rows."""
    sample = X[sample_rows(rng, len(X), 30 * k)]
    chosen, nearest = [int(rng.integers(len(sample)))], np.full(len(sample), np.inf)
    while len(chosen) < 10 * k:
        nearest = np.minimum(nearest, np.abs(sample - sample[chosen[-1]]).sum(axis=1))
        if not nearest.any():
            break
        chosen.append(int(nearest.argmax()))
    return sample[chosen]


def _radii(medoids: np.ndarray, subspaces: np.ndarray) -> np.ndarray:
    """From each medoid to the nearest other one, in its own columns."""
    between = _segmental(medoids.T.copy(), medoids, subspaces)
    np.fill_diagonal(between, np.inf)
    return between.min(axis=1, keepdims=True)


def _segmental(columns: np.ndarray, centres: np.ndarray, subspaces: np.ndarray) -> np.ndarray:
    """The mean absolute difference in each centre's columns, laid out (centre, row)."""
    check_array("medoids", centres, np.float32, None, len(columns))
    check_array("subspaces", subspaces, np.bool_, *centres.shape)
    sums = np.zeros((len(centres), columns.shape[1]), np.float32)
    _add_gaps(columns, centres, subspaces, sums)
    return sums / subspaces.sum(axis=1, keepdims=True, dtype=np.float32)


def _mean_gaps(columns: np.ndarray, centres: np.ndarray, members: np.ndarray) -> np.ndarray:
    """How far each centre's members lie from it in each column, laid out (centre, column)."""
    sums = np.empty(centres.shape)
    _sum_gaps(columns, centres, members, sums)
    return sums / np.maximum(members.sum(axis=1, keepdims=True), 1)


@kernel
def _add_gaps(
    columns: np.ndarray, centres: np.ndarray, subspaces: np.ndarray, sums: np.ndarray
) -> None:
    for column in range(len(columns)):
        for centre in range(len(centres)):
            if subspaces[centre, column]:
                _add_gap(columns[column], centres[centre, column], sums[centre])


@helper
def _add_gap(values: np.ndarray, centre: float, sums: np.ndarray) -> None:
    for row in range(len(values)):
        sums[row] += abs(values[row] - centre)


@kernel
def _sum_gaps(
    columns: np.ndarray, centres: np.ndarray, members: np.ndarray, sums: np.ndarray
) -> None:
    for column in range(len(columns)):
        for centre in range(len(centres)):
            sums[centre, column] = _sum_gap(
                columns[column], centres[centre, column], members[centre]
            )


@reordering
def _sum_gap(values: np.ndarray, centre: float, members: np.ndarray) -> np.float32:
    total = np.float32(0)
    for row in range(len(values)):
        total += abs(values[row] - centre) * np.float32(members[row])
    return total
