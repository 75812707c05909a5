"""The learnt way of combining votes. `benchmarks/learn_jury.py` writes `curves.json`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.kernels.jit import kernel

_FAR, _UNANIMITY = 3.0, 3.0  # a z-score, and the slope past it


@dataclass(frozen=True, eq=False)
class Curves(Record):
    """The sum, over the members, of a rising function of each one's z-score.

    Each is a straight line plus a learnt bend. The bend levels off, so only members with a slope
    can make a row extreme. Labels say little about the far end, where a heavy tail can startle any
    one member. So there, a row also gains by the least vote of those that measure a distance.
    """

    slopes: np.ndarray
    knots: np.ndarray
    bends: np.ndarray  # (member, knot)
    distances: int = 0  # the first so many members

    def __post_init__(self) -> None:
        check_array("slopes", self.slopes, np.float64, None)
        check_array("knots", self.knots, np.float64, None)
        check_array("bends", self.bends, np.float64, len(self.slopes), len(self.knots))

    @classmethod
    def learnt(cls, names: Sequence[str], distances: int) -> Self:
        members = [_learnt()["members"][name] for name in names]
        slopes, bends = (np.array([each[key] for each in members]) for key in ("slope", "bend"))
        return cls(slopes, np.array(_learnt()["knots"]), bends, distances)

    def with_member(self, weight: float) -> Self:
        """One more member, a straight line, with this weight beside 1 for all the others."""
        slopes, bends = np.append(self.slopes, weight), np.pad(self.bends, [(0, 1), (0, 0)])
        return replace(self, slopes=slopes / (1 + weight), bends=bends / (1 + weight))

    def combine(self, votes: np.ndarray) -> np.ndarray:
        """From votes laid out (row, member)."""
        check_array("votes", votes, np.float64, None, len(self.slopes))
        total, members = np.full(len(votes), self.bends[:, 0].sum()), votes.T.copy()
        _add_curves(members, self.slopes, self.knots, self.bends, total)
        if self.distances:
            total += _UNANIMITY * np.maximum(members[: self.distances].min(axis=0) - _FAR, 0)
        return total


@kernel
def _add_curves(
    votes: np.ndarray, slopes: np.ndarray, knots: np.ndarray, bends: np.ndarray, total: np.ndarray
) -> None:
    """A bend is a sum of ramps, one between each two knots, which takes no search."""
    for member in range(len(votes)):
        own = votes[member]
        for row in range(len(total)):
            total[row] += slopes[member] * own[row]
        for knot in range(1, len(knots)):
            low, high = knots[knot - 1], knots[knot]
            rise = (bends[member, knot] - bends[member, knot - 1]) / (high - low)
            for row in range(len(total)):
                total[row] += rise * (min(max(own[row], low), high) - low)


@cache
def _learnt() -> dict:
    return json.loads(files(__package__).joinpath("curves.json").read_bytes())
