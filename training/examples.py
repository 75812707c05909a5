"""The measurements of a draw's cells, beside whether each is wrong."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from outvote.checks.cells.check import names_of
from outvote.checks.cells.combiner import Combiner, Measured
from outvote.checks.cells.context import CONTEXT
from outvote.checks.cells.fitting import combine, fit_checks
from outvote.checks.cells.training import Training
from outvote.checks.cells.weights import FLOOR, Weights
from outvote.default.fitting import SAMPLE_ROWS
from outvote.operators.graph import Rows
from outvote.operators.network import MISSING
from outvote.table.spelling import Spelling
from outvote.table.table import Table
from training.tables import Draw

_MOST_WRONG, _MOST_RIGHT = 15, 6  # cells that are kept of one column, besides the hard ones
_KNOWN = {"simulated": 2, "small simulated": 2, "simulated contrasts": 6}  # true labels weigh more
# The weight of a right cell that looks wrong, by how many of those its column has.
_ODD_CELLS, _OF_REAL, _OF_SIMULATED = (3, 30), (0.15, 2.5), (1, 2.5)


class Examples(NamedTuple):
    values: np.ndarray  # (cell, measurement or context)
    labels: np.ndarray  # (cell; whether it is wrong, and whether it or one that it rests on is)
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

    def examples(self, weights: Weights, rng: np.random.Generator) -> list[Examples]:
        """The right cells that `weights` doubt are all kept. A network gives them a context."""
        combiner, odds = combine(self.checks, self.training, weights), np.zeros(self.is_wrong.shape)
        odds[:], kept, rest = FLOOR, [], []
        for column, rows, values in combiner.measure(self.rows):
            own, passes = np.full(len(rows), -np.inf), weights.passes(values)
            own[passes] = weights.log_odds([values[passes]])[0][:, 0]
            odds[rows, column] = np.maximum(own, FLOOR)
            is_wrong = self.is_wrong[rows, column]
            is_tied = combiner.linked(self.rows, column, rows, self.is_wrong)[0] > 0
            labels = np.c_[is_wrong, is_wrong | is_tied]
            chosen, shares = self._sample(labels, expit(own), self.is_wrong[:, column].sum(), rng)
            kept.append(Measured(column, rows[chosen], values[chosen]))
            rest.append((labels[chosen], shares))
        if weights.networks:
            kept = [*self._knowing(combiner, odds).in_context(self.rows, odds, kept)]
        found, width = [], len(weights.names)
        for (column, rows, values), others in zip(kept, rest, strict=True):
            inputs = np.full((len(rows), width + len(CONTEXT)), MISSING, np.float32)
            inputs[:, : values.shape[1]] = values
            inputs[odds[rows, column] <= FLOOR, width:] = MISSING  # these have no second pass
            found.append(Examples(inputs, *others))
        return found

    def log_odds(self, weights: Weights) -> np.ndarray:
        combiner = combine(self.checks, self.training, weights)
        odds, kept = combiner.first_pass(self.rows)
        return self._knowing(combiner, odds).second_pass(self.rows, odds, kept)[:, :-1]

    def _knowing(self, combiner: Combiner, odds: np.ndarray) -> Combiner:
        """From a sample of the training rows, as in a fit."""
        seen, rng = self.training.rows, np.random.default_rng(0)
        odds = odds if self.rows is seen else combiner.first_pass(seen)[0]
        if len(seen) <= SAMPLE_ROWS:
            return combiner.knowing(odds, self.training.classes)
        chosen = np.sort(rng.choice(len(seen), SAMPLE_ROWS, replace=False))
        return combiner.knowing(odds[chosen], self.training.strata.of(seen.take(chosen)))

    def _sample(
        self, labels: np.ndarray, doubt: np.ndarray, errors: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A mask of a column's cells, and their weights, since each stands for some left out.

        A column counts for less as it has more `errors`, or more right cells that look like errors.
        """
        is_wrong, is_either = labels.T
        hard = np.maximum(np.minimum(30 * doubt, 1), is_either / 2) * ~is_wrong
        hard = hard * min(1, 2 * _MOST_WRONG / max(hard.sum(), 1))
        of_right = _MOST_RIGHT / max((~is_wrong).sum(), 1) + hard
        chances = np.where(is_wrong, _MOST_WRONG / max(is_wrong.sum(), 1), of_right).clip(max=1)
        kept, doubted = rng.random(len(chances)) < chances, (doubt * 3).clip(max=1) @ ~is_wrong
        share = (1 + (errors + doubted) / 5) ** -0.6
        return kept, share / chances[kept] * self._trust(is_wrong, doubt)[kept]

    def _trust(self, is_wrong: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        """A real table's few odd cells are often its own errors, and its many are its nature.

        In any table, a flood of false alarms does more harm than one.
        """
        oddness = (60 * doubt).clip(max=1) * ~is_wrong
        if self.draw.is_simulated:
            of_odd = np.interp(oddness.sum(), _ODD_CELLS, _OF_SIMULATED)
            return _KNOWN[self.draw.source] * (1 + oddness * (of_odd - 1))
        of_odd, of_plain = np.interp(oddness.sum(), _ODD_CELLS, _OF_REAL), _OF_REAL[1]
        return np.where(is_wrong, 1, of_plain + oddness * (of_odd - of_plain))
