"""Rules that turn a (row, member) table of normalised scores into one score for each row.

NaN marks a member that did not score a row, as in out-of-bag scoring. Means are unaffected. Sums
and products are scaled up to the full number of members. A rule that would favour rows with more
or fewer votes refuses such a table.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from outvote.core.validation import check_choice, check_count


class Combiner(BaseEstimator, ABC):
    """Higher stays odder, and a row's result depends on its own scores alone."""

    needs_every_vote: ClassVar[bool] = False

    @abstractmethod
    def _combine(self, scores: np.ndarray) -> np.ndarray: ...

    def fit(self, scores: ArrayLike) -> Self:
        """Most rules have nothing to learn from the training rows' scores."""
        return self

    def combine(self, scores: ArrayLike) -> np.ndarray:
        table = np.ascontiguousarray(scores, float)  # one order of summation for any batch
        if table.ndim != 2 or not table.shape[1]:
            raise ValueError(f"scores must be laid out (row, member); got shape {table.shape}")
        missing = np.isnan(table)
        if missing.any():
            self._check_uneven_votes()
            if missing.all(axis=1).any():
                raise ValueError(f"no member scored row {missing.all(axis=1).argmax()}")
        return self._combine(table)

    def _check_uneven_votes(self) -> None:
        if self.needs_every_vote:
            self._refuse_uneven_votes()

    def _refuse_uneven_votes(self) -> None:
        raise ValueError(
            f"{self!r} is biased when rows are scored by different numbers of members; "
            "use a mean or a median"
        )

    def _check_range(self, scores: np.ndarray, high: float = np.inf) -> np.ndarray:
        if (scores < 0).any() or (scores > high).any():
            raise ValueError(
                f"{self!r} needs scores between 0 and {high}; "
                "normalise them by rank, gaussian, gamma, sigmoid or mixture"
            )
        return scores


def _mean(scores: np.ndarray) -> np.ndarray:
    return np.nanmean(scores, axis=1) if np.isnan(scores).any() else scores.mean(axis=1)


def _sum(scores: np.ndarray) -> np.ndarray:
    return _mean(scores) * scores.shape[1]


class Maximum(Combiner):
    needs_every_vote = True

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return scores.max(axis=1)


class Minimum(Combiner):
    needs_every_vote = True

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return scores.min(axis=1)


class Last(Combiner):
    """The last member alone, for sequences in which each round improves on the one before."""

    needs_every_vote = True

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, -1].copy()


class Mean(Combiner):
    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return _mean(scores)


class Sum(Combiner):
    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return _sum(scores)


class Median(Combiner):
    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return np.nanmedian(scores, axis=1)


class WeightedMean(Combiner):
    def __init__(self, weights: Sequence[float] | np.ndarray) -> None:
        self.weights = weights

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        weights = np.asarray(self.weights, float)
        if weights.shape != scores.shape[1:] or not (weights.min() >= 0 and weights.any()):
            raise ValueError(f"need {scores.shape[1]} weights of 0 or more; got {self.weights}")
        counted = np.where(np.isnan(scores), 0, weights).sum(axis=1)
        if not counted.all():
            raise ValueError(f"only members of weight 0 scored row {counted.argmin()}")
        return np.nansum(scores * weights, axis=1) / counted


class DampedMean(Combiner):
    """The mean of square roots or of log(1 + score), so that no one member dominates.

    Negative scores keep their sign.
    """

    def __init__(self, damping: Literal["sqrt", "log"] = "sqrt") -> None:
        self.damping = damping

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        dampings = {"sqrt": np.sqrt, "log": np.log1p}
        damp = dampings[check_choice("damping", self.damping, dampings)]
        return _mean(np.copysign(damp(np.abs(scores)), scores))


class Product(Combiner):
    """The product, as its root: the geometric mean ranks alike and cannot overflow."""

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.exp(_mean(np.log(self._check_range(scores))))


class HarmonicMean(Combiner):
    """Scores below `floor` count as `floor`, so that one zero does not decide."""

    def __init__(self, floor: float = 1e-12) -> None:
        self.floor = floor

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return 1 / _mean(1 / np.maximum(self._check_range(scores), self.floor))


class _Pruned(Combiner):
    def __init__(self, threshold: float = 0.0, top: int | None = None) -> None:
        self.threshold = threshold
        self.top = top

    def _check_uneven_votes(self) -> None:
        if self.top is not None:
            self._refuse_uneven_votes()

    def _best(self, scores: np.ndarray, top: int) -> np.ndarray:
        return np.sort(scores, axis=1)[:, -check_count("top", top) :]


class PrunedMean(_Pruned):
    """The mean of a row's `top` highest scores, or else of those above `threshold`.

    A row with none above it gets the threshold.
    """

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        if self.top is not None:
            return self._best(scores, self.top).mean(axis=1)
        kept = scores > self.threshold
        excess = np.where(kept, scores - self.threshold, 0).sum(axis=1)
        return self.threshold + excess / np.maximum(kept.sum(axis=1), 1)


class PrunedSum(_Pruned):
    """The sum of a row's `top` highest scores, or else of those above `threshold`."""

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        if self.top is not None:
            return self._best(scores, self.top).sum(axis=1)
        return _sum(np.where(scores <= self.threshold, 0, scores))


class Vote(Combiner):
    """The weighted share of members whose score reaches `threshold`."""

    def __init__(
        self, threshold: float = 3.0, weights: Sequence[float] | np.ndarray | None = None
    ) -> None:
        self.threshold = threshold
        self.weights = weights

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        votes = np.where(np.isnan(scores), np.nan, scores >= self.threshold)
        return (Mean() if self.weights is None else WeightedMean(self.weights)).combine(votes)


class _OfProbabilities(Combiner):
    def __init__(self, margin: float = 1e-12) -> None:
        """`margin` is how near to 0 and 1 a probability may come."""
        self.margin = margin

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(self._check_range(scores, 1), self.margin, 1 - self.margin)


class Series(_OfProbabilities):
    """One confident member suffices: P = 1 - prod(1 - p). Returns -log(1 - P), which never ties."""

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return -_sum(np.log1p(-self._probabilities(scores)))


class Parallel(_OfProbabilities):
    """All members must agree: P = prod(p). Returns log P, which does not underflow."""

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return _sum(np.log(self._probabilities(scores)))


class BestRank(Combiner):
    """Breadth-first: each member's first row in turn, then their second rows, and so on.

    The score is the number of training rows that come out no earlier. Ties share their best place.
    """

    needs_every_vote = True

    def fit(self, scores: ArrayLike) -> Self:
        table = np.asarray(scores, float)
        self.sorted_scores_ = np.sort(table.T, axis=1).copy()
        self.sorted_turns_ = np.sort(self._turns(table))
        return self

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        earlier = self.sorted_turns_.searchsorted(self._turns(scores))
        return (len(self.sorted_turns_) - earlier).astype(float)

    def _turns(self, scores: np.ndarray) -> np.ndarray:
        members, rows = self.sorted_scores_.shape
        pairs = zip(self.sorted_scores_, scores.T, strict=True)
        ranks = rows - np.array([known.searchsorted(new, "right") for known, new in pairs])
        return (ranks * members + np.arange(members)[:, None]).min(axis=0)
