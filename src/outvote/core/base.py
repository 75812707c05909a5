"""The contract that every detector keeps."""

import os
from abc import ABC, abstractmethod
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from outvote.core.atomic import Audience, only_for
from outvote.core.parallel import at_most, serial_blas
from outvote.core.sparse import canonical, dense, dense_blocks
from outvote.core.thresholds import share_threshold, tail_threshold
from outvote.core.validation import check_number
from outvote.modelfile import container

Contamination = float | Literal["auto"]


class BaseDetector(OutlierMixin, BaseEstimator, ABC):
    """A scikit-learn outlier detector whose own scores are higher for odder rows.

    A subclass stores its parameters, `contamination` among them, and writes `_fit` and `_score`.

    Attributes
    ----------
    outlier_scores_ : ndarray of shape (n_rows,)
        The training rows' scores, equal to `outlier_score` of those rows.
    threshold_ : float
        Rows that score above it are outliers.
    """

    contamination: Contamination
    _audience = Audience()  # of its model file

    @abstractmethod
    def _fit(self, X: Any) -> np.ndarray | None:
        """Learn from prepared rows. Return their scores if those came out along the way."""

    @abstractmethod
    def _score(self, X: Any) -> np.ndarray:
        """A finite score for each prepared row, from the fitted state and that row alone."""

    def _prepare(self, X: Any, *, fitting: bool) -> Any:
        """The input as `_fit` and `_score` take it: here, a finite and contiguous float64 table."""
        if issparse(X) and self._takes_sparse(X):
            options = {"reset": fitting, "accept_sparse": "csr", "dtype": np.float64}
            return canonical(validate_data(self, X, **options))
        if not self._is_plain(X, fitting):
            X = dense(X) if issparse(X) else X
            with np.errstate(over="ignore", invalid="ignore"):  # its test for infinity is a sum
                X = validate_data(self, X, reset=fitting, dtype=np.float64, order="C")
        elif fitting:
            self.n_features_in_ = X.shape[1]
        # numba would compile anew for a read-only array.
        return np.require(X, requirements=["C", "W"])

    def _takes_sparse(self, X: Any) -> bool:
        """Whether `_fit` and `_score` get this sparse matrix as it is, and not as dense rows."""
        return False

    def _is_plain(self, X: Any, fitting: bool) -> bool:
        """Whether validation has nothing to say. Asking it costs more than scoring a row."""
        return (
            type(X) is np.ndarray
            and (X.dtype, X.ndim) == (np.float64, 2)
            and (fitting or X.shape[1] == self.n_features_in_)
            and not hasattr(self, "feature_names_in_")
            and bool(X.size and np.isfinite(X).all())
        )

    def _auto_threshold(self) -> float:
        return tail_threshold(self.outlier_scores_)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what is usual in X and score its rows. `y` is ignored."""
        self._check_shared_parameters()
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # nothing of an earlier fit may pass for a part of this one
        X = self._prepare(X, fitting=True)
        with serial_blas():
            scores = self._fit(X)
            self.outlier_scores_ = np.asarray(self._score(X) if scores is None else scores, float)
            if self.contamination == "auto":
                self.threshold_ = self._auto_threshold()
            else:
                self.threshold_ = share_threshold(self.outlier_scores_, self.contamination)
        return self

    def outlier_score(self, X: Any) -> np.ndarray:
        """How odd each row is, on the scale of `outlier_scores_`. Higher is odder."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if issparse(X) and not self._takes_sparse(X):
            return np.concatenate([self.outlier_score(block) for block in dense_blocks(X)])
        with serial_blas(), at_most(getattr(self, "n_jobs", None)):
            X = self._prepare(X, fitting=False)
            return np.asarray(self._score(X), float)

    def score_samples(self, X: Any) -> np.ndarray:
        """`outlier_score` with scikit-learn's sign: lower is odder."""
        return -self.outlier_score(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for an outlier and +1 for an inlier."""
        return self._verdicts(self.outlier_score(X))

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and give -1 for each outlier and +1 for each inlier among the rows of X."""
        return self._verdicts(self.fit(X).outlier_scores_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `outvote.load` reads."""
        check_is_fitted(self)
        with only_for(self._audience):
            container.save(self, path)

    def share_with(self, audience: Audience) -> None:
        """A model holds training values, so its file is as private as the files it learnt from."""
        self._audience = audience

    @property
    def offset_(self) -> float:
        """`threshold_` on the scale of `score_samples`."""
        return -self.threshold_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "threshold_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _verdicts(self, scores: np.ndarray) -> np.ndarray:
        return np.where(scores > self.threshold_, -1, 1)

    def _check_shared_parameters(self) -> None:
        if self.contamination != "auto":
            check_number('contamination, unless "auto",', self.contamination, 0, 0.5, "[]")
        n_jobs = getattr(self, "n_jobs", None)
        if n_jobs is not None and not (isinstance(n_jobs, int | np.integer) and n_jobs != 0):
            raise ValueError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}")
