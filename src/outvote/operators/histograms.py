"""Members that judge each cell by its own column, and add up over the row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from outvote.core.validation import check_array
from outvote.kernels.jit import kernel
from outvote.kernels.lookup import SEARCHED, search
from outvote.operators.graph import Operator

NAMES = ("rare values", "rare zeros", "low cells", "lowest cell", "farthest cell")
_MOST_REPEATED = 255  # values of a column whose shares are kept
_ROUNDING = 1e-10  # of its size: how far another processor may move a value that was computed


@dataclass(frozen=True, eq=False)
class Histograms(Operator):
    """It gives `NAMES` for each row. A rarity is minus the logarithm of a share of the rows."""

    lows: np.ndarray  # just below the repeated values: ascending in each column, then an infinity
    highs: np.ndarray  # just above them
    rarities: np.ndarray  # of those values; at an infinity, of any other value
    starts: np.ndarray  # of each column's, and the end of the last

    def __post_init__(self) -> None:
        check_array("starts", self.starts, np.int64, None)
        for values in (self.lows, self.highs, self.rarities):
            check_array("repeated values", values, np.float64, self.starts[-1])
        if self.starts[0] or (np.diff(self.starts) < 1).any():
            raise ValueError("each column needs a stretch of the repeated values")

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        columns = np.sort(X.T.copy())
        repeats = (columns[:, 1:] == columns[:, :-1]).any(axis=1)
        kept = [
            _most_repeated(each) if any_ else ([np.inf], [np.inf], [1])
            for each, any_ in zip(columns, repeats, strict=True)
        ]
        lows, highs, counts = map(np.concatenate, zip(*kept, strict=True))
        starts = np.cumsum([0, *(len(own[0]) for own in kept)])
        return cls(lows, highs, np.log(len(X) / counts), starts)

    def apply(self, X: np.ndarray, log: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """From the numbers, and their logarithmic and ranked views."""
        return self.votes(X, log, rank).T

    def votes(self, X: np.ndarray, log: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Laid out (one of `NAMES`, row)."""
        for cells in (X, log, rank):
            check_array("cells", cells, np.float64, len(X), len(self.starts) - 1)
        votes = np.repeat([[0], [0], [0], [-np.inf], [0]], len(X), axis=1)
        _add_scores(X, log, rank, self.lows, self.highs, self.rarities, self.starts, votes)
        return votes


class HistogramScore(BaseEstimator):
    """One of `NAMES` as a member of an ensemble, on a single view, with scikit-learn's sign."""

    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.histograms_ = Histograms.fit(X)
        return self

    def score_samples(self, X: np.ndarray) -> np.ndarray:
        return -self.histograms_.votes(X, X, X)[NAMES.index(self.name)]


def _most_repeated(ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends = np.flatnonzero(np.append(ascending[1:] != ascending[:-1], True))
    counts = np.diff(ends, prepend=-1)
    cut = np.sort(counts)[-_MOST_REPEATED] if len(counts) > _MOST_REPEATED else 1
    kept, quarter = counts > cut, len(ascending) // 4
    others = counts[~kept].mean() if cut > 1 else 1
    values, size = ascending[ends[kept]], np.abs(ascending[[quarter, -1 - quarter]]).max()
    margins = _ROUNDING * np.maximum(np.abs(values), size)
    return (
        np.append(values - margins, np.inf),
        np.append(values + margins, np.inf),
        np.append(counts[kept], others),
    )


@kernel
def _add_scores(
    X: np.ndarray,
    log: np.ndarray,
    rank: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    rarities: np.ndarray,
    starts: np.ndarray,
    votes: np.ndarray,
) -> None:
    values, places = np.empty(SEARCHED), np.empty(SEARCHED, np.uint32)
    for first in range(0, len(X), SEARCHED):
        rows = min(SEARCHED, len(X) - first)
        for column in range(X.shape[1]):
            start, last = starts[column], starts[column + 1] - 1
            for row in range(rows):
                values[row] = X[first + row, column]
            search(lows[start:last], values[:rows], places)
            for offset in range(rows):
                row, value, place = first + offset, values[offset], start + places[offset]
                is_known = (lows[place] <= value) & (value <= highs[place])
                rarity = rarities[place if is_known else last]
                votes[0, row] += rarity
                votes[1, row] += rarity * (value == 0)
                votes[2, row] += max(1 - rank[row, column], 0.0) ** 2
                votes[3, row] = max(votes[3, row], -rank[row, column])
                votes[4, row] = max(votes[4, row], abs(log[row, column]))
