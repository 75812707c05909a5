"""An additive model that combines the members' votes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outvote.kernels.lookup import interpolated
from outvote.operators.graph import Operator


@dataclass(frozen=True, eq=False)
class Curves(Operator):
    """The sum, over the members, of a rising function of each one's z-score.

    Each is a straight line plus a learnt bend. The bend levels off, so only members with a slope
    can make a row extreme. Labels say little about the far end, where a heavy tail can startle any
    one member. So there, a row also gains by the least vote of those that measure a distance.
    """

    slopes: np.ndarray
    knots: np.ndarray
    bends: np.ndarray  # (member, knot)
    distances: int = 0  # the first so many members
    far: float = 3.0  # the z-score past which their least vote counts
    unanimity: float = 3.0  # and its slope there

    def with_member(self, weight: float) -> Self:
        """One more member, a straight line, with this weight beside 1 for all the others."""
        slopes, bends = np.append(self.slopes, weight), np.pad(self.bends, [(0, 1), (0, 0)])
        return replace(self, slopes=slopes / (1 + weight), bends=bends / (1 + weight))

    def apply(self, votes: np.ndarray) -> np.ndarray:
        """From votes laid out (row, member)."""
        members = votes.T.copy()
        total = np.zeros(len(votes))
        for own, slope, bend in zip(members, self.slopes, self.bends, strict=True):
            total += slope * own + interpolated(own, self.knots, bend)
        if self.distances:
            least = members[: self.distances].min(axis=0)
            total += self.unanimity * np.maximum(least - self.far, 0)
        return total
