"""High-contrast subspaces: Keller, Müller and Böhm, ICDE 2012."""

from itertools import combinations
from typing import Any, Literal

import numpy as np

from outvote.core.base import Contamination
from outvote.core.parallel import parallel_map
from outvote.core.seeds import Seed, draw_seeds, generator, sample_rows
from outvote.core.validation import check_choice, check_count, check_number
from outvote.ensembles.bagging import subspace_detector
from outvote.ensembles.base import Ensemble
from outvote.ensembles.members import Fitted, Recipe
from outvote.ensembles.subspace.contrast import MAX_ROWS, Contrast
from outvote.scores import Combiner

Subspace = tuple[int, ...]
_SUBSPACES_PER_TASK = 32


class HiCS(Ensemble):
    """The mean LOF over the subspaces whose columns depend on each other most.

    Parameters
    ----------
    detector : detector
        By default `LOF(10)`.
    test : {"ks", "welch"}
        How a slice is compared with the whole column.
    n_trials, alpha : int, float
        The number of random slices of each subspace, and about what share of rows a slice holds.
    cutoff : int
        How many subspaces of each size are extended.
    n_members : int
        How many subspaces vote.
    max_dimension, max_candidates : int
        The largest subspace, and the most of one size to measure. Beyond it they are sampled.

    Attributes
    ----------
    contrasts_ : ndarray of shape (n_members,)
        The contrast of each member's `columns`.
    """

    def __init__(
        self,
        detector: Any = None,
        *,
        test: Literal["ks", "welch"] = "ks",
        n_trials: int = 50,
        alpha: float = 0.1,
        cutoff: int = 100,
        n_members: int = 100,
        max_dimension: int = 10,
        max_candidates: int = 5000,
        combiner: str | Combiner = "mean",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.detector = detector
        self.test = test
        self.n_trials = n_trials
        self.alpha = alpha
        self.cutoff = cutoff
        self.n_members = n_members
        self.max_dimension = max_dimension
        self.max_candidates = max_candidates
        self.combiner = combiner
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        for name in ("n_trials", "cutoff", "n_members", "max_candidates"):
            check_count(name, getattr(self, name))
        contrasts = _without_outshone(self._search(X, rng)) or {(0,): 0.0}
        best = _best(contrasts, self.n_members)
        self.contrasts_ = np.array(list(best.values()))
        detector = subspace_detector(self.detector)
        return self._fit_recipes([Recipe(detector, np.array(each)) for each in best], X, "raw", rng)

    def _search(self, X: np.ndarray, rng: np.random.Generator) -> dict[Subspace, float]:
        test = check_choice("test", self.test, ("ks", "welch"))
        alpha = check_number("alpha", self.alpha, 0, 1, "()")
        contrast = Contrast(X[sample_rows(rng, len(X), MAX_ROWS)], test, alpha, self.n_trials, rng)
        kept: dict[Subspace, float] = {}
        candidates = np.column_stack(np.triu_indices(X.shape[1], 1))
        for _ in range(1, check_count("max_dimension", self.max_dimension, 2)):
            if not len(candidates):
                break
            candidates = candidates[sample_rows(rng, len(candidates), self.max_candidates)]
            level = _best(self._measure(contrast, candidates, rng), self.cutoff)
            kept |= level
            candidates = np.array(_joined(list(level)))
        return kept

    def _measure(
        self, contrast: Contrast, candidates: np.ndarray, rng: np.random.Generator
    ) -> dict[Subspace, float]:
        parts = np.array_split(candidates, -(-len(candidates) // _SUBSPACES_PER_TASK))
        jobs = zip(parts, map(generator, draw_seeds(rng, len(parts))), strict=True)
        values = np.concatenate(parallel_map(lambda job: contrast.measure(*job), jobs, self.n_jobs))
        return dict(zip(map(tuple, candidates.tolist()), values.tolist(), strict=True))


def _best(contrasts: dict[Subspace, float], count: int) -> dict[Subspace, float]:
    return dict(sorted(contrasts.items(), key=lambda item: -item[1])[:count])


def _joined(subspaces: list[Subspace]) -> list[Subspace]:
    """Every union of two subspaces that has one more column than they have."""
    unions = (a | b for a, b in combinations(map(set, subspaces), 2))
    return sorted({tuple(sorted(each)) for each in unions if len(each) == len(subspaces[0]) + 1})


def _without_outshone(contrasts: dict[Subspace, float]) -> dict[Subspace, float]:
    """Drop each subspace that gains contrast from one more column."""
    outshone = {
        part
        for whole, contrast in contrasts.items()
        for part in combinations(whole, len(whole) - 1)
        if contrasts.get(part, np.inf) < contrast
    }
    return {subspace: value for subspace, value in contrasts.items() if subspace not in outshone}
