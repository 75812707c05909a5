"""Who sits on the jury, for each kind of input."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from outvote.default.students import Direction, NeighbourVote
from outvote.detectors.covariance import Mahalanobis, PCAResidual
from outvote.detectors.isolation import IsolationForest
from outvote.detectors.neighbours.knn import KNN
from outvote.detectors.neighbours.lof import LOF
from outvote.detectors.sampled_distance import SampledDistance
from outvote.neural.robod import ROBOD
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


def _small_robod() -> ROBOD:
    grid: dict[str, Any] = {"learning_rate": 1e-2, "dropout": 0, "weight_decay": 0}
    return ROBOD(300, **grid, decays=(1.5, 2, 3), depth=2, batch_size=64, budget=2e8, device="cpu")


def _table_panel() -> Panel:
    def on_core(samples: int) -> list[Seat]:
        return [
            Seat("covariance", Mahalanobis(), "standard", 3),
            Seat("covariance, in logarithms", Mahalanobis(), "log", 2),
            Seat("covariance, in ranks", Mahalanobis(), "rank", 1),
            Seat("distance to the core", SampledDistance(samples, 64), "log", 2),
            Seat("distance to the core, in ranks", SampledDistance(samples, 64), "rank", 2),
        ]

    return Panel(
        scouts=[
            Seat("local outlier factor", LogLOF(30), "log", 1),
            Seat("isolation forest", IsolationForest(200), "log", 1),
            Seat("distance to samples", SampledDistance(128, 16), "range", 2),
            Seat("distance to samples, in ranks", SampledDistance(256, 4), "rank", 1.5),
        ],
        core_finders=on_core(16),
        core_members=[*on_core(48), Seat("ROBOD", _small_robod(), "log", 1)],
        students=[
            Seat("neighbours' vote", NeighbourVote(), "rank", 6),
            Seat("direction", Direction(2), "log", 4),
        ],
    )


def _clean_table_panel() -> Panel:
    return Panel(
        [
            Seat("neighbours", KNN(2, method="mean"), "standard", 3),
            Seat("neighbours, in ranges", KNN(2, method="mean"), "range", 5),
            Seat("neighbours, in logarithms", KNN(2, method="mean"), "log", 3),
            Seat("neighbours, in ranks", KNN(2, method="mean"), "rank", 4),
            Seat("local outlier factor", LogLOF(20), "log", 2),
            Seat("covariance", Mahalanobis(), "standard", 1),
            Seat("ROBOD", _small_robod(), "log", 0.5),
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
    "table": _table_panel(),
    "clean table": _clean_table_panel(),
    "vectors": _vector_panel(),
    "clean vectors": _clean_vector_panel(),
}
