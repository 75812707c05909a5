"""What every check returns, whether it is about cells, rows, a series or a batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, NamedTuple, Self

import numpy as np

from outvote.table.column import Feature

NO_ROWS = np.empty(0, int)
# The kinds that hold no one cell to be wrong.
WHOLE_ROW, WHOLE_VECTOR, DUPLICATE = "combination", "stranger", "duplicate"


class Trace(NamedTuple):
    """The series around an event, in at most a few hundred points and in the user's units."""

    times: np.ndarray  # ascending; datetime64, or numbers if the sequence is no time
    values: np.ndarray  # NaN where the line breaks, as in a gap
    low: np.ndarray  # the band that was expected
    high: np.ndarray
    is_event: np.ndarray
    label: str = ""  # what the values are
    similar: np.ndarray | None = None  # the values of the most similar ordinary stretch
    similar_from: str = ""  # where that is, in words


class Shift(NamedTuple):
    """A column's share of the rows in each of a few bins: in training, and in this batch."""

    labels: list[str]
    before: list[float]
    after: list[float]


class Scope(Enum):
    """What the evidence is about."""

    CELL = "cell"  # each row's cell in the first column
    COLUMN = "column"  # a fault that many of a column's cells may share
    ROW = "row"  # each row as a whole
    DUPLICATE = "duplicate"  # rows that repeat one another
    SERIES = "series"  # one event, in any number of rows or in none
    CONTEXT = "context"  # how odd each row's cell is among its entity's or its neighbours
    BATCH = "batch"  # the whole input, beside what the model learnt from


@dataclass(frozen=True, eq=False)
class Evidence:
    """Something that was measured in some rows. It holds no sentence and no verdict.

    Attributes
    ----------
    kind : str
        What sort of fault it would be, such as "spelling" or "spike".
    columns : tuple of str
        The one to blame first, then those that its expected value rests on.
    rows : ndarray of int
    strength : float
        As a multiple of what chance or the rest of the table explains, so that above 1 is odd.
    variant : str
        Tells it from other evidence of the same kind and column.
    features : tuple of Feature
        By which the columns were read.
    measurements : mapping
        What holds for all of its rows, by name.
    per_row : mapping
        Arrays beside `rows`. "expected" is the likeliest right value, "probability" the chance that
        the cell is wrong, and "strength" a row's own.
    """

    scope: Scope
    kind: str
    columns: tuple[str, ...]
    rows: np.ndarray = field(default_factory=lambda: NO_ROWS)
    strength: float = 1.0
    variant: str = ""
    features: tuple[Feature, ...] = ()
    measurements: Mapping[str, Any] = field(default_factory=dict)
    per_row: Mapping[str, np.ndarray] = field(default_factory=dict)

    def only(self, kept: np.ndarray) -> Self:
        """With just these of its rows, given as a mask or as places."""
        per_row = {name: values[kept] for name, values in self.per_row.items()}
        return replace(self, rows=self.rows[kept], per_row=per_row)

    def at(self, positions: np.ndarray) -> Self:
        """With its rows renumbered, from places in a sample to the sample's `positions`."""
        return replace(self, rows=positions[self.rows])

    @property
    def cause(self) -> str:
        """Evidence with one cause is one finding, which has this as its id."""
        subject = self.columns[0] if self.columns and self.scope != Scope.ROW else ""
        subject = self.measurements.get("subject", subject)
        prefix = "batch" if self.scope == Scope.BATCH else ""
        return ":".join(filter(None, [prefix, self.kind, subject, self.variant]))
