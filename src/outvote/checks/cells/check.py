"""What a check of cells is, once it has been fitted to a column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outvote.core.record import Record

# A check's `error` says how much doubt its account of a cell leaves, on the scale from these:
EVIDENT = -1.0  # the cell is at fault whatever its row holds, as a word among numbers is
MARGINAL = 1.0  # only the cell's own column speaks against it
SILENT = np.inf  # the check has nothing to say of the cell


@dataclass(frozen=True, eq=False)
class Check(Record):
    """Measurements of one column's cells, as nodes that are evaluated on any rows.

    Attributes
    ----------
    kind : str
        Of the finding, if this check gives the account of a wrong cell.
    features : tuple of int
        Places in the schema: the cell's own feature, then those that it is expected from.
    suspect : node or None
        A quick test. A cell that no check suspects is not measured, and is taken to be right.
    measurements : list
        Pairs of names and a node with a column for each name, for the combiner.
    constants : mapping
        Measurements that are the same for every cell of the column.
    expected : node or None
        The likeliest right value of the feature, or NaN.
    error : node or float
        Of the checks that suspect a wrong cell, the one with the lowest gives its account.
    facts : mapping
        Values or nodes that the wording of this kind needs.
    sound : node or None
        Cells that are not measured, unless a check that rests on other columns suspects them.
    """

    kind: str
    features: tuple[int, ...]
    suspect: Any = None
    measurements: list[tuple[str, Any]] = field(default_factory=list)
    constants: Mapping[str, float] = field(default_factory=dict)
    expected: Any = None
    error: Any = MARGINAL
    facts: Mapping[str, Any] = field(default_factory=dict)
    sound: Any = None


def named(prefix: str, names: Sequence[str] | str, node: Any) -> tuple[str, Any]:
    """An entry of `measurements`: `named("age", "low high", node)` has age.low and age.high."""
    return " ".join([prefix, *(names.split() if isinstance(names, str) else names)]), node


def names_of(entry: str) -> list[str]:
    prefix, *names = entry.split()
    return [f"{prefix}.{name}" for name in names]


def constants(prefix: str, /, **values: Any) -> dict[str, float]:
    return {f"{prefix}.{name}": float(value) for name, value in values.items()}
