"""The ensemble of clean tables and of vectors, whose members are fitted in stages."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from outvote.checks.rows.members import PLANS, Entry
from outvote.core.cluster import on_cluster
from outvote.core.seeds import Seed
from outvote.detectors.sampled_distance import SampledDistance
from outvote.ensembles.base import Ensemble
from outvote.ensembles.members import Fitted, Recipe
from outvote.ensembles.sampling import least_odd_rows
from outvote.scores import Combiner, WeightedMean, ZScore
from outvote.transforms.scaling import fenced
from outvote.transforms.views import ViewName, Views

CATEGORY_WEIGHT = 0.5  # of a category column, beside a number
ROUNDING = 1e-5  # for each feature: how far apart two processors can put the same row
Stage = list[tuple[Entry, Fitted]]


class FencedZScore(ZScore):
    """Z-scores whose scale no absurd score can set."""

    def _fit(self, scores: np.ndarray) -> None:
        super()._fit(fenced(scores[:, None])[:, 0])


class StagedEnsemble(Ensemble):
    """One of the `PLANS`, on numbers followed by `n_flags` columns that flag categories' levels.

    Attributes
    ----------
    names_ : list of str
        What to call each member.
    """

    contamination = "auto"

    def __init__(
        self,
        plan: str = "clean table",
        n_flags: int = 0,
        n_categories: int = 0,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.plan = plan
        self.n_flags = n_flags
        self.n_categories = n_categories
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _prepare(self, X: Any, *, fitting: bool) -> np.ndarray:
        X = super()._prepare(X, fitting=fitting)
        numbers, flags = np.hsplit(X, [X.shape[1] - self.n_flags])
        if fitting:
            viewed = numbers.size and PLANS[self.plan].first_stage[0].view
            self.views_ = Views.fit(numbers) if viewed else None
        return X if self.views_ is None else np.hstack([self.views_.apply(numbers), flags])

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        numbers = self.n_features_in_ - self.n_flags
        with on_cluster(None):  # on a bounded sample, sending would cost more than fitting
            fitted_members = self._fit_stages(X, rng) if numbers else []
            if self.n_flags:
                each_number = (
                    sum(entry.weight for entry, _ in fitted_members) / numbers if numbers else 1
                )
                weight = CATEGORY_WEIGHT * self.n_categories * each_number
                entry = Entry("categories", SampledDistance(), None, weight)
                fitted_members += self._fit_stage(
                    [entry], X, rng, columns=np.arange(X.shape[1])[-self.n_flags :]
                )
        self.names_ = [entry.name for entry, _ in fitted_members]
        self.weights_ = np.array([entry.weight for entry, _ in fitted_members])
        return [fitted for _, fitted in fitted_members]

    def _fit_stages(self, X: np.ndarray, rng: np.random.Generator) -> Stage:
        plan = PLANS[self.plan]
        fitted_members = first_stage = self._fit_stage(plan.first_stage, X, rng)
        for entries in [plan.core_finders] * plan.rounds + [plan.core_members]:
            core = least_odd_rows(_consensus(fitted_members), plan.core)
            fitted_members = first_stage + self._fit_stage(entries, X, rng, rows=core)
        return fitted_members + self._fit_stage(
            plan.last_stage, X, rng, target=capped(_consensus(fitted_members))
        )

    def _fit_stage(
        self, entries: Sequence[Entry], X: np.ndarray, rng: np.random.Generator, **choice: Any
    ) -> Stage:
        recipes = [
            Recipe(self._tolerant(entry.detector), self._columns(entry.view))._replace(**choice)
            for entry in entries
        ]
        fitted = self._fit_recipes(recipes, X, FencedZScore(), rng) if entries else []
        return list(zip(entries, fitted, strict=True))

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


def _consensus(fitted_members: Stage) -> np.ndarray:
    scores, weights = zip(
        *((each.scores, entry.weight) for entry, each in fitted_members), strict=True
    )
    return np.average(scores, axis=0, weights=weights)
