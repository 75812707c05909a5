"""The members of a `StagedEnsemble`, for each kind of input."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from outvote.checks.rows.neighbour_vote import NeighbourVote
from outvote.detectors.covariance import Mahalanobis, PCAResidual
from outvote.detectors.neighbours.knn import KNN
from outvote.detectors.neighbours.lof import LOF
from outvote.detectors.sampled_distance import SampledDistance
from outvote.operators.histograms import HistogramScore
from outvote.transforms.views import ViewName


class Entry(NamedTuple):
    name: str
    detector: Any
    view: ViewName | None  # None: the columns as they come
    weight: float


class Plan(NamedTuple):
    """The first stage sees all rows, core members the least odd, and the last the consensus so far.

    The core is found in rounds, by the first stage together with the cheap `core_finders`.
    """

    first_stage: Sequence[Entry]
    core_finders: Sequence[Entry] = ()
    core_members: Sequence[Entry] = ()
    last_stage: Sequence[Entry] = ()
    core: float = 0.5
    rounds: int = 2


class LogLOF(LOF):
    """Beside a tight cluster the factor itself reaches hundreds, and would outvote all the rest."""

    def _factors(self, *neighbourhoods: Any) -> np.ndarray:
        return np.log(super()._factors(*neighbourhoods))


def _clean_table() -> Plan:
    return Plan(
        [
            Entry("neighbours", KNN(2, method="mean"), "standard", 3),
            Entry("neighbours, in ranges", KNN(2, method="mean"), "range", 5),
            Entry("neighbours, in logarithms", KNN(2, method="mean"), "log", 3),
            Entry("neighbours, in ranks", KNN(2, method="mean"), "rank", 4),
            Entry("local outlier factor", LogLOF(20), "log", 1),
            Entry("covariance", Mahalanobis(), "standard", 1),
            Entry("rare values", HistogramScore("rare values"), "standard", 1),
            Entry("low cells", HistogramScore("low cells"), "rank", 1),
        ]
    )


def _vectors() -> Plan:
    on_core = [
        Entry("distance to the core", SampledDistance(12, 256), None, 2),
        Entry("neighbours in the core", KNN(5, method="mean"), None, 2),
        Entry("distance from the core's plane", PCAResidual(), None, 1),
    ]
    return Plan(
        first_stage=[Entry("distance to samples", SampledDistance(30, 16), None, 0.2)],
        core_finders=on_core,
        core_members=on_core,
        last_stage=[Entry("neighbours' vote", NeighbourVote(8), None, 1.5)],
        core=0.6,
    )


def _clean_vectors() -> Plan:
    return Plan(
        [
            Entry("neighbours", KNN(2, method="mean"), None, 2),
            Entry("distance from the plane", PCAResidual(), None, 1),
        ]
    )


PLANS = {
    "clean table": _clean_table(),
    "vectors": _vectors(),
    "clean vectors": _clean_vectors(),
}
