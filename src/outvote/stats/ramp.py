"""From evidence to the scale of the scores."""

from dataclasses import dataclass

import numpy as np

from outvote.core.record import Record


@dataclass(frozen=True, eq=False)
class Ramp(Record):
    """Puts evidence, as a multiple of its own limit, on the scale of the scores.

    It counts only as it nears the limit. Past it, it levels off, so as not to bury other evidence.
    """

    slope: float = 3.0
    step: float = 0.6
    growth: float = 0.05

    def apply(self, ratio: np.ndarray) -> np.ndarray:
        past = np.maximum(ratio, 1)
        beyond = 1 + self.step * (1 - past**-2) + self.growth * np.log(past)
        return np.minimum(1 + self.slope * (ratio - 1), beyond)
