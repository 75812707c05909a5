"""Flagged rows, gathered into findings that say one thing once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from outvote.default.reason import Reason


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
    """

    id: str
    kind: str
    columns: tuple[str, ...]
    rows: np.ndarray = field(repr=False)
    text: str

    def __str__(self) -> str:
        return self.text


def gather(
    flagged: np.ndarray, explained: np.ndarray, reasons: Sequence[list[Reason]], noun: str
) -> list[Finding]:
    """`explained` are the oddest of the `flagged` rows, in that order, and `reasons` are theirs."""
    groups = defaultdict(list)
    for row, (reason, *_) in zip(explained.tolist(), reasons, strict=True):
        groups[reason.kind, reason.columns[0]].append((row, reason))
    findings = []
    for (kind, column), members in groups.items():
        rows, first = np.sort([row for row, _ in members]), members[0][1]
        text = f"{counted(len(rows), noun)}, such as: {first.text}"
        findings.append(Finding(f"{kind}:{column}", kind, first.columns, rows, text))
    if len(rest := np.setdiff1d(flagged, explained)):
        text = f"{counted(len(rest), f'less odd {noun}')} flagged, and too many to be given reasons"
        findings.append(Finding("other", "other", (), rest, text))
    return findings


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
