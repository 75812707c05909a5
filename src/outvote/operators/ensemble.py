"""The graphs of the ensembles that judge whole rows, and of the score that a row ends up with."""

from typing import Any, NamedTuple

import numpy as np

from outvote.operators.graph import call
from outvote.operators.histograms import NAMES as HISTOGRAM_NAMES
from outvote.operators.histograms import Histograms
from outvote.operators.matrices import Mapped, MemberScores, Ranked, Scored
from outvote.operators.pool import Pool, Samples
from outvote.transforms.axes import Narrowing
from outvote.transforms.views import Views

DISTANCES = (
    "local density",
    "distance to samples",
    "covariance",
    "covariance, in logarithms",
    "covariance, in ranks",
    "distance to the core",
    "distance to the core, in ranks",
)
NAMES = (*DISTANCES, "neighbours' vote", "direction", *HISTOGRAM_NAMES)
Axes = tuple[np.ndarray, np.ndarray]  # a row's coordinates are `row @ axes.T - origins`


class RowVotes(NamedTuple):
    """Nodes of an ensemble."""

    names: list[str]
    votes: Any  # (row, member)
    score: Any
    places: Any  # the rows as numbers on one scale


class Members(NamedTuple):
    """What the members in `NAMES` have learnt, but for the histograms."""

    log_pool: Pool
    rank_pool: Pool
    locality: Samples  # notes the logarithm of each row's own distance
    floor: float  # that is added to those distances
    first_stage: Samples
    ellipsoids: list[Axes]  # of the core, in each view
    core: Samples
    neighbours: Samples  # notes the consensus
    direction: Axes


def raw_votes(
    numbers: Any,
    views: Views,
    narrowing: Narrowing | None,
    members: Members,
    histograms: Histograms,
) -> tuple[Any, Any]:
    """The votes of `NAMES`, and the logarithmic view of the numbers."""
    standard = Mapped(views.standard)(numbers)
    whole = (
        standard,
        Mapped(views.log)(np.arcsinh(Mapped(views.near)(standard))),
        Ranked(views)(standard),
    )
    _, log, rank = seen = [*map(Mapped(narrowing), whole)] if narrowing else whole
    near = members.log_pool(log, members.locality, members.core)
    ranked = members.rank_pool(rank, members.first_stage, members.core, members.neighbours)
    distance, spacing, core = (call("columns", near, place) for place in range(3))
    slopes, origin = members.direction
    votes = [
        np.log(call("total", distance) + members.floor) - spacing,
        call("columns", ranked, 0),
        *(
            call("lengths", view, *axes)
            for view, axes in zip(seen, members.ellipsoids, strict=True)
        ),
        core,
        call("columns", ranked, [2, 5]),
        np.maximum(call("linear", log, slopes) - origin, 0),
        histograms(numbers, *whole[1:]),
    ]
    return call("stack", *votes), log


def detector_votes(detector: Any, X: Any) -> RowVotes:
    """Of any fitted detector, which has votes only if it is an ensemble."""
    if not hasattr(detector, "member_scores"):
        return RowVotes([], None, Scored(detector)(X), X)
    places, names = X, [*getattr(detector, "names_", [])]
    if views := getattr(detector, "views_", None):
        numbers, flags = (
            call("columns", X, each)
            for each in np.split(np.arange(detector.n_features_in_), [len(views.knots)])
        )
        places = call("stack", call("columns", Mapped(views)(numbers), views.columns("log")), flags)
    return RowVotes(names, MemberScores(detector)(X), Scored(detector)(X), places)


def blend(
    votes: Any,
    worst: Any,
    slope: float,
    row_weight: float,
    step: float,
    cell_weight: float,
    growth: float,
) -> Any:
    """One score from the ensemble's and the worst cell's, as arrays or as nodes.

    Each is a multiple of its own limit, and a row is flagged if either is past 1. Below that, a
    cell lifts its row by `slope`. Among flagged rows both count, and the ensemble levels off.
    """
    past_row, past_cell = np.maximum(votes, 1), np.maximum(worst, 1)
    of_row = np.clip(votes, 0, 1) + 1 - 1 / past_row + growth * np.log(past_row)
    flagged = 1 + row_weight * of_row + step * (1 - past_cell**-2) + cell_weight * np.log(past_cell)
    unflagged = np.maximum(votes, 1 + slope * (np.minimum(worst, 1) - 1))
    return np.where((votes > 1) | (worst > 1), flagged, unflagged)
