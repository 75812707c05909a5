"""The default detector's members, and the order in which they vote."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from outvote.auto.students import Direction, NeighbourVote
from outvote.core.cluster import on_cluster
from outvote.core.seeds import Seed
from outvote.detectors.covariance import Mahalanobis, PCAResidual
from outvote.detectors.isolation import IsolationForest
from outvote.detectors.neighbours.knn import KNN
from outvote.detectors.neighbours.lof import LOF
from outvote.detectors.sampled_distance import SampledDistance
from outvote.ensembles.base import Ensemble
from outvote.ensembles.members import Fitted, Recipe
from outvote.ensembles.sampling import least_odd_rows
from outvote.features.scaling import fenced
from outvote.features.views import ViewName, Views
from outvote.neural.robod import ROBOD
from outvote.scores import Combiner, WeightedMean, ZScore


class Seat(NamedTuple):
    name: str
    detector: Any
    view: ViewName | None  # None: the columns as they come
    weight: float


class Panel(NamedTuple):
    """Three stages: on all rows; on the core of least odd rows; and on the consensus so far."""

    scouts: Sequence[Seat]
    core_members: Sequence[Seat] = ()
    students: Sequence[Seat] = ()
    core: float = 0.5
    rounds: int = 3


class FencedZScore(ZScore):
    """Z-scores whose scale no absurd score can set."""

    def _fit(self, scores: np.ndarray) -> None:
        super()._fit(fenced(scores[:, None])[:, 0])


class LogLOF(LOF):
    """Beside a tight cluster the factor itself reaches hundreds, and would outvote all the rest."""

    def _factors(self, *neighbourhoods: Any) -> np.ndarray:
        return np.log(super()._factors(*neighbourhoods))


def _small_robod() -> ROBOD:
    grid: dict[str, Any] = {"learning_rate": 1e-2, "dropout": 0, "weight_decay": 0}
    return ROBOD(500, **grid, decays=(1.5, 2, 3), depth=2, batch_size=64, budget=1e9, device="cpu")


PANELS = {
    "table": Panel(
        scouts=[
            Seat("isolation forest", IsolationForest(300), "log", 1),
            Seat("distance to samples", SampledDistance(200, 16), "range", 2),
            Seat("distance to samples, in ranks", SampledDistance(400, 4), "rank", 1.5),
            Seat("local outlier factor", LogLOF(30), "log", 1),
        ],
        core_members=[
            Seat("covariance", Mahalanobis(), "standard", 3),
            Seat("covariance, in logarithms", Mahalanobis(), "log", 2),
            Seat("covariance, in ranks", Mahalanobis(), "rank", 1),
            Seat("distance to the core", SampledDistance(64, 64), "log", 2),
            Seat("distance to the core, in ranks", SampledDistance(64, 64), "rank", 2),
            Seat("ROBOD", _small_robod(), "log", 1),
        ],
        students=[
            Seat("neighbours' vote", NeighbourVote(), "rank", 6),
            Seat("direction", Direction(2), "log", 4),
        ],
    ),
    "clean table": Panel(
        scouts=[
            Seat("neighbours", KNN(2, method="mean"), "range", 4),
            Seat("neighbours, in logarithms", KNN(2, method="mean"), "log", 4),
            Seat("neighbours, in ranks", KNN(2, method="mean"), "rank", 4),
            Seat("local outlier factor", LogLOF(10), "log", 2),
            Seat("covariance", Mahalanobis(), "standard", 1),
            Seat("ROBOD", _small_robod(), "log", 1),
        ]
    ),
    "vectors": Panel(
        scouts=[Seat("distance to samples", SampledDistance(30, 16), None, 0.2)],
        core_members=[
            Seat("distance to the core", SampledDistance(12, 256), None, 2),
            Seat("neighbours in the core", KNN(5, method="mean"), None, 2),
            Seat("distance from the core's plane", PCAResidual(), None, 1),
        ],
        students=[Seat("neighbours' vote", NeighbourVote(8), None, 1.5)],
        core=0.6,
    ),
    "clean vectors": Panel(
        scouts=[
            Seat("neighbours", KNN(2, method="mean"), None, 1),
            Seat("distance from the plane", PCAResidual(), None, 1),
        ]
    ),
}
_CATEGORY_WEIGHT = 0.5  # of a category column, beside a number


class Jury(Ensemble):
    """One of the `PANELS`, on numbers followed by `n_flags` columns that flag categories' levels.

    Attributes
    ----------
    names_ : list of str
        What to call each member.
    """

    contamination = "auto"

    def __init__(
        self,
        panel: str = "table",
        n_flags: int = 0,
        n_categories: int = 0,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.panel = panel
        self.n_flags = n_flags
        self.n_categories = n_categories
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _prepare(self, X: Any, *, fitting: bool) -> np.ndarray:
        X = super()._prepare(X, fitting=fitting)
        numbers, flags = np.hsplit(X, [X.shape[1] - self.n_flags])
        if fitting:
            viewed = numbers.size and PANELS[self.panel].scouts[0].view
            self.views_ = Views.fit(numbers) if viewed else None
        return X if self.views_ is None else np.hstack([self.views_.apply(numbers), flags])

    def view(self, X: np.ndarray, name: ViewName) -> np.ndarray:
        """One view of the numbers, followed by the flags."""
        prepared = self._prepare(X, fitting=False)
        if self.views_ is None:
            return prepared
        return np.c_[prepared[:, self.views_.columns(name)], X[:, X.shape[1] - self.n_flags :]]

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        panel, seats, fitted = PANELS[self.panel], list[Seat](), list[Fitted]()
        numbers = self.n_features_in_ - self.n_flags

        def fit(chosen: Sequence[Seat], **rows_or_target: np.ndarray) -> list[Fitted]:
            recipes = [Recipe(s.detector, self._columns(s.view), **rows_or_target) for s in chosen]
            with on_cluster(None):  # on a bounded sample, sending would cost more than fitting
                return self._fit_recipes(recipes, X, FencedZScore(), rng) if recipes else []

        def consensus() -> np.ndarray:
            scores = [each.scores for each in fitted]
            return np.average(scores, axis=0, weights=[seat.weight for seat in seats])

        if numbers:
            seats, fitted = [*panel.scouts], fit(panel.scouts)
            for _ in range(panel.rounds if panel.core_members else 0):
                core = least_odd_rows(consensus(), panel.core)
                seats = [*panel.scouts, *panel.core_members]
                fitted = fitted[: len(panel.scouts)] + fit(panel.core_members, rows=core)
            fitted = fitted + fit(panel.students, target=consensus())
            seats = [*seats, *panel.students]
        if self.n_flags:
            each_number = sum(seat.weight for seat in seats) / numbers if numbers else 1
            weight = _CATEGORY_WEIGHT * self.n_categories * each_number
            flags = Recipe(SampledDistance(), np.arange(X.shape[1] - self.n_flags, X.shape[1]))
            seats = [*seats, Seat("categories", flags.detector, None, weight)]
            fitted = fitted + self._fit_recipes([flags], X, FencedZScore(), rng)
        self.names_, self.weights_ = [s.name for s in seats], np.array([s.weight for s in seats])
        return fitted

    def _columns(self, view: ViewName | None) -> np.ndarray | None:
        return None if view is None or self.views_ is None else self.views_.columns(view)

    def _choose_combiner(self, rng: np.random.Generator) -> Combiner:
        return WeightedMean(self.weights_)
