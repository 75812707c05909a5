"""Flagged rows, gathered into findings that say one thing once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from outvote.default.checks.cells import listed
from outvote.default.reason import WHOLE_ROW, Reason

_EXAMPLES, _LISTED_COLUMNS, _LISTED_ROWS = 2, 6, 100


class Trace(NamedTuple):
    """The series around an event, in at most a few hundred points and in the user's units."""

    times: np.ndarray  # ascending; datetime64, or numbers if the sequence is no time
    values: np.ndarray  # NaN where the line breaks, as in a gap
    low: np.ndarray  # the band that was expected
    high: np.ndarray
    is_event: np.ndarray
    label: str = ""  # what the values are


class Shift(NamedTuple):
    """A column's share of the rows in each of a few bins: in training, and in this batch."""

    labels: list[str]
    before: list[float]
    after: list[float]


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

    def __str__(self) -> str:
        return self.text

    def summary(self) -> dict[str, Any]:
        """For JSON, with the first rows counted from 1."""
        fields = {name: getattr(self, name) for name in ("id", "kind", "columns", "text", "fails")}
        return fields | {"count": len(self.rows), "rows": (self.rows[:_LISTED_ROWS] + 1).tolist()}


def gather(
    scores: np.ndarray,
    flagged: np.ndarray,
    explained: np.ndarray,
    reasons: Sequence[list[Reason]],
    noun: str,
) -> list[Finding]:
    """`explained` are the oddest of the `flagged` rows, in that order, and `reasons` are theirs."""
    groups: dict[str, dict[int, Reason]] = defaultdict(dict)
    for row, own in zip(explained.tolist(), reasons, strict=True):
        for reason in own:
            groups[identify(reason)][row] = reason
    findings = _merged(
        [_finding(name, members, scores, noun) for name, members in groups.items()], noun
    )
    if len(rest := np.setdiff1d(flagged, explained)):
        text = f"{counted(len(rest), f'less odd {noun}')} flagged, too many to be given reasons"
        findings.append(Finding("other", "other", (), rest, text, scores[rest].max()))
    return findings


def identify(reason: Reason) -> str:
    if not (reason.blames_cell or reason.topic):
        return reason.kind
    return ":".join(filter(None, [reason.kind, reason.columns[0], reason.variant]))


def _finding(name: str, members: dict[int, Reason], scores: np.ndarray, noun: str) -> Finding:
    reasons, rows = list(members.values()), counted(len(members), noun)
    ((topic, _),) = Counter(each.topic for each in reasons).most_common(1)
    alike = [each for each in reasons if each.topic == topic]
    first, examples = alike[0], [*filter(None, dict.fromkeys(each.example for each in alike))]
    if len(reasons) == 1:
        text = first.text
    elif not topic:
        where = f"are odd in {first.columns[0]}" if first.blames_cell else "are odd as a whole"
        text = f"{rows} {where}, such as one where {first.example or first.text}"
    else:
        text = f"{first.columns[0]} {topic} in {rows}"
        text += f", such as {listed(examples[:_EXAMPLES])}" if examples else ""
        amounts = [each.amount for each in reasons]
        if all(amounts) and first.kind not in ("filler", WHOLE_ROW):
            text += f"; {first.features[0].spell(sum(amounts), exact=True)} in all"  # type: ignore[arg-type]
    return Finding(
        name, first.kind, first.columns, np.sort([*members]), text, scores[[*members]].max()
    )


def _merged(findings: list[Finding], noun: str) -> list[Finding]:
    """Columns that are blank in just the same rows have one cause."""
    groups = defaultdict(list)
    for each in findings:
        is_blank = each.id == f"blank:{each.columns[0]}"
        groups[each.rows.tobytes() if is_blank else each.id].append(each)
    merged = []
    for first, *others in groups.values():
        columns = tuple(each.columns[0] for each in (first, *others))
        text = (
            f"{listed([*columns], _LISTED_COLUMNS)} are blank in {counted(len(first.rows), noun)}"
        )
        merged.append(replace(first, columns=columns, text=text) if others else first)
    return merged


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
