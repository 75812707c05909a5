"""What earlier reviews say of this input: rows marked real or fine, and findings marked fine."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from outvote.checks.evidence import Scope
from outvote.scanning.causes import Cause
from outvote.scanning.marks import MarkedFinding

ACCEPTED = "accepted"  # in a detector's memory: by id, a finding's weight, its rows, and all rows
_HEAVIER, _SURER = 0.25, 0.8  # in weight; the second as a cell goes from likely wrong to certain
_TIMES_AS_MANY, _BY_CHANCE = 3, 5  # rows


def remember(memory: dict[str, Any], findings: Iterable[MarkedFinding], total: int) -> None:
    accepted = dict(memory.pop(ACCEPTED, {}))
    for each in findings:
        accepted[each.id] = each.weight, each.size, total
        if each.is_real:
            del accepted[each.id]
    memory |= {ACCEPTED: accepted} if accepted else {}


class Sifted(NamedTuple):
    kept: list[Cause]
    dropped: list[Cause]  # as a whole


def sift(
    causes: list[Cause], memory: Mapping[str, Any], is_real: np.ndarray, is_fine: np.ndarray
) -> Sifted:
    """The masks are over all rows. A row marked real stays, even inside a finding marked fine."""
    kept, dropped = [], []
    for cause in causes:
        marked = memory.get(ACCEPTED, {}).get(cause.id)
        if marked and not _is_worse(cause, len(is_real), *marked):
            dropped.append(cause)
            real = replace(cause.keeping(is_real), fails=False)
            if len(real.rows):
                kept.append(
                    replace(real, evidence=[each for each in real.evidence if len(each.rows)])
                )
            continue
        fine = int(is_fine[cause.rows].sum())
        if fine and fine == len(cause.rows) and not cause.fails:
            dropped.append(cause)
        else:
            kept.append(replace(cause.keeping(~is_fine), is_worse=bool(marked), marked_fine=fine))
    return Sifted(kept, dropped)


def _is_worse(cause: Cause, total: int, weight: float, size: int, total_then: int) -> bool:
    if cause.fails:  # its weight is its kind's, and its rows only follow from it
        return cause.weight > weight + 1
    most = _TIMES_AS_MANY * size * max(total / total_then, 1) + _BY_CHANCE
    margin = _SURER if cause.first.scope == Scope.CELL else _HEAVIER
    return cause.weight > weight + margin or len(cause.rows) > most
