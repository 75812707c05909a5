"""Maps that put members' scores on one scale. Each is fitted once and frozen for new rows."""

from abc import ABC, abstractmethod
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.base import BaseEstimator, clone

from outvote.core.validation import check_choice


class Normaliser(BaseEstimator, ABC):
    """A map of scores that never puts a lower score above a higher one.

    Constant training scores say nothing, so they map everything to zero. Infinite scores are left
    out of the fit and map to the ends of the range.
    """

    limit_ = 1e150  # no result is larger, so that sums and squares of results stay finite

    @abstractmethod
    def _fit(self, scores: np.ndarray) -> None:
        """Learn from finite scores that are not all equal."""

    @abstractmethod
    def _transform(self, scores: np.ndarray) -> np.ndarray: ...

    def fit(self, scores: ArrayLike) -> Self:
        values = np.asarray(scores, float)
        values = values[np.isfinite(values)]
        self.constant_ = bool(values.size == 0 or values.min() == values.max())
        self.limit_ = Normaliser.limit_  # so that it is saved
        if not self.constant_:
            with np.errstate(over="ignore"):
                self._fit(values)
        return self

    def transform(self, scores: ArrayLike) -> np.ndarray:
        values = np.asarray(scores, float)
        if self.constant_:
            return np.zeros_like(values)
        with np.errstate(over="ignore"):
            return np.clip(self._transform(values), -self.limit_, self.limit_)

    def fit_transform(self, scores: ArrayLike) -> np.ndarray:
        return self.fit(scores).transform(scores)


def mean_and_deviation(scores: np.ndarray) -> tuple[float, float]:
    """The mean and the sample standard deviation, free of overflow and underflow."""
    size = np.ldexp(0.5, np.frexp(np.abs(scores).max())[1])
    return float((scores / size).mean() * size), float((scores / size).std(ddof=1) * size)


class Raw(Normaliser):
    """Scores as they are, for members that already share a scale."""

    def _fit(self, scores: np.ndarray) -> None:
        pass

    def _transform(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def fit(self, scores: ArrayLike) -> Self:
        self.constant_ = False
        return self


class Rank(Normaliser):
    """The share of training scores that are lower, with ties counted as half."""

    def _fit(self, scores: np.ndarray) -> None:
        self.sorted_ = np.sort(scores)

    def _transform(self, scores: np.ndarray) -> np.ndarray:
        ends = self.sorted_.searchsorted(scores) + self.sorted_.searchsorted(scores, "right")
        return ends / (2 * len(self.sorted_))


class _Affine(Normaliser):
    centre_: float
    spread_: float

    def _transform(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.centre_) / self.spread_


class ZScore(_Affine):
    """Standard deviations above the mean."""

    def _fit(self, scores: np.ndarray) -> None:
        self.centre_, self.spread_ = mean_and_deviation(scores)


class Robust(_Affine):
    """Deviations above the median, measured by the median absolute deviation.

    If most scores tie, it is measured by the mean absolute deviation. Either is scaled to match
    the standard deviation of Gaussian scores.
    """

    def _fit(self, scores: np.ndarray) -> None:
        self.centre_ = float(np.median(scores))
        gaps = np.abs(scores - self.centre_)
        self.spread_ = float(1.4826 * np.median(gaps) or 1.2533 * (gaps / len(gaps)).sum())


class Linear(_Affine):
    """0 at the lowest training score and 1 at the highest. New rows may fall outside."""

    def _fit(self, scores: np.ndarray) -> None:
        self.centre_, self.spread_ = float(scores.min()), float(np.ptp(scores))


class Gaussian(ZScore):
    """Gaussian scaling (Kriegel et al., SDM 2011): 0 up to the mean, then rising to 1."""

    def _transform(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum(0, special.erf(super()._transform(scores) / np.sqrt(2)))


class Gamma(Normaliser):
    """Gamma scaling (Kriegel et al., SDM 2011): like `Gaussian`, for skewed scores of 0 or more."""

    def _fit(self, scores: np.ndarray) -> None:
        if scores.min() < 0:
            raise ValueError(
                f"gamma scaling needs scores of 0 or more; got {scores.min():g}. "
                "Wrap it in Regularised."
            )
        self.mean_, deviation = mean_and_deviation(scores)
        self.shape_ = (self.mean_ / deviation) ** 2

    def _transform(self, scores: np.ndarray) -> np.ndarray:
        above = special.gammaincc(self.shape_, np.maximum(scores, 0) / self.mean_ * self.shape_)
        return np.maximum(0, 1 - above / special.gammaincc(self.shape_, self.shape_))


class Regularised(Normaliser):
    """Kriegel's regularisation, which puts inliers near 0, followed by another normaliser.

    Parameters
    ----------
    then : Normaliser or None
        Gaussian scaling if None.
    baseline : float
        What an inlier scores: 1 for LOF, 0 for distances and LOCI.
    invert : {None, "linear", "log"}
        For outside scores where low means odd; "log" suits positive ones that span magnitudes.
        Only then is the order of scores reversed.
    """

    def __init__(
        self,
        then: Normaliser | None = None,
        baseline: float = 0.0,
        invert: Literal["linear", "log"] | None = None,
    ) -> None:
        self.then = then
        self.baseline = baseline
        self.invert = invert

    def _fit(self, scores: np.ndarray) -> None:
        check_choice("invert", self.invert, (None, "linear", "log"))
        self.highest_ = float(scores.max())
        self.then_ = Gaussian() if self.then is None else clone(self.then)
        self.then_.fit(self._regularise(scores))

    def _transform(self, scores: np.ndarray) -> np.ndarray:
        return self.then_.transform(self._regularise(scores))

    def _regularise(self, scores: np.ndarray) -> np.ndarray:
        if self.invert == "linear":
            return np.maximum(0, self.highest_ - scores)
        if self.invert == "log":
            return -np.log(np.clip(scores / self.highest_, np.finfo(float).tiny, 1))
        return np.maximum(0, scores - self.baseline)
