"""The rows of a file and of the saved past, as one panel."""

import numpy as np
import polars as pl

from outvote.checks.series.events import Readings
from outvote.checks.series.memory import STATE, Layout, Past
from outvote.checks.series.panel import Panel, scrambled
from outvote.checks.series.spool import NO_ENTITY, ROW_NUMBER, Spool, keys_of
from outvote.checks.series.structure import order_of, quantities
from outvote.table.schema import Schema

_KEPT_VALUES = 1_000_000  # in a model
_MOST_KEPT, _LEAST_KEPT = 20_000, 4  # rows of one entity
_MIXED_ZONES = 0.01  # a clock that changes between this share of the rows is no one's clock


class History:
    """A row of the past has a negative number, which indexes what follows the file's values."""

    def __init__(self, spool: Spool, schema: Schema, layout: Layout, past: Past | None) -> None:
        self._spool, self._layout, self._past = spool, layout, past
        self.numbers = {name: quantities(schema)[name] for name in layout.columns}
        self.width = max(sum(how != STATE for how in layout.columns.values()), 1)
        self.sequence = order_of(schema, layout.sequence) if layout.sequence else None
        self.is_in_row_order = self.sequence is ROW_NUMBER
        keys, times = spool.keys(layout.entity), np.zeros(spool.total)
        offsets = np.zeros(spool.total, np.int32)
        if self.sequence:
            offsets = spool.offsets(self.sequence)
            if past and self.is_in_row_order:  # this file's first row follows the past's last
                offsets -= int(past.times.max(initial=0))
            times = spool.times(self.sequence) - offsets
        is_usable = (keys != NO_ENTITY) & ~np.isnan(times)
        if past:
            known = keys_of(pl.Series(past.labels, dtype=pl.String))[past.entities]
            keys = np.r_[keys, known if layout.entity else np.ones_like(known)]
            times, offsets = np.r_[times, past.times], np.r_[offsets, past.offsets]
            is_usable = np.r_[is_usable, ~self._is_repeated(keys, times)]
        self.is_known = np.isin(keys, keys[spool.total :])  # by row: whether its entity has a past
        rows = np.flatnonzero(is_usable)
        rows = rows[np.argsort(times[rows], kind="stable")]
        rows = rows[np.argsort(keys[rows], kind="stable")]
        codes = np.r_[0, np.diff(keys[rows]) != 0].cumsum(dtype=np.int32)[: len(rows)]
        numbers = np.where(rows < spool.total, rows, rows - len(keys))
        panel = Panel(numbers, codes, times[rows], offsets[rows])
        if (np.diff(panel.offsets) != 0).sum() > len(panel.counts) + _MIXED_ZONES * len(panel) + 4:
            panel.offsets[:] = np.median(panel.offsets)
        is_tied = len(panel) and (np.diff(panel.times) == 0).any()
        columns = (self.values(name)[numbers] for name in self.numbers)
        self.panel = panel.untied(*columns) if is_tied else panel

    def values(self, column: str) -> np.ndarray:
        """By the rows' numbers."""
        own = self._spool.values(self.numbers[column])
        return np.r_[own, self._past.values[column]] if self._past else own

    def readings(self, column: str, panel: Panel, values: np.ndarray) -> Readings:
        """Along a part of the panel, from the column's `values`."""
        number, own = self.numbers[column], values[panel.rows].astype(float)
        resolution = number.resolution(
            own[~np.isnan(own)] if np.isfinite(own).any() else np.ones(1)
        )
        return Readings(panel, own, number, self.sequence, resolution)

    def labels(self, codes: np.ndarray) -> list[str]:
        """As each entity's last row spells it."""
        rows = self.panel.rows[self.panel.starts[codes + 1] - 1]
        fresh = iter(self._spool.labels(self._layout.entity, rows[rows >= 0]))
        past = self._past
        return [
            past.labels[past.entities[row]] if past and row < 0 else next(fresh) for row in rows
        ]

    def remembered(self, values: int = _KEPT_VALUES) -> Past:
        """As many of each entity's last rows as fit, and of too many entities the latest."""
        panel, room = self.panel, min(values, _KEPT_VALUES) // max(len(self.numbers), 2)
        latest = np.argsort(-panel.times[panel.starts[1:] - 1], kind="stable")
        codes = np.sort(latest[np.minimum(panel.counts[latest], _LEAST_KEPT).cumsum() <= room])
        counts, depth = panel.counts[codes], _MOST_KEPT
        while depth > _LEAST_KEPT and np.minimum(counts, depth).sum() > room:
            depth = max(depth * 9 // 10, _LEAST_KEPT)
        counts = np.minimum(counts, depth)
        entities = np.repeat(np.arange(len(codes), dtype=np.int32), counts)
        skipped = panel.starts[codes + 1] - counts.cumsum()
        kept = panel[np.arange(counts.sum()) + skipped[entities]]
        columns = {name: self.values(name)[kept.rows] for name in self.numbers}
        labels = self.labels(codes)
        return Past(self._layout, labels, entities, kept.times, kept.offsets, columns)

    def _is_repeated(self, keys: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The rows of the past that this file brings again, and so replaces."""
        what = [times] if self.sequence else [self.values(name) for name in self.numbers]
        marks = keys ^ scrambled(what, len(keys))
        return np.isin(marks[self._spool.total :], marks[: self._spool.total])
