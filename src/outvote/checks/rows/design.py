"""A table's cells as the finite matrix of numbers that a detector of rows takes."""

from typing import Any, NamedTuple, Self

import numpy as np

from outvote.checks.cells.check import MARGINAL, Check
from outvote.checks.cells.training import Numeric, Training
from outvote.operators.graph import Rows, call, feature
from outvote.operators.tails import ModeTails
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Cycle, Date

_FLAGS_EACH, _FLAGS_IN_ALL = 12, 400
_FINEST = 0.01  # of a residual's spread
_EXPLAINED = 0.85  # its keys must leave less of a number's error than this


class Design(NamedTuple):
    """Numbers with their gaps filled, then flags for each category's commonest levels."""

    node: Any  # None if there are neither
    numbers: list[int]
    flags: list[tuple[int, int]]  # a category, and how many of its levels have a flag

    @classmethod
    def choose(cls, training: Training, checks: list[Check], in_groups: bool) -> Self:
        """With `in_groups`, a whole group is not odd for being dearer or larger than the others.

        Dates are left out: tomorrow's rows are later than today's, and that is not odd. Hours and
        weekdays count only where there is nothing else.
        """
        features = training.schema.features
        numbers = sorted(set(training.of_type(Number)) - set(training.of_type(Date)))
        categories = {i: each for i, each in enumerate(features) if isinstance(each, Category)}
        plain = {i: c for i, c in categories.items() if _has_usual_levels(c)}
        chosen = plain if plain or numbers else categories
        most = int(np.clip(_FLAGS_IN_ALL // max(len(chosen), 1), 2, _FLAGS_EACH))
        flags = [
            (index, len(each.levels) if isinstance(each, Cycle) else min(len(each.levels), most))
            for index, each in chosen.items()
        ]
        in_groups &= bool(categories)  # among numbers alone, nothing says that any is a label
        numerics, models = (
            {each.feature: each for each in training.numerics},
            dict[int, list[Check]](),
        )
        for check in (each for each in checks if "residual" in each.facts):
            models.setdefault(check.features[0], []).append(check)
        columns = [
            _number(i, numerics.get(i), models.get(i, []), in_groups, training) for i in numbers
        ]
        columns += [call("one_hot", feature(index), count) for index, count in flags]
        return cls(call("stack", *columns) if columns else None, numbers, flags)

    @property
    def n_flags(self) -> int:
        return sum(count + 1 for _, count in self.flags)

    @property
    def features(self) -> list[int]:
        return [*self.numbers, *(index for index, _ in self.flags)]

    def groups(self, rows: Rows) -> list[np.ndarray]:
        """For each flag, the rows that have it."""
        return [
            np.flatnonzero(rows[feature(i)] == code)
            for i, count in self.flags
            for code in range(count)
        ]


def _number(
    index: int, numeric: Numeric | None, models: list[Check], in_groups: bool, training: Training
) -> Any:
    """Its residuals in its groups, or else its values with the best guess for each gap."""
    values = feature(index)
    if numeric is None:
        return call("filled", values, 0.0)
    ascending = numeric.ascending
    median: Any = float(ascending[len(ascending) // 2])
    for check in models if in_groups else ():
        known = check.constants
        # What a key decides exactly leaves only its exceptions, which the combiner judges.
        is_explained = (
            known.get("group.error", 1) < _EXPLAINED and known["group.error_in_steps"] > 0.5
        )
        if is_explained and not known["group.by_cycle"] and check.facts["is_dense"]:
            return _departures(numeric, check.facts["residual"], training)
    best = min(models, key=lambda check: check.error, default=None)
    if best and best.error < MARGINAL and len(ascending) < len(numeric.values):
        median = call("filled", np.clip(best.expected, ascending[0], ascending[-1]), median)
    return call("filled", values, median)


def _departures(numeric: Numeric, residuals: Any, training: Training) -> Any:
    """From each row's group, or else from the column, in normal deviations that are as rare."""

    def normal(node: Any, seen: np.ndarray, step: float) -> Any:
        seen = np.sort(seen[np.isfinite(seen)])
        surprise = ModeTails.fit(seen, step)(node)
        return np.sign(node - float(seen[len(seen) // 2])) * np.sqrt(2 * np.maximum(surprise, 0))

    alone = normal(numeric.node, numeric.ascending, numeric.step)
    in_group = normal(residuals, training.evaluate(residuals), _FINEST)
    # In logarithms a cent is as far as a million, so a far value also counts by its plain size.
    low, high = map(numeric.distribution.quantile, (0.005, 0.995))
    beyond = (numeric.node - np.clip(numeric.node, low, high)) / (high - low or np.inf)
    return call("filled", call("filled", in_group, alone) + np.arcsinh(beyond), 0.0)


def _has_usual_levels(category: Category) -> bool:
    """Among thousands of vendors, flags for the first few would only make those look odd."""
    covered = 2 * category.counts[:_FLAGS_EACH].sum() >= category.counts.sum()
    return bool(covered) and not (isinstance(category, Cycle) or category.running)
