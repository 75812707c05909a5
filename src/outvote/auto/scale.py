"""The scale of the default's scores: 0 for a typical row, and 1 at the automatic cut-off."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record

FALSE_ALARMS = 0.002


@dataclass(frozen=True, eq=False)
class Scale(Record):
    typical: float
    cutoff: float

    @classmethod
    def fit(cls, scores: np.ndarray, ordinary: np.ndarray, clean: bool) -> Self:
        """`ordinary` holds scores of rows known to be no outliers, as `scores` does if `clean`."""
        known = [ordinary, scores] if clean else [ordinary]
        cutoff = max(np.quantile(each, 1 - FALSE_ALARMS, method="higher") for each in known)
        typical = float(np.median(scores))
        return cls(typical, float(max(cutoff, typical + 1)))

    def apply(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.typical) / (self.cutoff - self.typical)
