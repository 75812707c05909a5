"""Operators on a matrix of numbers, which hand it to a transform or a detector."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outvote.ensembles.members import raw_scores
from outvote.operators.graph import Operator
from outvote.transforms.axes import Narrowing
from outvote.transforms.scaling import Scaling
from outvote.transforms.shaping import Shaping
from outvote.transforms.views import Views


@dataclass(frozen=True, eq=False)
class Mapped(Operator):
    """The matrix under a transform, in float64."""

    transform: Scaling | Narrowing | Shaping | Views

    def apply(self, X: np.ndarray) -> np.ndarray:
        if isinstance(self.transform, Scaling):
            return self.transform.apply(X, np.float64)
        return self.transform.apply(X)


@dataclass(frozen=True, eq=False)
class Ranked(Operator):
    """The normal scores of standardised columns."""

    views: Views

    def apply(self, standard: np.ndarray) -> np.ndarray:
        return self.views.ranks(standard)


@dataclass(frozen=True, eq=False)
class Scored(Operator):
    """A fitted detector's score of each row."""

    detector: Any

    def apply(self, X: np.ndarray) -> np.ndarray:
        return raw_scores(self.detector, X)


@dataclass(frozen=True, eq=False)
class MemberScores(Operator):
    """A fitted ensemble's scores, laid out (row, member)."""

    ensemble: Any

    def apply(self, X: np.ndarray) -> np.ndarray:
        scores = self.ensemble.member_scores(X)
        return np.column_stack([*scores.values()]) if isinstance(scores, dict) else scores
