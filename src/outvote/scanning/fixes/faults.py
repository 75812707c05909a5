"""Faults whose finder knows what the cell held, and fillers, which stand for a blank."""

from collections.abc import Iterator

import numpy as np

from outvote.checks.columns.fault import LIKELY
from outvote.scanning.fixes.reference import Reference, Repair
from outvote.scanning.fixes.spellings import COMMONER

_UNDONE = ("zeros", "encoding", "swap", "calendar")
_OPEN_END = np.datetime64("2099-01-01", "s").astype(float)  # a later date means "never"
_SHORT = 100  # a smaller filler, such as -1 or 99, may be a code with a meaning of its own


def repairs(reference: Reference, name: str) -> Iterator[Repair]:
    for each in (e for e in reference.evidence if e.columns[0] == name and "case" in e.per_row):
        expected = each.measurements["expected"][each.per_row["case"]]
        for place, new in zip(each.rows.tolist(), expected, strict=True):
            if each.kind in _UNDONE or (
                each.kind == "alias" and _leads(reference, name, place, new)
            ):
                yield Repair(place, new, 1, each.kind, each.columns[1:])


def _leads(reference: Reference, name: str, place: int, new: str) -> bool:
    counts = reference.table.counts(name)
    return counts.get(new, 0) >= COMMONER * counts.get(reference.table.text(name)[place], 0)


def fillers(reference: Reference, name: str) -> list[int]:
    """The places of the fillers that can only mean "not known". A zero can always be true."""
    table, is_filler = reference.table, np.zeros(len(reference.table), bool)
    for each in reference.evidence:
        is_filler[each.rows] |= each.kind == "filler" and each.columns[0] == name
    if name in table.dates:
        is_filler &= table.values(name) < _OPEN_END
    elif name in table.quantities:
        sizes = np.abs(table.values(name))
        is_filler &= (sizes > _SHORT) | ((sizes > 0) & (reference.probabilities[name] > LIKELY))
    return np.flatnonzero(is_filler).tolist()
