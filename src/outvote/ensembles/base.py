"""What all ensembles share: the three steps of Aggarwal's "Outlier Ensembles", 2013."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from outvote.core.base import BaseDetector
from outvote.core.cluster import spread
from outvote.core.limits import repeated
from outvote.core.parallel import count_threads, parallel_map
from outvote.core.progress import progress
from outvote.core.seeds import Seed, draw_seeds, generator
from outvote.ensembles.members import Fitted, Recipe, fit_member
from outvote.scores import Combiner, Last, Normaliser, make_combiner

_FEW_ROWS = 16  # are scored sooner than threads can start


class Ensemble(BaseDetector):
    """Creates members, normalises each one's scores, and combines them.

    A subclass writes `_create_members` and has a `combiner`, or writes `_choose_combiner`.

    Attributes
    ----------
    members_ : list of Member
        Each has its fitted `detector`, its `columns` and its `normaliser`.
    member_scores_ : ndarray of shape (n_rows, n_members)
        The training rows' normalised scores.
    """

    combiner: Any
    random_state: Seed
    n_jobs: int | None

    @abstractmethod
    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]: ...

    def _choose_combiner(self, rng: np.random.Generator) -> Combiner:
        """Called once `members_` and `member_scores_` are set."""
        return make_combiner(self.combiner)

    def member_scores(self, X: Any) -> np.ndarray:
        """Each member's normalised score of each row, laid out (row, member)."""
        check_is_fitted(self)
        return self._member_scores(self._prepare(X, fitting=False))

    def _fit(self, X: np.ndarray) -> np.ndarray:
        rng = generator(self.random_state)
        fitted = self._create_members(X, rng)
        self.members_ = [each.member for each in fitted]
        self.member_scores_ = np.column_stack([each.scores for each in fitted])
        self.combiner_ = self._choose_combiner(rng).fit(self.member_scores_)
        return self.combiner_.combine(self.member_scores_)

    def _score(self, X: np.ndarray) -> np.ndarray:
        if isinstance(self.combiner_, Last):
            return self.members_[-1].score(X)
        return self.combiner_.combine(self._member_scores(X))

    def _member_scores(self, X: np.ndarray) -> np.ndarray:
        if len(X) <= _FEW_ROWS:
            return np.column_stack([member.score(X) for member in self.members_])
        return np.column_stack(self._each(lambda member: member.score(X), self.members_, "Scoring"))

    def _fit_recipes(
        self,
        recipes: Sequence[Recipe],
        X: np.ndarray,
        normaliser: str | Normaliser,
        rng: np.random.Generator,
    ) -> list[Fitted]:
        """Fit members that do not depend on each other."""
        if not recipes:
            raise ValueError("an ensemble needs at least one member")
        jobs = list(zip(recipes, draw_seeds(rng, len(recipes)), strict=True))
        with progress(f"Fitting {type(self).__name__}", len(jobs)) as advance, repeated(len(jobs)):
            shared, threads = (X, normaliser, self.n_jobs), self._threads(len(jobs))
            return spread(_fit_job, shared, jobs, threads, lambda job, fitted: advance(1))

    def _fit_rounds(
        self,
        plan: Callable[[list[Fitted]], Recipe | None],
        rounds: int,
        X: np.ndarray,
        normaliser: str | Normaliser,
        rng: np.random.Generator,
    ) -> list[Fitted]:
        """Fit members in turn. `plan` sees the earlier ones and gives the next, or None to stop."""
        fitted: list[Fitted] = []
        for seed in draw_seeds(rng, rounds):
            if (recipe := plan(fitted)) is None:
                break
            fitted.append(fit_member(recipe, X, normaliser, seed, self.n_jobs))
        return fitted

    def _each(self, function: Any, items: Sequence[Any], verb: str) -> list[Any]:
        def run(item: Any) -> Any:
            result = function(item)
            advance(1)
            return result

        with progress(f"{verb} {type(self).__name__}", len(items)) as advance:
            return parallel_map(run, items, self._threads(len(items)))

    def _threads(self, members: int) -> int | None:
        """Many members share out the threads. A few take turns, each using all of them."""
        return self.n_jobs if members >= 2 * count_threads(self.n_jobs) else 1


def _fit_job(shared: tuple[np.ndarray, Any, int | None], job: tuple[Recipe, int]) -> Fitted:
    X, normaliser, n_jobs = shared
    return fit_member(job[0], X, normaliser, job[1], n_jobs)
