"""The jury of clean tables and of vectors: the order in which a panel is fitted and votes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from outvote.core.cluster import on_cluster
from outvote.core.seeds import Seed
from outvote.default.juries.panels import PANELS, Seat
from outvote.detectors.sampled_distance import SampledDistance
from outvote.ensembles.base import Ensemble
from outvote.ensembles.members import Fitted, Recipe
from outvote.ensembles.sampling import least_odd_rows
from outvote.scores import Combiner, WeightedMean, ZScore
from outvote.transforms.scaling import fenced
from outvote.transforms.views import ViewName, Views

CATEGORY_WEIGHT = 0.5  # of a category column, beside a number
ROUNDING = 1e-5  # for each feature: how far apart two processors can put the same row
Seated = list[tuple[Seat, Fitted]]


class FencedZScore(ZScore):
    """Z-scores whose scale no absurd score can set."""

    def _fit(self, scores: np.ndarray) -> None:
        super()._fit(fenced(scores[:, None])[:, 0])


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
        panel: str = "clean table",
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

    def places(self, X: np.ndarray) -> np.ndarray:
        """The logarithmic view of the numbers, followed by the flags."""
        prepared = self._prepare(X, fitting=False)
        if self.views_ is None:
            return prepared
        return np.c_[prepared[:, self.views_.columns("log")], X[:, X.shape[1] - self.n_flags :]]

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        numbers = self.n_features_in_ - self.n_flags
        with on_cluster(None):  # on a bounded sample, sending would cost more than fitting
            seated = self._seat_panel(X, rng) if numbers else []
            if self.n_flags:
                each_number = sum(seat.weight for seat, _ in seated) / numbers if numbers else 1
                weight = CATEGORY_WEIGHT * self.n_categories * each_number
                seat = Seat("categories", SampledDistance(), None, weight)
                seated += self._seat([seat], X, rng, columns=np.arange(X.shape[1])[-self.n_flags :])
        self.names_ = [seat.name for seat, _ in seated]
        self.weights_ = np.array([seat.weight for seat, _ in seated])
        return [fitted for _, fitted in seated]

    def _seat_panel(self, X: np.ndarray, rng: np.random.Generator) -> Seated:
        panel = PANELS[self.panel]
        seated = scouts = self._seat(panel.scouts, X, rng)
        for seats in [panel.core_finders] * panel.rounds + [panel.core_members]:
            core = least_odd_rows(_consensus(seated), panel.core)
            seated = scouts + self._seat(seats, X, rng, rows=core)
        return seated + self._seat(panel.students, X, rng, target=capped(_consensus(seated)))

    def _seat(
        self, seats: Sequence[Seat], X: np.ndarray, rng: np.random.Generator, **choice: Any
    ) -> Seated:
        recipes = [
            Recipe(self._tolerant(seat.detector), self._columns(seat.view))._replace(**choice)
            for seat in seats
        ]
        fitted = self._fit_recipes(recipes, X, FencedZScore(), rng) if seats else []
        return list(zip(seats, fitted, strict=True))

    def _tolerant(self, detector: Any) -> Any:
        """So that it knows a training row on any machine, and does not take it for a neighbour."""
        if not hasattr(detector, "tolerance"):
            return detector
        return clone(detector).set_params(tolerance=ROUNDING * self.n_features_in_)

    def _columns(self, view: ViewName | None) -> np.ndarray | None:
        return None if view is None or self.views_ is None else self.views_.columns(view)

    def _choose_combiner(self, rng: np.random.Generator) -> Combiner:
        return WeightedMean(self.weights_)


def capped(scores: np.ndarray) -> np.ndarray:
    """So that one absurd row cannot make outliers of the rows that are like it in other ways."""
    middle, high = np.quantile(scores, [0.5, 0.99], method="lower")
    return np.minimum(scores, high + (high - middle))


def _consensus(seated: Seated) -> np.ndarray:
    scores, weights = zip(*((each.scores, seat.weight) for seat, each in seated), strict=True)
    return np.average(scores, axis=0, weights=weights)
