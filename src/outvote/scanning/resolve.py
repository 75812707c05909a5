"""The one place where evidence becomes scores, flags and causes.

It lets the context answer what it can, gathers what has one cause, applies the rules and the
marks, and sets the threshold last. So neither a requested share, a failed batch nor a mark switches
any check off.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from outvote.checks.batches.gate import flood
from outvote.checks.evidence import NO_ROWS, Evidence, Scope
from outvote.checks.series.events import UNLIKE
from outvote.default.detector import Detector
from outvote.scanning import causes as grouping
from outvote.scanning.accepting import ACCEPTED, sift
from outvote.scanning.causes import CHANGES, Cause
from outvote.scanning.collector import Held, Scored
from outvote.scanning.context import Context
from outvote.scanning.overlaps import flags_rows, only_skipped, settle_faults
from outvote.scanning.rules.file import Rules
from outvote.scanning.rules.silencing import Silence
from outvote.scanning.severity import ranked
from outvote.stats.ramp import Ramp

_NEAR, _MOST_NEAR = 0.3, 2000  # of the cut-off: so many such rows compete for the top ranks
_RAMP = Ramp(slope=1.5)  # from a multiple of a series' limit to a score
_SHARED = 1.35  # the score of a repeated row, and of one that has its column's fault
_LASTING = 0.25  # added to the weight of an event for each tenfold of its rows
_CHANGE, _LOAD = 10.0, 30.0  # the weights of what fails a batch, ahead of any row's
_RELOADED = 0.1  # so many more repeats than in training fail a batch


class Resolved(NamedTuple):
    scores: np.ndarray
    causes: list[Cause]  # the most important first. Every flagged row is in one, or is unexplained.
    dropped: list[Cause]  # for having been marked fine
    unexplained: np.ndarray  # flagged rows beyond those that there is room to explain
    examined: Held  # the rows that the evidence of cells is about
    layout: Mapping[str, Any]  # of any series


class Marked(NamedTuple):
    """The rows of this input that a review marked."""

    real: np.ndarray = NO_ROWS
    fine: np.ndarray = NO_ROWS


def resolve(
    detector: Detector,
    scored: Scored,
    across: Sequence[Evidence],
    marked: Marked,
    is_training: bool,
    relearn: Callable[[], Detector],
    rules: Rules,
    breaches: Sequence[Evidence],
) -> Resolved:
    """`across` is from the checks that see all rows. `relearn` fits a model to this input.

    No mark excuses one of the `breaches` of the `rules`.

    In training with a requested share, this moves the detector's threshold to meet it.
    """
    scores, found = scored.scores.copy(), {s: [e for e in across if e.scope == s] for s in Scope}
    context, events, repeats = (
        Context(found[Scope.CONTEXT], len(scores)),
        found[Scope.SERIES],
        found[Scope.DUPLICATE],
    )
    examined = _examine(
        detector, scored, bool(context.readings), [*marked, *(e.rows for e in events + repeats)]
    )
    evidence = (
        [each.at(examined.positions) for each in detector.evidence(examined.rows)]
        if len(examined.positions)
        else []
    )
    unmarked, is_real, is_fine = _marks(detector, examined, scores, marked)

    evidence, events, is_answered = _settle(
        evidence, events, context, scores > min(detector.threshold_, 1), is_real
    )
    is_answered |= only_skipped(evidence, len(scores)) & ~is_real
    scores[is_answered] = np.minimum(scores[is_answered], 0)
    odd = scores > detector.threshold_
    of_checks = _scores_of(context, events, repeats, found[Scope.COLUMN])
    scores, unmarked = (
        np.where(of_checks > 0, np.maximum(each, of_checks), each) for each in (scores, unmarked)
    )
    scores = context.ranking(scores, detector.threshold_)
    if is_training:
        detector.extend_threshold(scores[~np.isnan(scores)])
    threshold = detector.threshold_
    is_flagged = (scored.scores > threshold) & ~is_answered

    faults, evidence, events = settle_faults(
        found[Scope.COLUMN], [each.only(is_flagged[each.rows]) for each in evidence], events
    )
    silence = Silence(rules, examined)
    changes = silence.sift(found[Scope.BATCH])
    allowed = grouping.of_changes(silence.silenced, [])
    faults, evidence, events, repeats = map(silence.sift, (faults, evidence, events, repeats))
    if not is_training and detector.profile_:
        odd[np.concatenate([NO_ROWS, *(each.rows for each in silence.silenced)])] = False
        lately = context.watched.get("odd_share", 0)
        changes += flood(detector.usual_scores_ > threshold, odd, detector.profile_, lately)
    causes = grouping.absorbed(
        [*allowed, *grouping.of_changes(grouping.unrelated(changes, allowed), _ties(detector))],
        [
            *grouping.of_rows([*faults, *evidence], scores),
            *grouping.of_events(events, context.facts.get("entities", 0)),
            *_of_repeats(repeats, None if is_training else detector.memory_, len(scores)),
        ],
    )
    allowed, causes = causes[: len(allowed)], causes[len(allowed) :]
    causes = _in_order(
        [_weighed(each, unmarked, threshold) for each in causes], unmarked, threshold, is_real
    )
    causes = grouping.merged(causes, detector.memory_.get(ACCEPTED, {}))
    causes, dropped = sift(causes, detector.memory_, is_real, is_fine)
    fresh = _despite_change([*dropped, *allowed], examined, relearn, ~is_fine & ~is_real)
    causes += [
        replace(each, weight=float(scores[each.rows].max()))
        for each in grouping.of_rows(silence.sift(fresh), scores)
    ]
    for each in breaches:
        scores[each.rows] = np.maximum(scores[each.rows], threshold + (_SHARED - 1))
        cause = replace(Cause.of([each]), fails=each.measurements["fails"])
        causes.append(_weighed(cause, scores, threshold))
    gone = [*dropped, *allowed, *(Cause.of([each]) for each in silence.silenced)]
    scores, unexplained = _released(scores, causes, gone, examined, is_fine, threshold)
    # Marks decide the order, but not the weights, which are compared from one review to the next.
    causes = _in_order(causes, scores, threshold, is_real)
    if context.watched.get("is_accepted"):
        causes = [replace(each, fails=False) for each in causes]
    return Resolved(scores, causes, dropped, unexplained, examined, context.facts)


def _examine(
    detector: Detector, scored: Scored, has_context: bool, others: list[np.ndarray]
) -> Held:
    """The rows that the model flags or might; with marks, also the `others` they may apply to."""
    scores, threshold = scored.scores, detector.threshold_
    count = int((scores > threshold).sum())
    if has_context:
        count = min(int((scores > _NEAR * min(threshold, 1)).sum()), count + _MOST_NEAR)
    more = np.concatenate(others) if detector.feedback_ else NO_ROWS
    return scored.highest(max(count, 1), detector.n_features_in_, more)


def _marks(
    detector: Detector, examined: Held, scores: np.ndarray, marked: Marked
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scores without any marks, so that weights compare between reviews; and the marks."""
    (is_real, is_fine), unmarked = np.zeros((2, len(scores)), bool), scores.copy()
    if (feedback := detector.feedback_) and len(rows := examined.positions):
        traits = detector.traits(examined.rows)
        matches, unmarked[rows] = feedback.matches(traits), traits.scores
        # A real mark whose own row is here holds for it alone, and not for rows that look alike.
        is_elsewhere = ~matches[np.isin(rows, marked.real)].any(axis=0)
        is_real[rows] = (matches & feedback.real & is_elsewhere).any(axis=1)
        is_fine[rows] = (matches & ~feedback.real).any(axis=1)
    is_fine[marked.fine], is_real[marked.fine] = True, False
    is_real[marked.real] = True
    return unmarked, is_real, is_fine & ~is_real


def _settle(
    evidence: list[Evidence],
    events: list[Evidence],
    context: Context,
    is_odd: np.ndarray,
    is_real: np.ndarray,
) -> tuple[list[Evidence], list[Evidence], np.ndarray]:
    """The evidence and the events that remain, and the rows that the context answers for."""
    is_examined, is_held, is_unusual, has_event = np.zeros((4, len(is_odd)), bool)
    answerable = [*map(context.answerable, evidence)]
    for each, can in zip(evidence, answerable, strict=True):
        is_examined[each.rows], is_held[each.rows[~can]] = True, True
        is_unusual[each.rows[~context.ordinary(each)]] = True
    # A lone row that is flagged for more than its level has its reason already.
    events = (
        [e for e in events if len(e.rows) != 1 or not (is_held & is_odd)[e.rows[0]]]
        if is_held.any()
        else events
    )
    for event in events:
        has_event[event.rows] = True
    is_told = is_examined & ~is_held & has_event
    is_answered = is_examined & ~is_held & ~is_unusual & ~has_event & ~is_real
    kept = [each.only(~(is_told | is_answered)[each.rows]) for each in evidence]
    return kept, events, is_answered


def _scores_of(
    context: Context, events: list[Evidence], repeats: list[Evidence], faults: list[Evidence]
) -> np.ndarray:
    """What the checks across rows give each row, with the automatic cut-off at 1."""
    oddness = context.oddness()
    for event in events:
        oddness[event.rows] = np.maximum(oddness[event.rows], max(event.strength, 1.001))
    scores, raised = np.zeros(len(oddness)), np.flatnonzero(oddness)
    scores[raised] = _RAMP.apply(oddness[raised].astype(float))
    for each in [*repeats, *filter(flags_rows, faults)]:
        scores[each.rows] = np.maximum(scores[each.rows], _SHARED)
    return scores


def _ties(detector: Detector) -> list[set[str]]:
    if not (detector.cells_ and detector.schema_):
        return []
    features = detector.schema_.features
    return [{features[index].column for index in each.features} for each in detector.cells_.ties]


def _of_repeats(
    repeats: list[Evidence], memory: Mapping[str, Any] | None, total: int
) -> list[Cause]:
    """With the `memory` of training, far more repeats than then fail the batch."""
    count = sum(each.measurements["later"] for each in repeats)
    fails = memory is not None and count >= max(
        (_RELOADED + 3 * memory.get("repeated", 0)) * total, 5
    )
    return [replace(Cause.of([each]), fails=fails) for each in repeats]


def _weighed(cause: Cause, scores: np.ndarray, threshold: float) -> Cause:
    first, rows = cause.first, cause.rows
    if first.scope == Scope.BATCH:
        weight = _CHANGE + len(CHANGES) - CHANGES.index(first.kind) + 0.99 * first.strength
    elif first.scope == Scope.DUPLICATE:
        weight = _LOAD if cause.fails else _SHARED
    elif first.scope != Scope.SERIES:
        weight = scores[rows].max(initial=threshold)
    elif cause.id.endswith("#rest") and first.kind != UNLIKE:
        weight = 1.0
    else:
        weight = scores[rows].max(initial=float(_RAMP.apply(np.array(first.strength))))
        weight += _LASTING * np.log10(max(len(rows), 1))
    return replace(cause, weight=float(weight))


def _in_order(
    causes: list[Cause], scores: np.ndarray, threshold: float, is_real: np.ndarray
) -> list[Cause]:
    return ranked(causes, [_weighed(each, scores, threshold).weight for each in causes], is_real)


def _despite_change(
    dropped: list[Cause],
    examined: Held,
    relearn: Callable[[], Detector],
    is_open: np.ndarray,
) -> list[Evidence]:
    """Once a column's change is accepted, its cells are judged by the batch's own."""
    changed = {
        name
        for cause in dropped
        if cause.first.scope == Scope.BATCH and len(cause.rows)
        for name in cause.columns
    }
    if not changed:
        return []
    fresh = (each.at(examined.positions) for each in relearn().evidence(examined.rows))
    cells = [each for each in fresh if each.scope == Scope.CELL and each.columns[0] in changed]
    return [each.only((each.per_row["probability"] > 0.5) & is_open[each.rows]) for each in cells]


def _released(
    scores: np.ndarray,
    causes: list[Cause],
    dropped: list[Cause],
    examined: Held,
    is_fine: np.ndarray,
    threshold: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The scores, typical for each row that was freed; and the flagged rows without a cause."""
    is_kept, is_free = np.zeros(len(scores), bool), is_fine.copy()
    for mask, some in ((is_kept, causes), (is_free, dropped)):
        for cause in some:
            mask[cause.rows] = True
    if any(each.first.scope == Scope.BATCH for each in dropped):  # there was no room to examine all
        is_free |= ~np.isin(np.arange(len(scores)), examined.positions)
    if len(released := np.flatnonzero(is_free & ~is_kept & (scores > threshold))):
        scores[released] = min(np.nanmedian(np.fmin(scores, threshold)), threshold)
    return scores, np.flatnonzero((scores > threshold) & ~is_kept)
