"""The words that stand among a column's numbers or times."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from outvote.core.validation import check_array
from outvote.operators.functions import find_text
from outvote.operators.graph import Operator, Rows
from outvote.table.text import tidy

WORDS = ("blank", "word", "count", "characters", "has_digit")


@dataclass(frozen=True, eq=False)
class Words(Operator):
    """It gives `WORDS`, from the values (NaN for a blank, infinite for a word) and their text."""

    known: list[str]
    counts: np.ndarray  # of each, and then of any other
    among_blanks: bool  # whether some words are so common that they are read as blanks

    def __post_init__(self) -> None:
        check_array("counts", self.counts, np.float64, len(self.known) + 1)

    def evaluate(self, rows: Rows, inputs: Sequence[Any]) -> np.ndarray:
        values = rows.get(inputs[0])
        return self.apply(values, None if np.isfinite(values).all() else rows.get(inputs[1]))

    def apply(self, values: np.ndarray, cells: pl.Series | None) -> np.ndarray:
        found = np.zeros((len(values), len(WORDS)))
        found[:, 0], found[:, 1], found[:, 2] = np.isnan(values), np.isinf(values), 1
        if cells is not None and cells.dtype == pl.String:
            words = tidy(cells[rows := np.flatnonzero(~np.isfinite(values))])
            if self.among_blanks:
                found[rows[words.is_not_null().to_numpy()], 1] = True
            found[rows, 2] = self.counts[find_text(words, self.known)]
            found[rows, 3] = words.str.len_chars().fill_null(0)
            found[rows, 4] = words.str.contains(r"\d").fill_null(False)
        return found
