"""Who sits on the jury, for each kind of input."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from outvote.default.juries.students import NeighbourVote
from outvote.default.juries.tallies import Tallied
from outvote.detectors.covariance import Mahalanobis, PCAResidual
from outvote.detectors.neighbours.knn import KNN
from outvote.detectors.neighbours.lof import LOF
from outvote.detectors.sampled_distance import SampledDistance
from outvote.transforms.views import ViewName


class Seat(NamedTuple):
    name: str
    detector: Any
    view: ViewName | None  # None: the columns as they come
    weight: float


class Panel(NamedTuple):
    """Scouts see all rows. Core members see the least odd. Students learn the consensus so far.

    The core is found in rounds, by the scouts together with the cheap `core_finders`.
    """

    scouts: Sequence[Seat]
    core_finders: Sequence[Seat] = ()
    core_members: Sequence[Seat] = ()
    students: Sequence[Seat] = ()
    core: float = 0.5
    rounds: int = 2


class LogLOF(LOF):
    """Beside a tight cluster the factor itself reaches hundreds, and would outvote all the rest."""

    def _factors(self, *neighbourhoods: Any) -> np.ndarray:
        return np.log(super()._factors(*neighbourhoods))


def _clean_table_panel() -> Panel:
    return Panel(
        [
            Seat("neighbours", KNN(2, method="mean"), "standard", 3),
            Seat("neighbours, in ranges", KNN(2, method="mean"), "range", 5),
            Seat("neighbours, in logarithms", KNN(2, method="mean"), "log", 3),
            Seat("neighbours, in ranks", KNN(2, method="mean"), "rank", 4),
            Seat("local outlier factor", LogLOF(20), "log", 1),
            Seat("covariance", Mahalanobis(), "standard", 1),
            Seat("rare values", Tallied("rare values"), "standard", 1),
            Seat("low cells", Tallied("low cells"), "rank", 1),
        ]
    )


def _vector_panel() -> Panel:
    on_core = [
        Seat("distance to the core", SampledDistance(12, 256), None, 2),
        Seat("neighbours in the core", KNN(5, method="mean"), None, 2),
        Seat("distance from the core's plane", PCAResidual(), None, 1),
    ]
    return Panel(
        scouts=[Seat("distance to samples", SampledDistance(30, 16), None, 0.2)],
        core_finders=on_core,
        core_members=on_core,
        students=[Seat("neighbours' vote", NeighbourVote(8), None, 1.5)],
        core=0.6,
    )


def _clean_vector_panel() -> Panel:
    return Panel(
        [
            Seat("neighbours", KNN(2, method="mean"), None, 2),
            Seat("distance from the plane", PCAResidual(), None, 1),
        ]
    )


PANELS = {
    "clean table": _clean_table_panel(),
    "vectors": _vector_panel(),
    "clean vectors": _clean_vector_panel(),
}
