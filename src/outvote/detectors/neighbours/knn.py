"""Distance to the nearest neighbours: Ramaswamy et al., 2000; Angiulli and Pizzuti, 2002."""

from typing import Literal

import numpy as np

from outvote.core.base import Contamination
from outvote.core.validation import check_choice, check_count
from outvote.detectors.neighbours.base import NeighbourDetector


class KNN(NeighbourDetector):
    """How far a row is from its nearest training rows. One exact match is skipped.

    Parameters
    ----------
    n_neighbors : int
        Lowered to the number of other rows if there are fewer.
    method : {"largest", "mean", "sum"}
        What to take of the distances to those neighbours.
    tolerance : float
        A row this near to a training row counts as an exact match. It is for features that
        another processor may round differently.
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        method: Literal["largest", "mean", "sum"] = "largest",
        tolerance: float = 0.0,
        contamination: Contamination = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.method = method
        self.tolerance = tolerance
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> np.ndarray:
        check_choice("method", self.method, ("largest", "mean", "sum"))
        self.n_neighbors_ = min(
            check_count("n_neighbors", self.n_neighbors), max(X.shape[0] - 1, 1)
        )
        inverse = self._build_index(X)
        return self._score(self.index_.rows)[inverse]

    def _score(self, X: np.ndarray) -> np.ndarray:
        k = self.n_neighbors_
        distances, indices = (part[:, : k + 1] for part in self.index_.query(X, k + 1, self.n_jobs))
        copies = self.index_.counts[indices]
        copies[:, 0] -= distances[:, 0] == 0
        used = np.diff(np.minimum(copies.cumsum(axis=1), k), prepend=0)
        if self.method == "largest":
            scores = distances.max(axis=1, where=used > 0, initial=0)
        else:
            scores = (distances * used).sum(axis=1) / (k if self.method == "mean" else 1)
        with np.errstate(over="ignore"):
            return np.nan_to_num(scores * self.index_.unit)
