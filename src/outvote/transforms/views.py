"""Four scalings of one table. Which is best differs by table, so members vote across them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
from scipy.special import ndtri

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.kernels.jit import kernel
from outvote.kernels.lookup import SEARCHED, search
from outvote.transforms.axes import Narrowing
from outvote.transforms.scaling import Scaling, fenced

ViewName = Literal["standard", "range", "log", "rank"]
VIEW_NAMES: tuple[ViewName, ...] = get_args(ViewName)
_KNOTS = 128
_WIDE, _AXES = 128, 64


@dataclass(frozen=True, eq=False)
class Views(Record):
    """Standard scores; the share of the range; a logarithm of the tails; and normal scores."""

    standard: Scaling
    range: Scaling
    near: Scaling  # where the logarithm bends
    log: Scaling
    knots: np.ndarray  # (column, knot): ascending values
    normal_scores: np.ndarray  # at those knots
    narrowings: list[Narrowing]  # one for each view of a wide table

    def __post_init__(self) -> None:
        check_array("knots", self.knots, np.float64, len(self.standard.centre), None)
        check_array("normal_scores", self.normal_scores, np.float64, *self.knots.shape)

    @classmethod
    def fit(cls, X: np.ndarray, narrow: bool = True) -> Self:
        X = fenced(X)
        standard = Scaling.standard(X)
        columns = np.sort(standard.apply(X, np.float64).T.copy())
        median = columns[:, len(X) // 2].copy()
        gaps = np.sort(np.abs(columns - median[:, None]))
        typical = gaps[np.arange(len(gaps)), (len(X) + (gaps == 0).sum(axis=1) - 1) // 2]
        near = Scaling.around(median, 2 * typical)
        log = Scaling.standard(np.arcsinh(near.apply(columns.T, np.float64)))
        # Knots crowd towards the ends, where normal scores change fastest.
        places = (1 - np.cos(np.linspace(0, np.pi, _KNOTS))) / 2
        knots = columns.take((places * (len(X) - 1)).round().astype(int), axis=1)
        pairs = zip(columns, knots, strict=True)
        ranks = np.array(
            [all_.searchsorted(at) + all_.searchsorted(at, "right") for all_, at in pairs]
        )
        levels = ndtri((ranks + 1) / (2 * len(X) + 2))
        views = cls(standard, Scaling.min_max(X), near, log, knots, levels, [])
        if not (count := narrow and axes_wanted(X)):
            return views
        return replace(views, narrowings=[Narrowing.fit(each, count) for each in views._each(X)])

    def apply(self, X: np.ndarray) -> np.ndarray:
        """The views side by side, in the order of `VIEW_NAMES`."""
        if self.narrowings:
            return np.hstack(list(map(Narrowing.apply, self.narrowings, self._each(X))))
        return np.hstack(list(self._each(X)))

    def columns(self, name: ViewName) -> np.ndarray:
        """Where a view lies in the result of `apply`."""
        width = len(self.narrowings[0].axes) + 1 if self.narrowings else len(self.knots)
        return np.arange(width) + VIEW_NAMES.index(name) * width

    def _each(self, X: np.ndarray) -> Iterator[np.ndarray]:
        yield (standard := self.standard.apply(X, np.float64))
        yield self.range.apply(X, np.float64)
        yield self.logs(standard)
        yield self.ranks(standard)

    def logs(self, standard: np.ndarray) -> np.ndarray:
        return self.log.apply(np.arcsinh(self.near.apply(standard, np.float64)), np.float64)

    def ranks(self, standard: np.ndarray) -> np.ndarray:
        rank = np.empty_like(standard)
        _interpolate(standard, self.knots, self.normal_scores, rank)
        return rank


def axes_wanted(X: np.ndarray) -> int:
    """How many principal axes stand for a wide table, and 0 for any other."""
    return min(_AXES, max(1, len(X) // 4)) if X.shape[1] > _WIDE else 0


@kernel
def _interpolate(X: np.ndarray, knots: np.ndarray, levels: np.ndarray, out: np.ndarray) -> None:
    values, lows = np.empty(SEARCHED), np.empty(SEARCHED, np.uint32)
    for first in range(0, len(X), SEARCHED):
        rows = min(SEARCHED, len(X) - first)
        for column in range(X.shape[1]):
            own, scores = knots[column], levels[column]
            for row in range(rows):
                values[row] = X[first + row, column]
            search(own, values[:rows], lows)
            for row in range(rows):
                low = lows[row]
                level = scores[low]
                if low + 1 < len(own) and values[row] > own[low]:
                    share = (values[row] - own[low]) / (own[low + 1] - own[low])
                    level += share * (scores[low + 1] - level)
                out[first + row, column] = level
