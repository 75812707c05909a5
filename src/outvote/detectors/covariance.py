"""Detectors that rest on the principal axes of the rows."""

from typing import Any

import numpy as np

from outvote.core.base import BaseDetector, Contamination
from outvote.core.parallel import map_rows, parallel_map, rows_per_task
from outvote.core.validation import check_count, check_number
from outvote.kernels.tiles import project, project_tiles, to_tiles, weighted_squares
from outvote.transforms.axes import EXACT_COLUMNS, axes_of, principal_axes
from outvote.transforms.scaling import Scaling

_SUMMED_ROWS = 8192
_FAR = 2.0  # times the distance from the middle within which nine rows in ten lie


class _AlongAxes(BaseDetector):
    """A weighted length: `weights_` along `axes_`, and `rest_weight_` for what they leave out."""

    weights_: np.ndarray
    rest_weight_: float
    n_jobs: int | None

    def _fit_axes(self, X: np.ndarray, count: int) -> tuple[np.ndarray, float]:
        """Returns the variance along each axis, and the mean variance of a column."""
        frame = Scaling.uniform(X)
        if X.shape[1] <= EXACT_COLUMNS:
            mean, covariance = _moments(X, frame, self.n_jobs)
            (axes, variances), total = axes_of(covariance, count), covariance.trace()
        else:
            centred = frame.apply(X)
            centred -= (mean := centred.mean(axis=0, dtype=float))
            axes, variances = principal_axes(centred, count)
            total = np.square(centred).sum(dtype=float) / len(X)
        self.scaling_ = Scaling(frame.centre + mean * frame.spread, frame.spread)
        self.axes_ = np.ascontiguousarray(axes, np.float32)
        return variances, max(float(total) / X.shape[1], 0)

    def _score(self, X: np.ndarray) -> np.ndarray:
        def length(rows: np.ndarray) -> np.ndarray:
            tiles = to_tiles(self.scaling_.apply(rows))
            along = project_tiles(tiles, self.axes_)
            squares = weighted_squares(along, self.weights_)
            if len(self.axes_) < rows.shape[1]:
                rest = weighted_squares(tiles) - weighted_squares(along)
                squares += self.rest_weight_ * np.maximum(rest, 0)
            return np.sqrt(squares[: len(rows)])

        return map_rows(length, X, 2 * rows_per_task(self.axes_.size), self.n_jobs)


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


def _moments(X: np.ndarray, frame: Scaling, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the covariance in a frame whose centre is near the mean."""

    def sums(start: int) -> tuple[np.ndarray, np.ndarray]:
        rows = frame.apply(X[start : start + _SUMMED_ROWS], np.float64)
        return np.ones(len(rows)) @ rows, rows.T @ rows

    parts = parallel_map(sums, range(0, len(X), _SUMMED_ROWS), n_jobs)
    mean, products = (np.sum(each, axis=0) / len(X) for each in zip(*parts, strict=True))
    return mean, products - np.outer(mean, mean)


def _without_far_rows(X: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(Scaling.uniform(X).apply(X), axis=1)
    usual = np.quantile(lengths, 0.9, method="lower")
    return X[lengths <= _FAR * usual] if usual else X
