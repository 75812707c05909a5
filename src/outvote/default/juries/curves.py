"""The learnt way of combining votes. `benchmarks/learn_jury.py` writes `curves.json`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np

from outvote.core.record import Record


@dataclass(frozen=True, eq=False)
class Curves(Record):
    """The sum, over the members, of a rising function of each one's z-score.

    Each is a straight line plus a learnt bend. The bend levels off, so only members with a slope
    can make a row extreme.
    """

    slopes: np.ndarray
    knots: np.ndarray
    bends: np.ndarray  # (member, knot)

    @classmethod
    def learnt(cls, names: Sequence[str]) -> Self:
        members = [_learnt()["members"][name] for name in names]
        slopes, bends = (np.array([each[key] for each in members]) for key in ("slope", "bend"))
        return cls(slopes, np.array(_learnt()["knots"]), bends)

    def with_member(self, weight: float) -> Self:
        """One more member, a straight line, with this weight beside 1 for all the others."""
        slopes, bends = np.append(self.slopes, weight), np.pad(self.bends, [(0, 1), (0, 0)])
        return type(self)(slopes / (1 + weight), self.knots, bends / (1 + weight))

    def combine(self, votes: np.ndarray) -> np.ndarray:
        """From votes laid out (row, member)."""
        total = np.zeros(len(votes))
        for own, slope, bend in zip(votes.T, self.slopes, self.bends, strict=True):
            total += slope * own + np.interp(own, self.knots, bend)
        return total


@cache
def _learnt() -> dict:
    return json.loads(files(__package__).joinpath("curves.json").read_bytes())
