"""Small plots of where a cell lies. A background is drawn once, and shared by all its rows."""

from typing import Any

import numpy as np

from outvote.report.geometry import Axis, bars, dots
from outvote.table.column import Feature
from outvote.table.kinds.category import Category
from outvote.table.kinds.time import Cycle
from outvote.table.kinds.written import Written
from outvote.table.table import Table
from outvote.transforms.shaping import Shaping, sorted_columns
from outvote.wording.reason import Reason

_WIDTH, _HEIGHT, _BINS = 120, 40, 28
_MOST_BACKGROUNDS, _DOTS, _LEVELS = 60, 250, 12


class Sparks:
    def __init__(self, sample: Table, oddest: Table) -> None:
        self._sample, self._oddest, self._size = sample, oddest, len(sample)
        self.backgrounds: dict[tuple[Feature, ...], dict[str, Any]] = {}

    def of(self, row: int, reason: Reason) -> dict[str, Any] | None:
        """The background's number, and the place of this row's mark on it."""
        key = tuple(each for each in reason.features[:2] if not isinstance(each, Written))
        if any(isinstance(each, Category) for each in key):
            key = key[:1]
        if key not in self.backgrounds:
            if not key or len(self.backgrounds) == _MOST_BACKGROUNDS:
                return None
            self.backgrounds[key] = self._draw(*key) | {"number": len(self.backgrounds)}
        background = self.backgrounds[key]
        x, y = background["xs"][row], background["ys"][row]
        return None if np.isnan(x + y) else {"background": background["number"], "x": x, "y": y}

    def _draw(self, blamed: Feature, given: Feature | None = None) -> dict[str, Any]:
        if isinstance(blamed, Category):
            return self._levels(blamed)
        return self._scatter(blamed, given) if given else self._histogram(blamed)

    def _places(self, feature: Feature, start: float, end: float) -> np.ndarray:
        """Of the sample's values and then the oddest rows', made symmetric."""
        values = np.r_[self._sample.values(feature), self._oddest.values(feature)][:, None]
        values = Shaping.fit(sorted_columns(values[: self._size]), [None]).apply(values)[:, 0]
        if np.isnan(values).all():
            return values
        values = values - np.nanmedian(values)
        usual = np.abs(self._usual(values))
        unit = 2 * float(np.quantile(usual, 0.9)) if len(usual) else 0
        return np.array(Axis(values, start, end, "asinh", unit or 1)(values))

    def _usual(self, values: np.ndarray) -> np.ndarray:
        """The sample's finite ones."""
        return (own := values[: self._size])[np.isfinite(own)]

    def _histogram(self, feature: Feature) -> dict[str, Any]:
        xs = self._places(feature, 6, _WIDTH - 6)
        counts, edges = np.histogram(self._usual(xs), _BINS, (4, _WIDTH - 4))
        return self._bar_chart(edges[:-1], edges[1] - edges[0] - 0.6, counts, xs[self._size :])

    def _levels(self, category: Category) -> dict[str, Any]:
        counts, codes = category.counts[:-1], self._oddest.values(category)
        if not isinstance(category, Cycle):
            counts, codes = np.r_[counts[:_LEVELS], 0], np.minimum(codes, _LEVELS)
        step = (_WIDTH - 8) / len(counts)
        xs = 4 + step * (np.minimum(codes, len(counts) - 1) + 0.4)
        return self._bar_chart(4 + step * np.arange(len(counts)), 0.8 * step, counts, xs.round(1))

    def _bar_chart(
        self, lefts: np.ndarray, width: float, counts: np.ndarray, xs: np.ndarray
    ) -> dict[str, Any]:
        base = _HEIGHT - 8
        tops = base - (base - 2) * np.sqrt(counts / max(counts.max(), 1))
        return {
            "kind": "bars",
            "path": bars(lefts, width, tops, base),
            "xs": xs,
            "ys": np.full(len(xs), base + 3),
        }

    def _scatter(self, blamed: Feature, given: Feature) -> dict[str, Any]:
        xs, ys = self._places(given, 6, _WIDTH - 6), self._places(blamed, _HEIGHT - 4, 4)
        some = np.flatnonzero(np.isfinite(xs + ys)[: self._size])[:: 1 + self._size // _DOTS]
        return {
            "kind": "dots",
            "path": dots(xs[some], ys[some]),
            "xs": xs[self._size :],
            "ys": ys[self._size :],
        }
