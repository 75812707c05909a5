"""Findings, which say one thing once."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from outvote.checks.evidence import WHOLE_ROW, Shift, Trace
from outvote.wording.reason import Reason
from outvote.wording.words import counted, listed

_EXAMPLES, _LISTED_COLUMNS, _LISTED_ROWS = 2, 6, 100


@dataclass(frozen=True, eq=False)
class Finding:
    """One thing that is wrong, in any number of rows.

    Attributes
    ----------
    id : str
        The same when the same thing recurs in a later file.
    kind : str
    columns : tuple of str
        The one to blame first.
    rows : ndarray of int
        Counted from 0, in ascending order.
    text : str
    weight : float
        How much it matters, on the scale of the scores.
    trace : Trace or None
        For an event in time, the series around it.
    shift : Shift or None
        For a column that has changed as a whole, how.
    fails : bool
        Whether it means that the batch as a whole is broken.
    severity : str
        "error" if its owner will probably want to change it, or else "unusual".
    """

    id: str
    kind: str
    columns: tuple[str, ...]
    rows: np.ndarray = field(repr=False)
    text: str
    weight: float = field(default=1.0, repr=False)
    trace: Trace | None = field(default=None, repr=False)
    shift: Shift | None = field(default=None, repr=False)
    fails: bool = False
    severity: Literal["error", "unusual"] = "unusual"

    def __str__(self) -> str:
        return self.text

    def summary(self) -> dict[str, Any]:
        """For JSON, with the first rows counted from 1."""
        names = "id", "kind", "severity", "columns", "text", "fails"
        fields = {name: getattr(self, name) for name in names}
        return fields | {"count": len(self.rows), "rows": (self.rows[:_LISTED_ROWS] + 1).tolist()}


def rows_text(reasons: list[Reason], count: int, noun: str) -> str:
    """For so many rows with one cause. The `reasons` are those of some or all, the oddest first."""
    ((topic, _),) = Counter(each.topic for each in reasons).most_common(1)
    alike, rows = [each for each in reasons if each.topic == topic], counted(count, noun)
    first, examples = alike[0], [*filter(None, dict.fromkeys(each.example for each in alike))]
    if count == 1:
        return first.text
    if not topic:
        return f"{rows} are odd as a whole, such as one where {first.example or first.text}"
    text = f"{first.columns[0]} {topic} in {rows}"
    text += f", such as {listed(examples[:_EXAMPLES])}" if examples else ""
    amounts = [each.amount or 0 for each in reasons]
    if all(amounts) and len(amounts) == count and first.kind not in ("filler", WHOLE_ROW):
        text += f"; {first.features[0].spell(sum(amounts), exact=True)} in all"
    return text


def blanks_text(columns: tuple[str, ...], count: int, noun: str) -> str:
    return f"{listed([*columns], _LISTED_COLUMNS)} are blank in {counted(count, noun)}"


def also_text(columns: tuple[str, ...], count: int, have_the_same: bool) -> str:
    """Of other columns that have the same fault, or any in the same rows."""
    names, verb = listed([*columns], _LISTED_COLUMNS), "are" if columns[1:] else "is"
    if have_the_same:
        return f"; {names} {'have' if columns[1:] else 'has'} it too"
    return f"; {names} {verb} odd {'too' if count > 1 else 'in that row too'}"
