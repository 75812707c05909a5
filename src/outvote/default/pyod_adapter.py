"""PyOD's conventions on any outvote detector, for code that was written against PyOD."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from outvote.core.base import Contamination
from outvote.core.validation import check_choice
from outvote.default.detector import Detector
from outvote.scores import Gaussian, Linear


class PyODAdapter(BaseEstimator):
    """Here `decision_function` is higher for odder rows, and `predict` gives 1 for an outlier.

    Parameters
    ----------
    detector : detector
        By default `Detector`.
    contamination : float or "auto"
        Replaces the detector's own. The default is PyOD's, which flags a tenth of any data.
    """

    def __init__(self, detector: Any = None, contamination: Contamination = 0.1) -> None:
        self.detector = detector
        self.contamination = contamination

    def fit(self, X: Any, y: Any = None) -> Self:
        detector = Detector() if self.detector is None else clone(self.detector)
        self.detector_ = detector.set_params(contamination=self.contamination).fit(X)
        self.decision_scores_, self.threshold_ = detector.outlier_scores_, detector.threshold_
        self.labels_ = (self.decision_scores_ > self.threshold_).astype(int)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.detector_.outlier_score(X)

    def predict(self, X: Any) -> np.ndarray:
        return (self.decision_function(X) > self.threshold_).astype(int)

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).labels_

    def predict_proba(self, X: Any, method: str = "linear") -> np.ndarray:
        """Scores rescaled to [0, 1] as in PyOD, after their complement."""
        scalings = {"linear": Linear(), "unify": Gaussian()}
        scores = self.decision_function(X)
        scaling = scalings[check_choice("method", method, scalings)]
        odd = scaling.fit(self.decision_scores_).transform(scores).clip(0, 1)
        return np.c_[1 - odd, odd]
