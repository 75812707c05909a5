"""Drawing the rows and columns that a member sees."""

from typing import Literal

import numpy as np

from outvote.core.seeds import sample_rows
from outvote.core.validation import check_count, check_number

Amount = int | float | None
Columns = Amount | Literal["random"]


def draw_rows(amount: Amount, total: int, rng: np.random.Generator) -> np.ndarray | None:
    """A count or a share of the rows, without replacement. None means all."""
    return None if amount is None else sample_rows(rng, total, _size("rows", amount, total))


def draw_columns(amount: Columns, total: int, rng: np.random.Generator) -> np.ndarray | None:
    """Like `draw_rows`. "random" is feature bagging's size: from half to all but one."""
    if amount == "random":
        amount = int(rng.integers(max(total // 2, 1), max(total, 2)))
    return None if amount is None else sample_rows(rng, total, _size("columns", amount, total))


def least_odd_rows(scores: np.ndarray, share: float) -> np.ndarray:
    """The given share of rows with the lowest scores, with any rows tied at the cut."""
    count = max(round(check_number("keep", share, 0, 1, "(]") * len(scores)), min(2, len(scores)))
    return np.flatnonzero(scores <= np.partition(scores, count - 1)[count - 1])


def _size(name: str, amount: float, total: int) -> int:
    if isinstance(amount, float):
        return max(1, round(check_number(name, amount, 0, 1, "(]") * total))
    return check_count(name, amount)
