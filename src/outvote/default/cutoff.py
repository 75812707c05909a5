"""The scale that puts a typical row at 0 and the automatic cut-off at 1."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from outvote.core.record import Record


@dataclass(frozen=True, eq=False)
class Cutoff(Record):
    typical: float
    limit: float

    @classmethod
    def fit(cls, scores: np.ndarray, limit: float) -> Self:
        """For z-scores, so a cut-off within 1 of the median could only be splitting noise."""
        typical = float(np.median(scores))
        return cls(typical, max(limit, typical + 1))

    def apply(self, scores: Any) -> Any:
        return (scores - self.typical) / (self.limit - self.typical)
