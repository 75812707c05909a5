"""What the migrations of both formats' tests of cells share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from outvote.checks.cells.check import Check
from outvote.checks.cells.weights import FLOOR
from outvote.modelfile.manifest import Saved, build
from outvote.operators.graph import call
from outvote.table.schema import Schema


class Old:
    """A saved object of a class that is gone, with its fields as attributes."""

    def __init__(self, saved: Saved) -> None:
        self.class_name, self._state = saved.name, saved.state

    def __getattr__(self, name: str) -> Any:
        def wrapped(value: Any) -> Any:
            if isinstance(value, list):
                return [*map(wrapped, value)]
            return Old(value) if isinstance(value, Saved) else value

        return wrapped(self._state[name])

    def built(self, name: str) -> Any:
        """A field whose classes are still there."""
        return build(self._state[name])


def as_log_odds(schema: Schema, checks: Sequence[Check], ratios: Sequence[Any]) -> Any:
    """Laid out (row, column), from each check's surprise as a multiple of its limit.

    They are above 0 where a check is past its limit. Of two cells that disagree, the one that fails
    more of its checks comes out the likelier error.
    """
    columns: list[list[Any]] = [[] for _ in range(schema.column_places.max() + 1)]
    for check, ratio in zip(checks, ratios, strict=True):
        columns[schema.column_places[check.features[0]]].append(ratio)

    def of_column(found: list[Any]) -> Any:
        if not found:
            return call("zeros", ratios[0]) + FLOOR
        highest = call("greatest", *found)
        others = call("total", *(np.log1p(each) for each in found))
        return np.where(
            highest > 1, np.log(np.minimum(highest, 3)) + others / 2, -FLOOR * (highest - 1)
        )

    return call("stack", *map(of_column, columns))


def usual_quantiles(low: float, middle: float, high: float) -> np.ndarray:
    return np.array([-np.inf, low, middle, high, np.inf])
