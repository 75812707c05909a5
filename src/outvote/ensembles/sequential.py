"""Ensembles in which each round learns from the rounds before it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from outvote.core.base import Contamination
from outvote.core.seeds import Seed
from outvote.core.validation import check_count
from outvote.detectors.sampled_distance import SampledDistance
from outvote.ensembles.base import Ensemble
from outvote.ensembles.independent import as_list
from outvote.ensembles.members import Fitted, Recipe
from outvote.ensembles.sampling import least_odd_rows
from outvote.scores import Combiner, Normaliser


class SequentialEnsemble(Ensemble):
    """Rounds that pick their rows, or their detector, from the scores so far.

    Every round scores all rows, so a row that was set aside can return. In the two callables,
    `history` holds the normalised scores so far, laid out (row, round).

    Parameters
    ----------
    members : detector, sequence of detectors, or callable
        One for each round, the last repeating; or `members(history)` returns the next. By default
        `SampledDistance`.
    rounds : int
        The most rounds to run.
    keep : float or callable
        Fit on this share of the rows that the last round found least odd; or `keep(history)`
        returns the rows' indices.
    tolerance : float or None
        Stop early once no more than this share of all rows enters or leaves the kept rows.

    Attributes
    ----------
    kept_ : ndarray of int
        The rows that the last round was fitted on.
    """

    def __init__(
        self,
        members: Any = None,
        *,
        rounds: int = 3,
        keep: float | Callable[[np.ndarray], np.ndarray] = 0.9,
        tolerance: float | None = None,
        normaliser: str | Normaliser = "zscore",
        combiner: str | Combiner = "last",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.members = members
        self.rounds = rounds
        self.keep = keep
        self.tolerance = tolerance
        self.normaliser = normaliser
        self.combiner = combiner
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        def plan(earlier: list[Fitted]) -> Recipe | None:
            history = np.reshape([each.scores for each in earlier], (-1, len(X))).T
            rows = self._next_rows(history) if earlier else None
            if len(earlier) > 1 and self._is_stable(rows, earlier[-1].rows, len(X)):
                return None
            return Recipe(self._next_detector(history), rows=rows)

        fitted = self._fit_rounds(plan, check_count("rounds", self.rounds), X, self.normaliser, rng)
        self.kept_ = np.arange(len(X)) if fitted[-1].rows is None else fitted[-1].rows
        return fitted

    def _next_detector(self, history: np.ndarray) -> Any:
        if self.members is None:
            return SampledDistance()
        if callable(self.members) and not hasattr(self.members, "fit"):
            return self.members(history)
        return as_list(self.members)[: history.shape[1] + 1][-1]

    def _next_rows(self, history: np.ndarray) -> np.ndarray:
        if callable(self.keep):
            return np.arange(len(history))[self.keep(history)]
        return least_odd_rows(history[:, -1], self.keep)

    def _is_stable(self, rows: Any, earlier: Any, total: int) -> bool:
        if self.tolerance is None:
            return False
        return len(np.setxor1d(rows, earlier)) <= self.tolerance * total
