"""The bins of the histogram of scores, which also decide what a page must list."""

import numpy as np

from outvote.report.geometry import Axis

_BINS = 44


class ScoreBins:
    """They start at the cut-off, so that none holds both verdicts. The flagged count from 1."""

    def __init__(self, scores: np.ndarray, threshold: float) -> None:
        x = Axis([np.nanmin(scores), np.nanmax(scores), threshold], 52, 508)
        if x.high > 5 * threshold > 0:
            x = Axis([x.low, x.high], x.start, x.end, "asinh", threshold)
        self.x, self._threshold = x, threshold
        self.cut, self.width = x(threshold), (x.end - x.start) / _BINS

    def of(self, scores: np.ndarray) -> np.ndarray:
        places = np.ceil((self.x.exact(scores) - self.cut) / self.width)
        is_flagged = scores > self._threshold
        return np.where(is_flagged, np.maximum(places, 1), np.minimum(places, 0)).astype(np.int16)
