"""A member of the jury."""

import numpy as np
from sklearn.base import BaseEstimator


class Direction(BaseEstimator):
    """How far a row lies in the direction in which the consensus rose, with scikit-learn's sign."""

    centre_: np.ndarray
    slopes_: np.ndarray

    def __init__(self, ridge: float) -> None:
        self.ridge = ridge

    def score_samples(self, X: np.ndarray) -> np.ndarray:
        return -np.maximum(((X - self.centre_) * self.slopes_).sum(axis=1), 0)
