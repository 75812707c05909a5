"""The linear members: covariance, and the direction in which oddness rises."""

import numpy as np

from outvote.operators.ensemble import Axes

_COVARIANCE_RIDGE, _DIRECTION_RIDGE = 0.01, 2.0  # in the mean variance of a column


def whitening(X: np.ndarray) -> Axes:
    """Along these, a row's length is its Mahalanobis distance."""
    centre, covariance = _moments(X, _COVARIANCE_RIDGE)
    return _around(centre, np.linalg.inv(np.linalg.cholesky(covariance)))


def rising(X: np.ndarray, consensus: np.ndarray) -> Axes:
    """The ridge regression of the consensus. Outliers with one cause lie to one side."""
    centre, covariance = _moments(X, _DIRECTION_RIDGE)
    return _around(centre, np.linalg.solve(covariance, consensus @ (X - centre) / len(X))[None])


def _around(centre: np.ndarray, axes: np.ndarray) -> Axes:
    return np.ascontiguousarray(axes, np.float32), (axes @ centre).astype(np.float32)


def _moments(X: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    centred = X - (centre := X.mean(axis=0))
    covariance = centred.T @ centred / len(X)
    variance = covariance.diagonal().mean()
    return centre, covariance + ridge * (variance if variance > 1e-12 else 1) * np.eye(len(centre))
