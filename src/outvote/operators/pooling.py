"""From the odds of cells to the odds of their row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from outvote.operators.graph import Operator, Rows


@dataclass(frozen=True, eq=False)
class RowOdds(Operator):
    """The log odds that a row has a wrong cell, from those of its cells.

    When a sum is broken, each of its cells may be as likely to be wrong as the next, while it is
    certain that one is. So the probabilities of the cells in a broken tie add up.
    """

    ties: list[tuple[Any, np.ndarray]]  # a node for where it is broken, and its columns
    least: float  # log odds of a cell that count for nothing
    most: float  # that a sum can reach

    def evaluate(self, rows: Rows, inputs: Sequence[Any]) -> np.ndarray:
        return self.apply(rows.get(inputs[0]), rows)

    def apply(self, odds: np.ndarray, rows: Rows) -> np.ndarray:
        highest = odds.max(axis=1)
        doubted = np.flatnonzero((highest > self.least) & (highest < self.most))
        chances, pooled = expit(odds[doubted]), np.zeros(len(doubted))
        some = rows.take(doubted)
        for is_broken, columns in self.ties if len(doubted) else ():
            pooled = np.maximum(pooled, chances[:, columns].sum(axis=1) * some.get(is_broken))
        pooled = logit(np.minimum(pooled, expit(self.most)))
        highest[doubted] = np.maximum(highest[doubted], pooled)
        return highest
