"""The local outlier factor: Breunig, Kriegel, Ng and Sander, SIGMOD 2000."""

from collections.abc import Sequence

import numpy as np

from outvote.core.base import Contamination
from outvote.core.parallel import map_rows
from outvote.core.validation import check_array, check_count, check_each
from outvote.detectors.neighbours.base import NeighbourDetector
from outvote.detectors.neighbours.index import Neighbours
from outvote.kernels.jit import kernel

_ROWS_PER_TASK = 8192


class LOF(NeighbourDetector):
    """How much sparser a row's surroundings are than its neighbours'. Inliers score near 1.

    Rows tied with the k-th neighbour count as neighbours too, and one exact match is skipped.
    A row with k or more copies would be infinitely dense, so it reaches to its k-th distinct
    neighbour instead, as the paper suggests.

    Parameters
    ----------
    n_neighbors : int or sequence of int
        With several, a row's score is its highest factor. One search serves them all.
    tolerance : float
        A row this near to a training row counts as an exact match. It is for features that
        another processor may round differently.
    """

    def __init__(
        self,
        n_neighbors: int | Sequence[int] = 20,
        *,
        tolerance: float = 0.0,
        contamination: Contamination = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.tolerance = tolerance
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> np.ndarray:
        sizes = check_each("n_neighbors", self.n_neighbors, check_count)
        self.n_neighbors_ = np.unique(np.minimum(sizes, max(X.shape[0] - 1, 1)))
        inverse = self._build_index(X)
        near, radii = self._neighbourhoods(self.index_.rows)
        self.radii_ = radii
        reach = self._means(near, radii, self.radii_, at_least_distance=True)
        self.densities_ = 1 / np.maximum(reach, 1e-100)  # zero only if all rows are equal
        return self._factors(near, radii, reach)[inverse]

    def _score(self, X: np.ndarray) -> np.ndarray:
        near, radii = self._neighbourhoods(X)
        reach = self._means(near, radii, self.radii_, at_least_distance=True)
        return self._factors(near, radii, reach)

    def _neighbourhoods(self, X: np.ndarray) -> tuple[Neighbours, np.ndarray]:
        """The neighbours, and the k-distance for each k."""
        check_array("n_neighbors_", self.n_neighbors_, np.int64, None)
        check_count("n_neighbors_", self.n_neighbors_.min())
        near = self.index_.query(X, int(self.n_neighbors_.max()) + 1, self.n_jobs)
        radii = np.empty((X.shape[0], len(self.n_neighbors_)))
        _k_distances(*near, self.index_.counts, self.n_neighbors_, radii)
        return near, radii

    def _factors(self, near: Neighbours, radii: np.ndarray, reach: np.ndarray) -> np.ndarray:
        density = self._means(near, radii, self.densities_, at_least_distance=False)
        return np.where(reach > 0, reach * density, 1.0).max(axis=1)

    def _means(
        self, near: Neighbours, radii: np.ndarray, values: np.ndarray, *, at_least_distance: bool
    ) -> np.ndarray:
        check_array("values", values, np.float64, len(self.index_.counts), radii.shape[1])

        def run(rows: np.ndarray) -> np.ndarray:
            part, means = slice(rows[0], rows[-1] + 1), np.zeros((len(rows), radii.shape[1]))
            found = near.distances[part], near.indices[part], self.index_.counts
            _neighbourhood_means(*found, radii[part], values, at_least_distance, means)
            return means

        return map_rows(run, np.arange(len(radii)), _ROWS_PER_TASK, self.n_jobs)


@kernel
def _k_distances(
    distances: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    radii: np.ndarray,
) -> None:
    for row in range(len(distances)):
        last = distances.shape[1] - 1
        place, seen = 0, counts[indices[row, 0]] - (distances[row, 0] == 0)
        for which, k in enumerate(sizes):
            while seen < k and place < last:
                place += 1
                seen += counts[indices[row, place]]
            radius = distances[row, place]
            radii[row, which] = radius if radius > 0 else distances[row, min(k, last)]


@kernel
def _neighbourhood_means(
    distances: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    radii: np.ndarray,
    values: np.ndarray,
    at_least_distance: bool,
    means: np.ndarray,
) -> None:
    """For each row and k, the mean of the neighbours' values, or of their reachabilities."""
    for row in range(len(distances)):
        for which in range(radii.shape[1]):
            total, size = 0.0, 0
            for place in range(distances.shape[1]):
                distance, neighbour = distances[row, place], np.uint32(indices[row, place])
                if distance > radii[row, which]:
                    break
                copies = counts[neighbour] - (place == 0 and distance == 0)
                total += copies * max(values[neighbour, which], distance * at_least_distance)
                size += copies
            means[row, which] = total / max(size, 1)
