"""Whether a finding is an error or only unusual, and the order in which findings are told."""

from dataclasses import replace

import numpy as np

from outvote.checks.evidence import Evidence, Scope
from outvote.checks.series.events import BACKWARDS, INTERPOLATED, STUCK
from outvote.scanning.causes import Cause
from outvote.wording.rules import RULE

# The probability from which a finding is an error. It is lowest for the kinds that say what
# happened to a cell. Those that say only that it is rare, as true values can be, are never errors.
_LIKELY, _SURE = 0.5, 0.9
_ERROR_FROM = {
    **dict.fromkeys(("stray", "filler", "unit", "spelling"), _LIKELY),
    **dict.fromkeys(("extreme", "level", "relation"), 0.8),
    **dict.fromkeys(("rare", "pairing", "blank"), np.inf),
}
_FAULTY_EVENTS = (STUCK, BACKWARDS, INTERPOLATED)


def ranked(causes: list[Cause], weights: list[float], is_real: np.ndarray) -> list[Cause]:
    """With their severities. What fails a batch leads, then what was marked real, then errors.

    Errors go by their certainty and the logarithm of their rows, and the rest by their `weights`.
    """

    def order(pair: tuple[Cause, float]) -> tuple:
        cause, weight = pair
        is_marked = is_real[cause.rows].any() or cause.first.measurements.get("marks") == "raised"
        is_sorted = cause.is_error and not (cause.fails or is_marked)
        reach = _certainty(cause) * (1 + np.log10(max(len(cause.rows), 1)) / 4) * is_sorted
        return not cause.fails, not is_marked, -reach, -weight

    judged = [replace(each, is_error=_is_error(each, is_real)) for each in causes]
    return [cause for cause, _ in sorted(zip(judged, weights, strict=True), key=order)]


def _is_error(cause: Cause, is_real: np.ndarray) -> bool:
    if cause.fails or is_real[cause.rows].any():
        return True
    first = cause.first
    is_fault = first.scope in (Scope.COLUMN, Scope.DUPLICATE)
    least = _LIKELY if is_fault else _ERROR_FROM.get(first.kind, _SURE)
    return _certainty(cause) >= least


def _certainty(cause: Cause) -> float:
    """The median of its rows' probabilities."""
    alike = [each for each in cause.evidence if each.cause == cause.first.cause]
    return float(np.median(np.concatenate([*map(_probabilities, alike)])))


def _probabilities(evidence: Evidence) -> np.ndarray:
    if evidence.kind == STUCK and not evidence.measurements["value"]:  # it may just have stopped
        return np.zeros(1)
    if evidence.kind not in _FAULTY_EVENTS and len(evidence.per_row.get("probability", ())):
        return evidence.per_row["probability"]
    is_fault = evidence.scope == Scope.DUPLICATE or evidence.kind in (*_FAULTY_EVENTS, RULE)
    return np.full(max(len(evidence.rows), 1), _SURE * is_fault)
