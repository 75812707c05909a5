"""The measurements of a draw's cells, beside whether each is wrong."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from outvote.checks.cells.check import names_of
from outvote.checks.cells.combiner import Combiner, Measured, Weights
from outvote.checks.cells.fitting import combine, fit_checks
from outvote.checks.cells.training import Training
from outvote.operators.graph import Rows
from outvote.table.spelling import Spelling
from outvote.table.table import Table
from training.tables import Draw

_MOST_WRONG, _MOST_RIGHT = 15, 5  # cells that are kept of one column, besides the hard ones
_SIMULATED = 2  # the weight of a table whose labels are all known to be true
_TRUSTED = (5, 60), (0.45, 1.6)  # doubted cells in a real column, and the weight of its right ones


class Examples(NamedTuple):
    values: np.ndarray  # (cell, measurement)
    is_wrong: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Fitted:
    """A draw with its checks."""

    def __init__(self, draw: Draw) -> None:
        self.draw, spelling = draw, Spelling(".", "mdy")
        self.training, _ = Training.of(Table(draw.table[: draw.fitted]), {}, spelling, 0, 1)
        self.checks, schema = fit_checks(self.training), self.training.schema
        self.rows = self.training.rows
        if draw.fitted < len(draw.table):
            self.rows = Rows(
                *Table(draw.table[draw.fitted :], spelling).matched(schema).as_rows(schema)
            )
        self.columns = [*dict.fromkeys(each.column for each in schema.features)]
        self.is_wrong = np.zeros((len(self.rows), len(self.columns)), bool)
        for row, name in draw.wrong:
            if name in self.columns and row < len(self.rows):
                self.is_wrong[row, self.columns.index(name)] = True

    @property
    def names(self) -> set[str]:
        measured = (
            name for c in self.checks for entry, _ in c.measurements for name in names_of(entry)
        )
        return {*measured, *(name for check in self.checks for name in check.constants)}

    def combiner(self, weights: Weights) -> Combiner:
        return combine(self.checks, self.training, weights)

    def first_examples(self, weights: Weights, rng: np.random.Generator) -> list[Examples]:
        """Where `weights` have trees already, the right cells that those doubt are all kept."""
        found = []
        for measured in self.combiner(weights).measure(self.rows):
            doubt = expit(weights.first.apply(measured.values)) if weights.first else 0.0
            found.append(self._sample(measured, doubt, rng))
        return found

    def second_examples(self, weights: Weights, rng: np.random.Generator) -> list[Examples]:
        combiner, odds, kept = self._first_pass(weights)
        return [
            self._sample(each, expit(odds[each.rows, each.column]), rng)
            for each in combiner.in_context(self.rows, odds, kept)
        ]

    def log_odds(self, weights: Weights) -> np.ndarray:
        combiner, odds, kept = self._first_pass(weights)
        return combiner.second_pass(self.rows, odds, kept)

    def _first_pass(self, weights: Weights) -> tuple[Combiner, np.ndarray, list[Measured]]:
        combiner = self.combiner(weights)
        odds, kept = combiner.first_pass(self.rows)
        learnt = (
            odds if self.rows is self.training.rows else combiner.first_pass(self.training.rows)[0]
        )
        return combiner.knowing(learnt, self.training.classes), odds, kept

    def _sample(
        self, measured: Measured, doubt: np.ndarray | float, rng: np.random.Generator
    ) -> Examples:
        """Each kept cell stands for those left out.

        A column counts for less as it has more errors, or more right cells that look like errors.
        """
        is_wrong = self.is_wrong[measured.rows, measured.column]
        hard = np.minimum(30 * doubt, 1) * ~is_wrong
        hard = hard * min(1, 2 * _MOST_WRONG / max(hard.sum(), 1))
        of_right = _MOST_RIGHT / max((~is_wrong).sum(), 1) + hard
        chances = np.where(is_wrong, _MOST_WRONG / max(is_wrong.sum(), 1), of_right).clip(max=1)
        kept, errors = rng.random(len(chances)) < chances, self.is_wrong[:, measured.column].sum()
        doubted = (np.minimum(3 * doubt, 1) * ~is_wrong).sum()
        share = (1 + (errors + doubted) / 5) ** -0.6
        if self.draw.is_simulated:
            share *= _SIMULATED
        else:  # a real table's few odd cells are often its own errors; its many are its nature
            share *= np.where(is_wrong[kept], 1, np.interp(doubted, *_TRUSTED))
        return Examples(measured.values[kept], is_wrong[kept], share / chances[kept])
