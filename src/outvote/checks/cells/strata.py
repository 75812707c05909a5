"""How alike the rows of a group are in the rest of the table.

Rows that share a true oddity mostly have more in common. Rows that share a slip seldom do.
"""

from typing import Any, NamedTuple

import numpy as np

from outvote.kernels.jit import kernel
from outvote.operators.graph import Rows

COHESION = ("highest", "mean")  # over the other columns, of Cohen's kappa between the group's rows
_CLASSES = 16  # of a column, where groups are tested
_COMPARED = 16  # rows of one group


class Strata(NamedTuple):
    """Each of some columns as a few classes."""

    node: Any  # laid out (row, column), or None if there are no such columns
    columns: np.ndarray  # their places in the schema

    def of(self, rows: Rows) -> "Classes":
        codes = np.empty((len(rows), 0)) if self.node is None else rows[self.node]
        codes = np.ascontiguousarray(codes, np.int32)
        counts = [np.bincount(each) for each in codes.T]
        pairs = max(len(rows) * (len(rows) - 1), 1)
        chances = np.array([each @ (each - 1.0) / pairs for each in counts])
        totals = [np.bincount(np.arange(len(c)) % _CLASSES, c, _CLASSES) for c in counts]
        return Classes(codes, chances, self.columns, np.reshape(totals, (-1, _CLASSES)))


class Classes(NamedTuple):
    codes: np.ndarray  # (row, column)
    chances: np.ndarray  # that two rows agree, in each column
    columns: np.ndarray
    totals: np.ndarray  # the tally of all rows

    def cohesion(self, rows: np.ndarray, groups: np.ndarray, size: int, column: int) -> np.ndarray:
        """`COHESION` of each of `size` groups of these rows, apart from in their own column.

        It is NaN for a group of fewer than two.
        """
        found = np.full((size, len(COHESION)), np.nan)
        others = np.flatnonzero((self.columns != column) & (self.chances < 0.99))
        if len(others) and len(rows):
            counts = np.bincount(groups, minlength=size)
            _cohesion(rows, groups.astype(np.int64), counts, *self[:2], others, found)
        return found

    def tally(
        self, groups: np.ndarray, size: int, column: int, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Of all rows or these, laid out (group below `size`, other column, class)."""
        counts = np.zeros((size, self.codes.shape[1], _CLASSES), np.float32)
        _tally(groups.astype(np.int64), self.codes if rows is None else self.codes[rows], counts)
        return counts[:, self.columns != column]


def divergence(counts: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each group of two tallies: the highest z-score of a column's chi-squared test."""
    first, second = (each.sum(axis=-1, keepdims=True).clip(1) for each in (counts, others))
    both = counts + others
    squares = ((counts / first - others / second) ** 2 * first * second / both.clip(1)).sum(axis=-1)
    freedom = np.maximum((both > 0).sum(axis=-1) - 1, 1)
    return ((squares - freedom) / np.sqrt(2 * freedom)).max(axis=-1, initial=0).round(1)


@kernel
def _tally(groups: np.ndarray, codes: np.ndarray, counts: np.ndarray) -> None:
    for row, group in enumerate(groups):
        for column in range(codes.shape[1] if group < len(counts) else 0):
            counts[group, column, codes[row, column] % _CLASSES] += 1


@kernel
def _cohesion(
    rows: np.ndarray,
    groups: np.ndarray,
    counts: np.ndarray,
    codes: np.ndarray,
    chances: np.ndarray,
    others: np.ndarray,
    found: np.ndarray,
) -> None:
    chosen, seen = np.empty((len(counts), _COMPARED), np.int64), np.zeros(len(counts), np.int64)
    for place, group in enumerate(groups):  # evenly through the group, since files are sorted
        chosen[group, seen[group] * min(_COMPARED, counts[group]) // counts[group]] = rows[place]
        seen[group] += 1
    for group in np.flatnonzero(counts > 1):
        size, agreeing = min(counts[group], _COMPARED), np.zeros(codes.shape[1])
        for first in range(size):
            for second in range(first):
                one, other = codes[chosen[group, first]], codes[chosen[group, second]]
                for column in range(len(one)):
                    agreeing[column] += one[column] == other[column]
        found[group, 0], found[group, 1] = -np.inf, 0
        for column in others:
            share = 2 * agreeing[column] / size / (size - 1)
            kappa = max(share - chances[column], 0) / (1 - chances[column])
            # Agreement on a value that most rows have says little.
            found[group, 0] = max(found[group, 0], share - chances[column])
            found[group, 1] += kappa / len(others)
