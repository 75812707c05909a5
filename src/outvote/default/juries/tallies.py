"""Members that judge each cell by its own column, and add up over the row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.kernels.jit import kernel

NAMES = ("rare values", "rare zeros", "low cells", "lowest cell", "farthest cell")
_MOST_REPEATED = 255  # values of a column whose shares are kept
_ROUNDING = 1e-10  # of its size: how far another processor may move a value that was computed


@dataclass(frozen=True, eq=False)
class Tallies(Record):
    """A rarity is minus the logarithm of a share of the rows."""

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
        return cls(
            lows, highs, np.log(len(X) / counts), np.cumsum([0, *(len(own[0]) for own in kept)])
        )

    def votes(self, X: np.ndarray, log: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """Laid out (one of `NAMES`, row)."""
        for cells in (X, log, rank):
            check_array("cells", cells, np.float64, len(X), len(self.starts) - 1)
        votes = np.empty((5, len(X)))
        _tally(X, log, rank, self.lows, self.highs, self.rarities, self.starts, votes)
        return votes


class Tallied(BaseEstimator):
    """One of `NAMES` as a member of a panel, on a single view, with scikit-learn's sign."""

    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.tallies_ = Tallies.fit(X)
        return self

    def score_samples(self, X: np.ndarray) -> np.ndarray:
        return -self.tallies_.votes(X, X, X)[NAMES.index(self.name)]


def _most_repeated(ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends = np.flatnonzero(np.append(ascending[1:] != ascending[:-1], True))
    counts = np.diff(ends, prepend=-1)
    cut = (
        np.partition(counts, -_MOST_REPEATED)[-_MOST_REPEATED] if len(ends) > _MOST_REPEATED else 1
    )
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
def _tally(
    X: np.ndarray,
    log: np.ndarray,
    rank: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    rarities: np.ndarray,
    starts: np.ndarray,
    votes: np.ndarray,
) -> None:
    for row in range(len(X)):
        rare = zeros = low = farthest = 0.0
        lowest = -np.inf
        for column in range(X.shape[1]):
            value, place, last = X[row, column], starts[column], starts[column + 1] - 1
            span = last - place
            while span > 1:  # a binary search without branches
                place += (lows[place + span // 2] <= value) * (span // 2)
                span -= span // 2
            rarity = rarities[place if lows[place] <= value <= highs[place] else last]
            rare, zeros = rare + rarity, zeros + rarity * (value == 0)
            low += max(1 - rank[row, column], 0.0) ** 2
            lowest, farthest = max(lowest, -rank[row, column]), max(farthest, abs(log[row, column]))
        votes[0, row], votes[1, row], votes[2, row] = rare, zeros, low
        votes[3, row], votes[4, row] = lowest, farthest
