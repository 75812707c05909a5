"""Small plots of where a cell lies. A background is drawn once, and shared by all its rows."""

from typing import Any

import numpy as np

from outvote.auto.reasons import Reason
from outvote.features.table.columns import Cells
from outvote.features.table.schema import Schema
from outvote.report.axes import Axis, bars, dots

_WIDTH, _HEIGHT, _BINS = 120, 40, 28
_MOST_BACKGROUNDS, _DOTS, _LEVELS = 60, 250, 12


class Sparks:
    def __init__(self, schema: Schema, shaped: np.ndarray, sample: Cells, oddest: Cells) -> None:
        """`shaped` holds the sample's numbers and then the oddest rows', made symmetric."""
        self._schema, self._oddest, self._size = schema, oddest, len(sample.numbers)
        self._shaped = shaped
        self.backgrounds: dict[tuple[int, ...], dict[str, Any]] = {}

    def of(self, row: int, reason: Reason) -> dict[str, Any] | None:
        """The background's number, and the place of this row's mark on it."""
        features = reason.features[:2]
        both_numbers = max(features) < self._shaped.shape[1]
        key = features if both_numbers else features[:1]
        if key not in self.backgrounds:
            if len(self.backgrounds) == _MOST_BACKGROUNDS:
                return None
            draw = self._scatter if len(key) > 1 else self._histogram
            drawn = (
                draw(*key)
                if key[0] < self._shaped.shape[1]
                else self._levels(key[0] - self._shaped.shape[1])
            )
            self.backgrounds[key] = drawn | {"number": len(self.backgrounds)}
        background = self.backgrounds[key]
        x, y = background["xs"][row], background["ys"][row]
        return None if np.isnan(x + y) else {"background": background["number"], "x": x, "y": y}

    def _places(self, feature: int, start: float, end: float) -> np.ndarray:
        values = self._shaped[:, feature]
        if np.isnan(values).all():
            return values
        values = values - np.nanmedian(values)
        unit = (
            2 * float(np.nanquantile(np.abs(values[: self._size]), 0.9))
            if np.isfinite(values[: self._size]).any()
            else 0
        )
        return np.array(Axis(values, start, end, "asinh", unit or 1)(values))

    def _histogram(self, feature: int) -> dict[str, Any]:
        xs = self._places(feature, 6, _WIDTH - 6)
        counts, edges = np.histogram(
            xs[: self._size][np.isfinite(xs[: self._size])], _BINS, (4, _WIDTH - 4)
        )
        return self._bar_chart(edges[:-1], edges[1] - edges[0] - 0.6, counts, xs[self._size :])

    def _levels(self, index: int) -> dict[str, Any]:
        category, codes = self._schema.categories[index], self._oddest.codes[:, index]
        counts = category.counts[:-1]
        if category.role == "value":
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

    def _scatter(self, blamed: int, given: int) -> dict[str, Any]:
        xs, ys = self._places(given, 6, _WIDTH - 6), self._places(blamed, _HEIGHT - 4, 4)
        some = np.flatnonzero(np.isfinite(xs + ys)[: self._size])[:: 1 + self._size // _DOTS]
        return {
            "kind": "dots",
            "path": dots(xs[some], ys[some]),
            "xs": xs[self._size :],
            "ys": ys[self._size :],
        }
