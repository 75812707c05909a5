"""Which of the model's verdicts the context can answer, since it knows more of them."""

from collections import defaultdict

import numpy as np

from outvote.default.detector import Detector
from outvote.default.reason import WHOLE_ROW, Reason
from outvote.pipeline.across.context.memory import QUIET, Layout
from outvote.pipeline.across.context.spool import Spool

_MOST_FLAGGED, _MOST_NEAR = 100_000, 2000  # rows whose reasons are asked for
_NEAR = 0.3  # of the cut-off: these rows compete with the flagged ones for the top ranks
_OF_LEVEL = ("extreme", "level", WHOLE_ROW)  # a value that is merely far from the usual ones
_NOT_READINGS = ("filler", "unit")


class Charges:
    """What the model holds against the rows that it scores highly, column by column."""

    def __init__(
        self, detector: Detector, spool: Spool, scores: np.ndarray, layout: Layout, is_later: bool
    ) -> None:
        flagged = int((scores > detector.threshold_).sum())
        rows = np.flatnonzero(scores > _NEAR * detector.threshold_)
        if len(rows) > (most := min(flagged, _MOST_FLAGGED) + _MOST_NEAR):
            rows = rows[scores[rows] > np.partition(scores[rows], -most - 1)[-most - 1]]
        self._layout, self._is_later = layout, is_later
        self._numbers = {name for name, how in layout.columns.items() if how != QUIET}
        self._about, self._void = defaultdict(list), defaultdict(list)
        self.is_answerable = np.zeros(len(scores), bool)
        told = detector.explain(spool.take(rows), most=None) if len(rows) and self._numbers else []
        for row, reasons in zip(rows.tolist(), told, strict=False):
            self.is_answerable[row] = all(map(self._is_answerable, reasons))
            for reason in reasons:
                for name in reason.columns[: 1 if reason.blames_cell else None]:
                    self._about[name].append(row)
                if reason.kind in _NOT_READINGS and scores[row] > detector.threshold_:
                    self._void[reason.columns[0]].append(row)

    def about(self, column: str) -> np.ndarray:
        return np.array(self._about[column], int)

    def void(self, column: str) -> np.ndarray:
        """Rows whose cell is no reading at all, such as -999."""
        return np.array(self._void[column], int)

    def _is_answerable(self, reason: Reason) -> bool:
        layout, blamed = self._layout, reason.columns[0]
        frame = {layout.sequence, *layout.entity, *layout.calendar}
        stays_inside = set(reason.columns) <= frame | self._numbers
        if self._is_later and blamed in frame:  # a later date, a new month, a new entity
            return stays_inside and reason.kind in (*_OF_LEVEL, "rare", "relation")
        if reason.kind == WHOLE_ROW:
            return stays_inside and not self._numbers.isdisjoint(reason.columns)
        rests_on_frame = reason.kind == "relation" and set(reason.columns[1:]) <= frame
        return blamed in self._numbers and (reason.kind in _OF_LEVEL or rests_on_frame)
