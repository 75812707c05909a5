"""Scores to probabilities without labels: Gao and Tan, ICDM 2006."""

import warnings

import numpy as np
from scipy import optimize, special

from outvote.scores.normalisers import Normaliser, ZScore, mean_and_deviation

_ROUNDS = 100


class Sigmoid(Normaliser):
    """A logistic curve, refitted to its own verdicts until they repeat.

    Scores without a heavy tail split near their middle.
    """

    def _fit(self, scores: np.ndarray) -> None:
        self.standard_ = ZScore().fit(scores)
        z = self.standard_.transform(scores)
        self.slope_, self.intercept_ = 1.0, 0.0
        outlying = np.zeros(len(z), bool)
        for _ in range(_ROUNDS):
            earlier, outlying = outlying, self.slope_ * z + self.intercept_ > 0
            if (earlier == outlying).all():
                break
            # Platt's targets: the verdicts are separable, so 0 and 1 would need an infinite slope.
            count = outlying.sum()
            self._maximise(z, np.where(outlying, 1 - 1 / (count + 2), 1 / (len(z) - count + 2)))

    def _maximise(self, z: np.ndarray, targets: np.ndarray) -> None:
        design = np.stack([z, np.ones_like(z)])

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            logits = line @ design
            entropy = np.logaddexp(0, logits).sum() - targets @ logits
            return entropy, design @ (special.expit(logits) - targets)

        def curvature(line: np.ndarray) -> np.ndarray:
            p = special.expit(line @ design)
            return (design * (p - p * p)) @ design.T

        start = [self.slope_, self.intercept_]
        best = optimize.minimize(loss, start, jac=True, hess=curvature, method="trust-exact")
        self.slope_, self.intercept_ = max(float(best.x[0]), 0.0), float(best.x[1])

    def _transform(self, scores: np.ndarray) -> np.ndarray:
        return special.expit(self.slope_ * self.standard_.transform(scores) + self.intercept_)


class Mixture(Normaliser):
    """The chance of coming from a Gaussian of outliers, beside an exponential of inliers.

    Scores are shifted to start at zero, or the Gaussian would capture LOF's inliers near 1. If it
    captures the inliers anyway, this warns and becomes a `Sigmoid`.
    """

    def _fit(self, scores: np.ndarray) -> None:
        self.lowest_, self.unit_ = float(scores.min()), mean_and_deviation(scores)[1]
        f = (scores - self.lowest_) / self.unit_
        self.parameters_ = np.array([2 * f.mean(), 1.0, 0.5 / f.mean(), 0.05])
        for _ in range(_ROUNDS):
            t = special.expit(self._log_odds(f))
            if not 1e-9 < t.mean() < 1 - 1e-9:
                break
            mean = np.average(f, weights=t)
            deviation = max(np.sqrt(np.average((f - mean) ** 2, weights=t)), 1e-3)
            rate = 1 / max(np.average(f, weights=1 - t), 1e-3)
            earlier = self.parameters_
            self.parameters_ = np.array([mean, deviation, rate, t.mean()])
            if np.abs(earlier - self.parameters_).max() < 1e-4:
                break
        self.fallback_ = None
        if not 0.5 < t.sum() < len(t) / 2:
            warnings.warn("the scores fit no mixture; using the sigmoid instead", stacklevel=3)
            self.fallback_ = Sigmoid().fit(scores)

    def _log_odds(self, f: np.ndarray) -> np.ndarray:
        mean, deviation, rate, share = self.parameters_
        gaussian = -0.5 * ((f - mean) / deviation) ** 2 - np.log(deviation * np.sqrt(2 * np.pi))
        return special.logit(share) + gaussian - np.log(rate) + rate * f

    def _transform(self, scores: np.ndarray) -> np.ndarray:
        if self.fallback_ is not None:
            return self.fallback_.transform(scores)
        mean, deviation, rate, _ = self.parameters_
        peak = mean + rate * deviation**2  # beyond it the exponential's longer tail wins again
        return special.expit(self._log_odds(np.clip((scores - self.lowest_) / self.unit_, 0, peak)))
