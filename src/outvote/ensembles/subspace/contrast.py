"""HiCS's contrast: how much a column's distribution changes when the other columns are sliced."""

from typing import Literal

import numpy as np
from scipy import special

from outvote.kernels.jit import helper, kernel, reordering
from outvote.transforms.scaling import Scaling

MAX_ROWS = 2**15 - 1  # ranks are 16 bits wide
_SMALLEST_SLICE = 10


class Contrast:
    """Measures subspaces of one table."""

    def __init__(
        self,
        X: np.ndarray,
        test: Literal["ks", "welch"],
        alpha: float,
        trials: int,
        rng: np.random.Generator,
    ) -> None:
        self._test, self._alpha, self._trials = test, alpha, trials
        # Ties break at random in each column, or discrete columns would look correlated.
        self._order = np.array([np.lexsort((rng.random(len(X)), column)) for column in X.T])
        self._ranks = self._order.argsort(axis=1).astype(np.int16)
        in_order = np.take_along_axis(X.T, self._order, axis=1)
        self._last_of_ties = np.c_[in_order[:, :-1] < in_order[:, 1:], np.ones(X.shape[1], bool)]
        self._values = np.ascontiguousarray(Scaling.standard(X).apply(in_order.T).T)

    def measure(self, subspaces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The contrast of each row of `subspaces`: its mean deviation over random slices."""
        (count, size), n = subspaces.shape, self._ranks.shape[1]
        block = int(n * self._alpha ** (1 / size))
        tested = rng.integers(size, size=(count, self._trials))
        starts = rng.integers(n - block + 1, size=(count, self._trials, size))
        found = np.zeros((count, self._trials, 3))
        table = self._order, self._ranks, self._last_of_ties, self._values
        _slice_statistics(*table, subspaces, tested, starts, block, self._test == "ks", found)
        rows = found[..., 0]
        usable = rows >= _SMALLEST_SLICE
        deviations = found[..., 1] if self._test == "ks" else _welch(found, n)
        return deviations.sum(axis=1, where=usable) / np.maximum(usable.sum(axis=1), 1)


def _welch(found: np.ndarray, n: int) -> np.ndarray:
    """One minus the p-value. The whole column is standard, or zero if it is constant."""
    m, total, squares = np.maximum(found[..., 0], 2), found[..., 1], found[..., 2]
    a, b = np.maximum(squares - total**2 / m, 0) / (m - 1) / m, 1 / max(n - 1, 1)
    freedom = (a + b) ** 2 / (a**2 / (m - 1) + b**3)
    return 1 - 2 * special.stdtr(freedom, -np.abs(total / m) / np.sqrt(a + b))


@kernel
def _slice_statistics(
    order: np.ndarray,
    ranks: np.ndarray,
    last_of_ties: np.ndarray,
    values: np.ndarray,
    subspaces: np.ndarray,
    tested: np.ndarray,
    starts: np.ndarray,
    block: int,
    ks: bool,
    found: np.ndarray,
) -> None:
    """Each slice's size, then its KS statistic or its sum and its sum of squares."""
    size, n = subspaces.shape[1], ranks.shape[1]
    lined_up, inside = np.empty((size, n), np.int16), np.empty(n, np.uint8)
    for which, subspace in enumerate(subspaces):
        for test, column in enumerate(subspace):
            for other in range(size):  # in the tested column's order, every later pass is linear
                for place in range(n if other != test else 0):
                    lined_up[other, place] = ranks[subspace[other], np.uint32(order[column, place])]
            for trial in range(tested.shape[1]):
                if tested[which, trial] == test:
                    result = found[which, trial]
                    result[0] = rows = _slice(lined_up, test, starts[which, trial], block, inside)
                    if ks:
                        result[1] = _largest_gap(inside, last_of_ties[column], rows)
                    else:
                        result[1], result[2] = _sums(inside, values[column])


@helper
def _slice(
    ranks: np.ndarray, test: int, starts: np.ndarray, block: int, inside: np.ndarray
) -> np.int32:
    for place in range(len(inside)):
        inside[place] = 1
    for other in range(len(ranks)):
        start, column = np.int16(starts[other]), ranks[other]
        for place in range(len(inside) if other != test else 0):
            inside[place] &= np.uint16(column[place] - start) < np.uint16(block)
    count = np.int32(0)
    for place in range(len(inside)):
        count = np.int32(count + inside[place])
    return count


@helper
def _largest_gap(inside: np.ndarray, last_of_ties: np.ndarray, rows: int) -> float:
    n, gap, largest = len(inside), 0, 0
    for place in range(n):
        gap += inside[place] * n - rows
        largest = max(largest, abs(gap) * last_of_ties[place])
    return largest / max(n * rows, 1)


@reordering
def _sums(inside: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for place in range(len(inside)):
        value = np.float64(values[place]) * inside[place]
        total, squares = total + value, squares + value * value
    return total, squares
