"""Traits on scales that the crowd of training rows sets."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.feedback.traits import Traits
from outvote.transforms.scaling import Scaling, fenced

_KNOTS = 33  # quantiles of each coordinate, with about eight rows of the crowd between two


class Framed(NamedTuple):
    """Rows as the classifier takes them."""

    oddness: np.ndarray  # 0 for a typical row, and 1 at the cut-off
    standard: np.ndarray  # the coordinates, in the crowd's deviations
    places: np.ndarray  # the same without their long tails
    dissent: np.ndarray  # of each member from the members' mean
    faults: np.ndarray  # from 0 at half of a check's limit, to 1 at the limit


@dataclass(frozen=True, eq=False)
class Frame(Record):
    typical: float
    threshold: float
    places: Scaling
    votes: Scaling
    knots: np.ndarray  # (coordinate, knot): ascending values of the crowd's
    ranks: np.ndarray  # at those knots
    mixed: Scaling
    bend: float = 3.0  # scores count by their logarithm from a third of the way to the cut-off

    def __post_init__(self) -> None:
        check_array("knots", self.knots, np.float64, len(self.places.centre), None)
        check_array("ranks", self.ranks, np.float64, *self.knots.shape)

    @classmethod
    def fit(cls, crowd: Traits, threshold: float) -> Self:
        typical = float(np.median(crowd.scores))
        if typical >= threshold:
            typical = threshold - (abs(threshold) or 1.0)
        places, votes = _standard(crowd.places), _standard(crowd.votes)
        scaled = places.apply(crowd.places, np.float64)
        knots = np.quantile(scaled, np.linspace(0, 1, _KNOTS), axis=0).T.copy()
        # Tied knots share a rank, and ranks are spread as a standard score is.
        ranks = 3**0.5 * np.sign(knots[:, :, None] - knots[:, None]).mean(axis=2)
        mixed = _standard(_mix(scaled, knots, ranks))
        return cls(typical, threshold, places, votes, knots, ranks, mixed)

    @property
    def unit(self) -> float:
        return self.threshold - self.typical

    def standard(self, rows: Traits) -> tuple[np.ndarray, np.ndarray]:
        """The places and the votes, in the crowd's deviations."""
        return self.places.apply(rows.places, np.float64), self.votes.apply(rows.votes, np.float64)

    def apply(self, rows: Traits) -> Framed:
        places, votes = self.standard(rows)
        votes = np.arcsinh(votes)
        return Framed(
            np.arcsinh(self.bend * (rows.scores - self.typical) / self.unit)
            / np.arcsinh(self.bend),
            places,
            self.mixed.apply(_mix(places, self.knots, self.ranks), np.float64),
            votes - votes.mean(axis=1, keepdims=True),
            np.clip(2 * rows.faults - 1, 0, 1),
        )


def _mix(places: np.ndarray, knots: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Ranks tell rows apart where they crowd, and a logarithm where they are beyond all others."""
    return np.arcsinh(places) + np.column_stack([*map(np.interp, places.T, knots, ranks)])


def _standard(X: np.ndarray) -> Scaling:
    """What the crowd holds constant, as it does a rare flag, is taken to be in units already."""
    scaling = Scaling.standard(fenced(X))
    return Scaling(scaling.centre, np.where(np.ptp(X, axis=0) > 1e-9, scaling.spread, 1.0))
