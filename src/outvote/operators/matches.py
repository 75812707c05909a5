"""Cells that equal another cell of their row."""

from dataclasses import dataclass

import numpy as np

from outvote.core.validation import check_array
from outvote.kernels.jit import kernel
from outvote.operators.graph import Operator


@dataclass(frozen=True, eq=False)
class RowMatches(Operator):
    """For each cell: the lowest rate among the columns that it equals here, or infinity."""

    rates: np.ndarray  # (column, column): the share of the training rows in which they are equal

    def apply(self, X: np.ndarray) -> np.ndarray:
        check_array("cells", X, np.float64, len(X), None)
        check_array("rates", self.rates, np.float64, X.shape[1], X.shape[1])
        found = np.full(X.shape, np.inf)
        _lowest_rates(X, self.rates, found)
        return found


@kernel
def _lowest_rates(X: np.ndarray, rates: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(X)):
        for first in range(X.shape[1]):
            for second in range(first):
                if X[row, first] == X[row, second]:
                    found[row, first] = min(found[row, first], rates[first, second])
                    found[row, second] = min(found[row, second], rates[first, second])
