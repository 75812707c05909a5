"""The jury of a table that may hold outliers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outvote.core.parallel import map_rows
from outvote.core.record import Record
from outvote.core.seeds import draw_seeds
from outvote.default.juries import tallies, voters
from outvote.default.juries.curves import Curves
from outvote.default.juries.seated import CATEGORY_WEIGHT, ROUNDING
from outvote.default.juries.tallies import Tallies
from outvote.default.juries.voters import Seen, Voters
from outvote.detectors.sampled_distance import SampledDistance
from outvote.transforms.axes import Narrowing
from outvote.transforms.scaling import Scaling, fenced
from outvote.transforms.views import Views, axes_wanted

NAMES = (*voters.NAMES, *tallies.NAMES)
_TAUGHT_ROWS, _TAUGHT_CELLS = 2048, 500_000


@dataclass(frozen=True, eq=False)
class LearntJury(Record):
    """Cheap members, whose z-scores are combined as learnt from many labelled tables.

    It takes numbers, followed by any columns that flag categories' levels.
    """

    views: Views
    narrowing: Narrowing | None  # of a wide table, for all of its views
    voters: Voters
    tallies: Tallies
    categories: SampledDistance | None
    scaling: Scaling | None  # from votes to z-scores
    combiner_: Curves

    @classmethod
    def fit(
        cls, X: np.ndarray, n_flags: int, n_categories: int, rng: np.random.Generator
    ) -> tuple[Self, np.ndarray]:
        """The jury, and its members' z-scores of the rows."""
        numbers, flags = map(np.ascontiguousarray, np.hsplit(X, [X.shape[1] - n_flags]))
        width = numbers.shape[1]
        order = rng.permutation(len(X))[: np.clip(_TAUGHT_CELLS // width, 512, _TAUGHT_ROWS)]
        taught, counts = numbers[order], Tallies.fit(numbers)
        views = Views.fit(taught if axes_wanted(numbers) else numbers, narrow=False)
        whole = _whole(views, taught)
        narrowing = Narrowing.fit(whole.log, axes) if (axes := axes_wanted(taught)) else None
        seen = _narrowed(whole, narrowing)
        ranged = seen.standard if narrowing else views.range.apply(taught)
        tallied = counts.votes(taught, whole.log, whole.rank)
        members = Voters.fit(seen, ranged, tallied, ROUNDING * width, rng)
        curves, categories = Curves.learnt(NAMES, len(voters.DISTANCES)), None
        if n_flags:
            categories = SampledDistance(random_state=draw_seeds(rng, 1)[0]).fit(flags[order])
            curves = curves.with_member(CATEGORY_WEIGHT * n_categories / width)
        jury = cls(views, narrowing, members, counts, categories, None, curves)
        votes = jury.member_scores(X)
        scaling = Scaling.standard(fenced(votes))
        return replace(jury, scaling=scaling), scaling.apply(votes, np.float64)

    @property
    def names_(self) -> list[str]:
        return [*NAMES, *(["categories"] if self.categories else [])]

    def outlier_score(self, X: np.ndarray) -> np.ndarray:
        return self.combiner_.combine(self.member_scores(X))

    def member_scores(self, X: np.ndarray) -> np.ndarray:
        """Laid out (row, member)."""
        size = 64 * max(4, 1000 // X.shape[1])  # the views of so many rows stay in the cache
        votes = map_rows(self._votes, X, size, None)
        return votes if self.scaling is None else self.scaling.apply(votes, np.float64)

    def places(self, X: np.ndarray) -> np.ndarray:
        """The logarithmic view of the numbers, followed by the flags."""
        numbers, flags = np.hsplit(X, [len(self.views.knots)])
        log = self.views.logs(self.views.standard.apply(numbers, np.float64))
        return np.hstack([self.narrowing.apply(log) if self.narrowing else log, flags])

    def _votes(self, X: np.ndarray) -> np.ndarray:
        numbers, flags = map(np.ascontiguousarray, np.hsplit(X, [len(self.views.knots)]))
        whole = _whole(self.views, numbers)
        votes = [
            self.voters.votes(_narrowed(whole, self.narrowing)),
            self.tallies.votes(numbers, whole.log, whole.rank),
        ]
        if self.categories:
            votes.append(self.categories.outlier_score(flags))
        return np.vstack(votes).T


def _whole(views: Views, X: np.ndarray) -> Seen:
    standard = views.standard.apply(X, np.float64)
    return Seen(standard, views.logs(standard), views.ranks(standard))


def _narrowed(whole: Seen, narrowing: Narrowing | None) -> Seen:
    return Seen(*map(narrowing.apply, whole)) if narrowing else whole
