"""From marks to scores. The classifier orders the rows, and likeness decides which are flagged."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from outvote.checks.evidence import WHOLE_ROW, Evidence, Scope
from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.feedback.classifier import Classifier
from outvote.feedback.frame import Frame
from outvote.feedback.likeness import Likeness
from outvote.feedback.traits import Traits

_ANCHORS, _ANCHOR_TRUST = 32, 0.03  # unmarked rows, each taken for a fraction of a fine mark
_MOST_LEARNT = 500  # marks, since the classifier's cost is cubic. All marks decide flags.


class Effect(IntEnum):
    """What the marks do to a row's flag."""

    NONE, RAISED, EXCUSED, WORSE, OUTDONE = range(5)


@dataclass(frozen=True, eq=False)
class Feedback(Record):
    marks: Traits
    real: np.ndarray
    frame: Frame
    classifier: Classifier
    likeness: Likeness
    usual: float  # a typical row's log-odds
    bar: float  # the log-odds that a row needs, to be flagged for its likeness alone
    scale: float = 6.0  # the log-odds that take a flagged row most of a unit past the cut-off
    quorum: int = 5  # fine marks that raise the cut-off to the least odd of them

    def __post_init__(self) -> None:
        check_array("real", self.real, np.bool_, len(self.marks))

    @classmethod
    def fit(cls, marks: Traits, real: np.ndarray, crowd: Traits, threshold: float) -> Self:
        crowd = crowd.faultless(marks.faults.shape[1])
        frame = Frame.fit(crowd, threshold)
        ordinary = crowd[crowd.scores <= threshold]
        learnt = np.linspace(0, len(marks) - 1, min(len(marks), _MOST_LEARNT)).round().astype(int)
        anchors = ordinary[:_ANCHORS]
        classifier = Classifier.fit(
            frame.apply(Traits.joined([marks[learnt], anchors])),
            np.r_[real[learnt], np.zeros(len(anchors), bool)],
            np.r_[np.ones(len(learnt)), np.full(len(anchors), _ANCHOR_TRUST)],
            frame.standard(crowd)[0],
        )
        odds = np.sort(classifier.log_odds(frame.apply(ordinary if len(ordinary) else crowd)))
        # Each real mark may flag one row of the crowd, so a mistaken one flags few of the input's.
        bar = max(float(odds[-np.clip(real.sum(), 1, len(odds))]), 0.0)
        return cls(marks, real, frame, classifier, Likeness(), float(np.median(odds)), bar)

    def followed_by(self, marks: Traits, real: np.ndarray) -> tuple[Traits, np.ndarray]:
        """Its own marks and these later ones, which overrule any on the same rows."""
        kept = ~self.likeness.compare(self.frame, self.marks, marks).same.any(axis=1)
        return Traits.joined([self.marks[kept], marks]), np.r_[self.real[kept], real]

    def score(self, rows: Traits) -> np.ndarray:
        """On the model's scale: a typical row and the cut-off stay where they were."""
        odds, effects = self._judge(rows)
        was_flagged = rows.scores > self.frame.threshold
        is_lowered = np.isin(effects, [Effect.EXCUSED, Effect.OUTDONE])
        is_flagged = (was_flagged | (effects == Effect.RAISED)) & ~is_lowered
        above, below = _gently(odds / self.scale), _gently((self.usual - odds) / self.scale)
        return self.frame.threshold + self.frame.unit * np.where(is_flagged, above, -below)

    def matches(self, rows: Traits) -> np.ndarray:
        """Which rows the model cannot tell from which marks, laid out (row, mark)."""
        return self.likeness.compare(self.frame, rows, self.marks).same

    def amend(self, rows: Traits, evidence: list[Evidence]) -> list[Evidence]:
        """The model's evidence of these rows, with the effect of the marks where they have one."""
        effects = self._judge(rows)[1]
        return [
            _amended(each.only(effects[each.rows] == effect), Effect(effect))
            for each in evidence
            for effect in np.unique(effects[each.rows])
        ]

    def _judge(self, rows: Traits) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log-odds of being real, and its `Effect`."""
        odds = self.classifier.log_odds(self.frame.apply(rows))
        was_flagged = rows.scores > self.frame.threshold
        is_marked = self._has_score_of_a_real_mark(rows)
        some = np.flatnonzero(was_flagged | is_marked | (odds > self.bar))
        same, alike, worse, milder = self.likeness.compare(self.frame, rows[some], self.marks)
        beyond = self.likeness.exceeds(self.frame, rows[some], self.marks, ~self.real)[:, None]

        def to(matches: np.ndarray, marks: np.ndarray) -> np.ndarray:
            found = np.zeros(len(rows), bool)
            found[some] = (matches & marks).any(axis=1)
            return found

        real, fine = self.real, ~self.real
        rules = [  # the first that holds
            (to(same, fine), np.where(was_flagged, Effect.EXCUSED, Effect.NONE)),
            (to(same, real), np.where(was_flagged, Effect.NONE, Effect.RAISED)),
            (~was_flagged & (odds > self.bar) & to(alike & ~milder, real), Effect.RAISED),
            (was_flagged & (odds < 0) & to(alike & ~worse, fine), Effect.EXCUSED),
            (was_flagged & to(alike & beyond, fine), Effect.WORSE),
            (was_flagged & (odds < self.bar) & self._is_outdone(rows), Effect.OUTDONE),
        ]
        return odds, np.select(*zip(*rules, strict=True), Effect.NONE)  # type: ignore[call-overload]

    def _is_outdone(self, rows: Traits) -> np.ndarray:
        """Whether several odder rows were fine, and fine rows failed every check that it fails."""
        if (~self.real).sum() < self.quorum:
            return np.zeros(len(rows), bool)
        fine = self.marks[~self.real]
        is_new = (rows.faults > 1) & (fine.faults.max(axis=0) <= 1)
        return (rows.scores <= np.sort(fine.scores)[-self.quorum]) & ~is_new.any(axis=1)

    def _has_score_of_a_real_mark(self, rows: Traits) -> np.ndarray:
        """A cheap test, which spares most rows their comparison with the marks."""
        own = np.sort(self.marks.scores[self.real])
        margin = self.likeness.rounding * self.frame.unit
        return own.searchsorted(rows.scores - margin) < own.searchsorted(rows.scores + margin)


def _gently(x: np.ndarray) -> np.ndarray:
    """Positive and rising: 1 at 0, and slow to reach either 0 or infinity."""
    return np.exp(np.arcsinh(x))


def _amended(evidence: Evidence, effect: Effect) -> Evidence:
    if effect == Effect.NONE:
        return evidence
    measurements = {**evidence.measurements, "marks": effect.name.lower()}
    if effect != Effect.RAISED:
        return replace(evidence, measurements=measurements)
    kind = WHOLE_ROW if evidence.scope == Scope.CELL else evidence.kind
    measurements |= {"unmarked": (evidence.scope, evidence.kind), "variant": evidence.variant}
    measurements["subject"] = evidence.columns[0]
    return replace(
        evidence, scope=Scope.ROW, kind=kind, variant="marked", measurements=measurements
    )
