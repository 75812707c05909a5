"""The two phases of the intrusion bootstrap, on columns of small whole-number codes."""

from typing import Any

import numpy as np
from scipy.special import xlogy

from outvote.core.base import BaseDetector, Contamination
from outvote.core.limits import refuse_excess
from outvote.core.parallel import checkpoint, map_rows, rows_per_task
from outvote.core.seeds import Seed, generator
from outvote.core.validation import check_array, check_count, check_indices, check_number
from outvote.kernels.jit import kernel
from outvote.transforms.distinct import distinct_rows

CODES = 8  # so that one 64-bit word has a bit for each pair of values


class _OnCodes(BaseDetector):
    def _prepare(self, X: Any, *, fitting: bool) -> np.ndarray:
        codes = super()._prepare(X, fitting=fitting)
        check_indices("codes", codes, CODES)
        return codes.astype(np.uint8)


class RarePairs(_OnCodes):
    """The share of a row's pairs of values that are not frequent in two stretches of the table."""

    def __init__(
        self,
        n_segments: int = 4,
        support: float = 0.03,
        contamination: Contamination = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_segments = n_segments
        self.support = support
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> None:
        width, support = X.shape[1], check_number("support", self.support, 0, 1)
        way_out = "give it fewer columns"
        refuse_excess("Counting pairs", way_out, size=16 * width**2, products=50.0 * X.size * width)
        once, self.normal_ = np.zeros((2, width, width), np.uint64)
        for segment in np.array_split(X, check_count("n_segments", self.n_segments, 2)):
            columns, least = segment.T.copy(), max(2.0, support * len(segment))
            for first in range(width):
                checkpoint()
                frequent = np.zeros(width, np.uint64)
                _frequent_pairs(columns, first, least, frequent)
                self.normal_[first] |= once[first] & frequent
                once[first] |= frequent

    def _score(self, X: np.ndarray) -> np.ndarray:
        check_array("normal_", self.normal_, np.uint64, X.shape[1], X.shape[1])

        def run(rows: np.ndarray) -> np.ndarray:
            shares = np.empty(len(rows))
            _rare_shares(rows, self.normal_, shares)
            return shares

        return map_rows(run, X, rows_per_task(10 * X.shape[1] ** 2), self.n_jobs)


@kernel
def _frequent_pairs(columns: np.ndarray, first: int, least: float, frequent: np.ndarray) -> None:
    counts = np.empty(CODES * CODES, np.int64)
    for second in range(first, len(columns)):
        for pair in range(len(counts)):
            counts[pair] = 0
        for row in range(columns.shape[1]):
            counts[np.uint8(columns[first, row] * CODES + columns[second, row])] += 1
        for pair in range(len(counts)):
            frequent[second] |= np.uint64(counts[pair] >= least) << np.uint64(pair)


@kernel
def _rare_shares(X: np.ndarray, normal: np.ndarray, shares: np.ndarray) -> None:
    width = X.shape[1]
    apart = min(width - 1, 1)  # a lone column pairs with itself
    for row, codes in enumerate(X):
        covered = np.int64(0)
        for first in range(width):
            bits, others = normal[first, first + apart :], codes[first + apart :]
            for second in range(len(others)):
                pair = np.uint64(codes[first] * CODES + others[second])
                covered += np.int64(bits[second] >> pair) & 1
        shares[row] = 1 - covered / max(width * (width - 1) // 2, 1)


class EntropyClusters(_OnCodes):
    """The least entropy that a row adds to any cluster, after COOLCAT's greedy clustering.

    A row that was clustered is first taken out of its own cluster.
    """

    def __init__(
        self, n_clusters: int = 5, contamination: Contamination = "auto", random_state: Seed = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.contamination = contamination
        self.random_state = random_state

    def _fit(self, X: np.ndarray) -> None:
        rng = generator(self.random_state)
        seeds = _far_apart(X, check_count("n_clusters", self.n_clusters), rng)
        order = np.r_[seeds, rng.permutation(np.setdiff1d(np.arange(len(X)), seeds))]
        self.counts_, labels = np.zeros((len(seeds), X.shape[1], CODES), int), np.empty(len(X), int)
        _cluster(X, order, _growth(np.arange(len(X) + 1)), self.counts_, labels)
        first = distinct_rows(X)[0]
        first = first[np.argsort(_keys(X[first]))]
        self.rows_, self.labels_ = X[first], labels[first]

    def _score(self, X: np.ndarray) -> np.ndarray:
        known, keys = _keys(self.rows_), _keys(X)
        match = np.minimum(known.searchsorted(keys), len(known) - 1)
        home = np.where(known[match] == keys, self.labels_[match], -1)
        increases = []
        for cluster, counts in enumerate(self.counts_):
            own = (home == cluster).astype(int)
            size = counts[0].sum() - own
            steps = _growth(np.maximum(counts - np.arange(2)[:, None, None], 0))
            shared = steps[own[:, None], np.arange(X.shape[1]), X].sum(axis=1)
            increases.append(np.where(size > 0, X.shape[1] * _growth(size) - shared, np.inf))
        return np.nan_to_num(np.min(increases, axis=0), posinf=0)


def _keys(X: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(X + np.uint8(1)).view(f"S{X.shape[1]}").ravel()


def _growth(count: np.ndarray) -> np.ndarray:
    """How much x log x grows when x goes up by one."""
    return xlogy(count + 1, count + 1) - xlogy(count, count)


def _far_apart(X: np.ndarray, count: int, rng: np.random.Generator) -> list[int]:
    seeds, nearest = [int(rng.integers(len(X)))], np.full(len(X), X.shape[1])
    while len(seeds) < count:
        nearest = np.minimum(nearest, (X[seeds[-1]] != X).sum(axis=1))
        if not nearest.any():
            break
        seeds.append(int(nearest.argmax()))
    return seeds


@kernel
def _cluster(
    X: np.ndarray, order: np.ndarray, growth: np.ndarray, counts: np.ndarray, labels: np.ndarray
) -> None:
    """The first rows in `order` seed the clusters. The rest join where entropy grows least."""
    sizes = np.zeros(len(counts), np.int64)
    for turn, row in enumerate(order):
        best, least = turn, np.inf
        for cluster in range(len(counts) if turn >= len(counts) else 0):
            increase = X.shape[1] * growth[sizes[cluster]]
            for column in range(X.shape[1]):
                increase -= growth[counts[cluster, column, X[row, column]]]
            if increase < least:
                best, least = cluster, increase
        labels[row] = best
        sizes[best] += 1
        for column in range(X.shape[1]):
            counts[best, column, X[row, column]] += 1
