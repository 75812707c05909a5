"""Whether rows are odd in the way that a marked row is, and by as much."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from outvote.core.record import Record
from outvote.feedback.frame import Frame
from outvote.feedback.traits import Traits


class Matches(NamedTuple):
    """Each is laid out (row, mark)."""

    same: np.ndarray  # the model cannot tell the two apart
    alike: np.ndarray
    worse: np.ndarray  # the row is much worse than the mark
    milder: np.ndarray


@dataclass(frozen=True, eq=False)
class Likeness(Record):
    ordinary: float = 4.0  # deviations
    cosine: float = 0.6  # between what stands out in two rows that are alike
    much: float = 2.0  # times as far out, in any respect
    rounding: float = 1e-3  # in deviations

    def compare(self, frame: Frame, rows: Traits, marks: Traits) -> Matches:
        (signs, sizes), (marks_signs, marks_sizes) = (
            self._read(frame, own) for own in (rows, marks)
        )
        excess = np.column_stack([(sizes - own).max(axis=1) for own in marks_sizes])
        shortfall = marks_sizes.max(axis=1) - sizes.max(axis=1)[:, None]
        return Matches(
            cdist(signs, marks_signs, "chebyshev") < self.rounding,
            _direction(signs) @ _direction(marks_signs).T > self.cosine,
            excess > np.log(self.much),
            shortfall > np.log(self.much),
        )

    def exceeds(self, frame: Frame, rows: Traits, marks: Traits, chosen: np.ndarray) -> np.ndarray:
        """Whether each row is, in some one respect, much worse than all of the chosen marks."""
        farthest = self._read(frame, marks)[1][chosen].max(axis=0, initial=-np.inf)
        return (self._read(frame, rows)[1] - farthest).max(axis=1) > np.log(self.much)

    def _read(self, frame: Frame, rows: Traits) -> tuple[np.ndarray, np.ndarray]:
        """Signs of the way in which rows are odd, and the logarithms of how far out they are."""
        places, votes = frame.standard(rows)
        # Only a check that nearly fails is a sign, and past its limit its size says little.
        faults = self.ordinary * np.log2(np.maximum(2 * rows.faults, 1))
        # A check that fails is thus much worse than one that is not even near its limit.
        sizes = np.c_[np.abs(places), votes, self.ordinary * self.much * rows.faults]
        return np.c_[places, faults], np.log(np.maximum(sizes, self.ordinary))


def _direction(signs: np.ndarray) -> np.ndarray:
    """Squared with their signs, so that many ordinary columns do not drown the odd one."""
    sharp = signs * np.abs(signs)
    return sharp / np.maximum(np.linalg.norm(sharp, axis=1, keepdims=True), np.finfo(float).tiny)
