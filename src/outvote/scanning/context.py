"""What the context of a row answers: a value far from the usual ones may be ordinary there."""

from collections.abc import Sequence

import numpy as np

from outvote.checks.across import WATCHED
from outvote.checks.evidence import WHOLE_ROW, Evidence, Scope
from outvote.checks.series.check import LAYOUT, READING, STRETCH
from outvote.checks.series.memory import LEVEL

_OF_LEVEL = ("extreme", "level", WHOLE_ROW)  # a value that is merely far from the usual ones
_YIELDED = 0.9  # of the score that a row has by itself, in a table of nothing but series
_SURE = 0.9  # an entity's level does not answer for a cell that is so likely wrong


class Context:
    """From the evidence of that scope, of which there may be none."""

    def __init__(self, evidence: Sequence[Evidence], total: int) -> None:
        self._evidence, self._total = [each for each in evidence if each.columns], total
        self.facts = next((each.measurements for each in evidence if each.kind == LAYOUT), {})
        self.readings = {each.columns[0] for each in evidence if each.kind == READING}
        self.watched = next((each.measurements for each in evidence if each.kind == WATCHED), {})
        self._stretches = next((each for each in evidence if each.kind == STRETCH), None)

    def ranking(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        """Below the cut-off, a row in an odd stretch ranks above one that is odd by itself.

        That holds as far as the table is made of series.
        """
        if self._stretches is None:
            return scores
        rows, strength = self._stretches.rows, self._stretches.per_row["strength"].astype(float)
        own, found = scores[rows], scores.copy()
        share, cutoff = self._stretches.measurements["share"], min(threshold, 1)
        ranked = np.maximum(
            own * (1 - _YIELDED * share), share * cutoff * strength / (1 + strength)
        )
        found[rows] = np.where(own > cutoff, own, ranked)
        return found

    def oddness(self) -> np.ndarray:
        """Of each row's oddest reading, as a multiple of its limit."""
        found = np.zeros(self._total, np.float32)
        for each in self._evidence:
            found[each.rows] = np.maximum(found[each.rows], each.per_row["strength"])
        return found

    def answerable(self, evidence: Evidence) -> np.ndarray:
        """For which of its rows the context knows all that this evidence rests on, and more."""
        is_known = (
            bool(self.readings) and "marks" not in evidence.measurements and self._knows(evidence)
        )
        found = np.full(len(evidence.rows), is_known)
        if is_known and self.facts["layout"].columns.get(evidence.columns[0]) == LEVEL:
            found &= evidence.per_row.get("probability", 0) < _SURE
        return found

    def ordinary(self, evidence: Evidence) -> np.ndarray:
        """For which of its rows every cell that it is about is plainly ordinary in its context."""
        about = evidence.columns[: 1 if evidence.scope == Scope.CELL else None]
        found = np.full(len(evidence.rows), not self._blames_order(evidence))
        for each in (each for each in self._evidence if each.columns[0] in about):
            found &= ~np.isin(evidence.rows, each.rows[~each.per_row["is_ordinary"]])
        return found

    def _blames_order(self, evidence: Evidence) -> bool:
        """A time that disagrees with a reading. An event in that reading is the better account."""
        if evidence.kind != "relation" or not self.readings or self.facts["is_later"]:
            return False
        blamed, *given = evidence.columns
        return blamed == self.facts["layout"].sequence and set(given) <= self.readings

    def _knows(self, evidence: Evidence) -> bool:
        layout, (blamed, *given) = self.facts["layout"], evidence.columns
        frame = {layout.sequence, *layout.entity, *layout.calendar}
        stays_inside = set(evidence.columns) <= frame | self.readings
        if self.facts["is_later"] and blamed in frame:  # a later date, a new month, a new entity
            return stays_inside and evidence.kind in (
                *_OF_LEVEL,
                "rare",
                "relation",
                "format",
                "spelling",
            )
        if evidence.kind == WHOLE_ROW:
            return stays_inside and not self.readings.isdisjoint(evidence.columns)
        rests_on_frame = (
            evidence.kind in ("relation", "dependency", "pairing") and set(given) <= frame
        )
        is_of_level = evidence.kind in _OF_LEVEL or rests_on_frame
        return (blamed in self.readings and is_of_level) or self._blames_order(evidence)
