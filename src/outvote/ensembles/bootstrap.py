"""The intrusion bootstrap: Barbará, Li, Couto, Lin and Jajodia, SAC 2003."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from outvote.core.base import Contamination
from outvote.core.seeds import Seed
from outvote.core.validation import check_count, check_number
from outvote.detectors.categorical import EntropyClusters, RarePairs
from outvote.ensembles.base import Ensemble
from outvote.ensembles.members import Fitted, Recipe
from outvote.ensembles.sampling import least_odd_rows
from outvote.transforms.scaling import Scaling

_BINS = 5


class IntrusionBootstrap(Ensemble):
    """Sets the obvious outliers aside, then scores all rows against the remainder.

    Parameters
    ----------
    detectors : pair of detectors, or None
        The generic form takes any two. None is a reconstruction of the original, which works on
        five bins of each column: frequent pairs of values choose the remainder, and rows are then
        scored by the entropy that they add to its clusters.
    trim : float
        The share of rows to set aside.
    rounds : int
        Rounds beyond the second repeat the second detector.
    """

    combiner = "last"

    def __init__(
        self,
        detectors: Sequence[Any] | None = None,
        *,
        trim: float = 0.1,
        rounds: int = 2,
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.detectors = detectors
        self.trim = trim
        self.rounds = rounds
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _prepare(self, X: Any, *, fitting: bool) -> np.ndarray:
        X = super()._prepare(X, fitting=fitting)
        if self.detectors is not None:
            return X
        if fitting:
            self.scaling_, self.bins_ = Scaling.min_max(X), _BINS
        unit, bins = self.scaling_.apply(X, np.float64), self.bins_
        # Values beyond the training range get a bin of their own at either end.
        return np.where(unit > 1, bins, np.clip(np.floor(unit * bins), -1, bins - 1)) + 1

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        first, second = self.detectors or (RarePairs(), EntropyClusters())
        keep = 1 - check_number("trim", self.trim, 0, 1)

        def plan(earlier: list[Fitted]) -> Recipe:
            if not earlier:
                return Recipe(first)
            return Recipe(second, rows=least_odd_rows(earlier[-1].scores, keep))

        return self._fit_rounds(plan, check_count("rounds", self.rounds, 2), X, "raw", rng)
