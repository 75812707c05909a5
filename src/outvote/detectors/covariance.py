"""Detectors that rest on the principal axes of the rows."""

from typing import Any

import numpy as np

from outvote.core.base import BaseDetector, Contamination
from outvote.core.parallel import map_rows, rows_per_task
from outvote.core.validation import check_count, check_number
from outvote.kernels.tiles import project
from outvote.transforms.axes import along_axes, principal_axes
from outvote.transforms.scaling import Scaling

_FAR = 2.0  # times the distance from the middle within which nine rows in ten lie


class _AlongAxes(BaseDetector):
    """A weighted length: `weights_` along `axes_`, and `rest_weight_` for what they leave out."""

    weights_: np.ndarray
    rest_weight_: float
    n_jobs: int | None

    def _fit_axes(self, X: np.ndarray, count: int) -> tuple[np.ndarray, float]:
        """Returns the variance along each axis, and the mean variance of a column."""
        frame = Scaling.uniform(X)
        mean = frame.apply(X, np.float64).mean(axis=0)
        self.scaling_ = Scaling(frame.centre + mean * frame.spread, frame.spread)
        centred = self.scaling_.apply(X)
        axes, variances = principal_axes(centred, count)
        self.axes_ = np.ascontiguousarray(axes, np.float32)
        return variances, float(np.square(centred).mean(dtype=float))

    def _score(self, X: np.ndarray) -> np.ndarray:
        def length(rows: np.ndarray) -> np.ndarray:
            along, rest = along_axes(self.scaling_.apply(rows), self.axes_)
            squares = (np.square(along) * self.weights_).sum(axis=1)
            return np.sqrt(squares + self.rest_weight_ * rest)

        return map_rows(length, X, rows_per_task(self.axes_.size), self.n_jobs)


class Mahalanobis(_AlongAxes):
    """The distance from the mean, in deviations along the principal axes.

    Parameters
    ----------
    ridge : float
        This share of a column's mean variance is added along every axis.
    max_axes : int
        Further axes share their mean variance, which bounds the cost on wide tables.
    """

    def __init__(
        self,
        ridge: float = 0.01,
        *,
        max_axes: int = 256,
        contamination: Contamination = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.ridge = ridge
        self.max_axes = max_axes
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> None:
        variances, mean = self._fit_axes(X, check_count("max_axes", self.max_axes))
        floor = check_number("ridge", self.ridge, ends="()") * (mean or 1)
        rest = max(mean * X.shape[1] - variances.sum(), 0) / max(X.shape[1] - len(variances), 1)
        self.weights_, self.rest_weight_ = 1 / (variances + floor), 1 / (rest + floor)


class PCAResidual(_AlongAxes):
    """The distance from the plane of the leading principal axes. It suits images and embeddings.

    The plane is fitted without far rows, each of which would turn an axis towards itself.

    Parameters
    ----------
    n_components : int
        Lowered to half of the columns, and to a quarter of the rows, if that is fewer.
    """

    def __init__(
        self,
        n_components: int = 48,
        *,
        contamination: Contamination = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _score(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.nan_to_num(super()._score(X) * self.scaling_.spread[0])

    def residuals(self, X: Any) -> np.ndarray:
        """What the plane leaves unexplained in each cell, in the units of X."""
        centred = self.scaling_.apply(self._prepare(X, fitting=False))
        explained = project(centred, self.axes_) * (1 - self.weights_) @ self.axes_
        return (centred - explained) * self.scaling_.spread

    def _fit(self, X: np.ndarray) -> None:
        count = min(check_count("n_components", self.n_components), X.shape[1] // 2, len(X) // 4)
        variances, _ = self._fit_axes(_without_far_rows(X), max(count, 1))
        self.rest_weight_ = 1.0
        self.weights_ = np.full(len(variances), 0.0 if count else 1.0)


def _without_far_rows(X: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(Scaling.uniform(X).apply(X), axis=1)
    usual = np.quantile(lengths, 0.9, method="lower")
    return X[lengths <= _FAR * usual] if usual else X
