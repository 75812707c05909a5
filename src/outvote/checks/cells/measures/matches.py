"""Cells that equal another cell of their row, as when a value went into the wrong column."""

from typing import Any

import numpy as np

from outvote.checks.cells.check import SILENT, Check, constants, named
from outvote.checks.cells.training import Training
from outvote.operators.graph import call, feature, text
from outvote.operators.matches import RowMatches
from outvote.operators.tokens import Fingerprint
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number

_MOST_COLUMNS, _EXAMINED = 64, 2000
_SELDOM = 0.05  # of the rows: columns that are equal more often are so by nature


def fit(training: Training) -> list[Check]:
    indices = training.main_features
    if not 1 < len(indices) <= _MOST_COLUMNS:
        return []
    cells = call("stack", *(_comparable(index, training) for index in indices))
    seen = training.evaluate(cells, np.arange(0, len(training), 1 + len(training) // _EXAMINED))
    rates = np.array([(seen == column[:, None]).mean(axis=0) for column in seen.T])
    np.fill_diagonal(rates, 0)
    lowest, checks = RowMatches(rates)(cells), []
    for place, index in enumerate(indices):
        rate = call("columns", lowest, place)
        seldom = rates[place, rates[place] < _SELDOM]
        known = constants("match", share=seldom.sum(), columns=np.count_nonzero(seldom))
        measured = [named("match", "rate", np.minimum(rate, 2))]
        checks.append(Check("match", (index,), rate < _SELDOM, measured, known, error=SILENT))
    return checks


def _comparable(index: int, training: Training) -> Any:
    """The cell's number, or else a number that stands for its text."""
    read = training.schema.features[index]
    if isinstance(read, Number):
        return feature(index)
    cells = call("filled_text", text(read.column))
    numbers = call("as_plain_number", cells)
    found = np.where(np.isfinite(numbers), numbers, Fingerprint()(cells))
    if not isinstance(read, Category):
        return found
    by_code = np.full(len(read.levels) + 1, np.nan)  # so that scoring reads no text
    codes, firsts = np.unique(training.rows[feature(index)], return_index=True)
    by_code[codes], by_code[-1] = training.evaluate(found, firsts), np.nan
    return call("take", by_code, feature(index))
