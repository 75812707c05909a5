"""The learnt jury's linear members: covariance, and the direction in which oddness rises."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.kernels.tiles import project_tiles, weighted_squares

_COVARIANCE_RIDGE, _DIRECTION_RIDGE = 0.01, 2.0  # in the mean variance of a column


@dataclass(frozen=True, eq=False)
class Axes(Record):
    """Coordinates from a centre, each scaled by the length of its axis."""

    axes: np.ndarray
    origins: np.ndarray

    @classmethod
    def whitening(cls, X: np.ndarray) -> Self:
        """Along these, a row's length is its Mahalanobis distance."""
        centre, covariance = _moments(X, _COVARIANCE_RIDGE)
        return cls._around(centre, np.linalg.inv(np.linalg.cholesky(covariance)))

    @classmethod
    def rising(cls, X: np.ndarray, consensus: np.ndarray) -> Self:
        """Real outliers often have one cause, and then lie to one side of the ordinary rows."""
        centre, covariance = _moments(X, _DIRECTION_RIDGE)
        slopes = np.linalg.solve(covariance, consensus @ (X - centre) / len(X))
        return cls._around(centre, slopes[None])

    @classmethod
    def _around(cls, centre: np.ndarray, axes: np.ndarray) -> Self:
        return cls(np.ascontiguousarray(axes, np.float32), (axes @ centre).astype(np.float32))

    def coordinates(self, tiles: np.ndarray) -> np.ndarray:
        return project_tiles(tiles, self.axes) - self.origins[:, None]

    def lengths(self, tiles: np.ndarray) -> np.ndarray:
        return np.sqrt(weighted_squares(self.coordinates(tiles)))


def _moments(X: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    centred = X - (centre := X.mean(axis=0))
    covariance = centred.T @ centred / len(X)
    variance = covariance.diagonal().mean()
    return centre, covariance + ridge * (variance if variance > 1e-12 else 1) * np.eye(len(centre))
