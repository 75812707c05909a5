"""A member that learns from the others' consensus, and so can correct it.

It is fitted like a regression, and scores with scikit-learn's sign.
"""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from outvote.detectors.neighbours.index import NeighbourIndex


class NeighbourVote(BaseEstimator):
    """The mean consensus score of a row's neighbours: rows that are alike should score alike."""

    def __init__(
        self, n_neighbors: int = 20, tolerance: float = 0.0, n_jobs: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.tolerance = tolerance
        self.n_jobs = n_jobs

    def fit(self, X: np.ndarray, consensus: np.ndarray) -> Self:
        self.index_, inverse = NeighbourIndex.build(X, self.tolerance)
        self.votes_ = np.bincount(inverse, consensus) / self.index_.counts
        return self

    def score_samples(self, X: np.ndarray) -> np.ndarray:
        k = min(self.n_neighbors, max(1, len(self.votes_) // 10))
        return -self.votes_[self.index_.query(X, k, self.n_jobs).indices[:, :k]].mean(axis=1)
