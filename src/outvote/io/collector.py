"""What is kept of a table that passes by in parts."""

import numpy as np
import polars as pl

from outvote.core.seeds import generator, sample_rows
from outvote.io.findings import MAX_EXPLAINED, SAMPLED, SHOWN, Rows
from outvote.io.labels import Label
from outvote.io.source import compact

_MOST_HELD_CELLS = 5_000_000


class Collector:
    """Gathers all scores and labels, but the cells of only the oddest rows and of a sample."""

    def __init__(self, total: int, label: Label | None, width: int) -> None:
        self.scores = np.empty(total)
        self.labels: list[pl.Series] = []
        self._label = label
        affordable = _MOST_HELD_CELLS // width
        self._most = min(MAX_EXPLAINED, max(SHOWN, affordable))
        self._sampled = sample_rows(generator(0), total, min(SAMPLED, max(SHOWN, affordable // 5)))
        self._positions = np.empty(0, int)
        self._cells: pl.DataFrame | None = None

    def add(self, start: int, part: pl.DataFrame, scores: np.ndarray) -> None:
        """Parts may come in any order."""
        self.scores[start : start + len(part)] = scores
        positions = np.r_[self._positions, start : start + len(part)]
        kept = np.isin(positions, self._sampled)
        kept[self._oddest_first(positions)[: self._most]] = True
        if self._cells is not None:
            part = pl.concat([self._cells, part], how="vertical_relaxed")
        self._positions, self._cells = positions[kept], compact(part.filter(kept))

    def note_labels(self, part: pl.DataFrame) -> None:
        """Parts must come in the order of their rows."""
        if self._label:
            self.labels.append(part[self._label.column].cast(pl.String).cast(pl.Categorical))

    def oddest(self, threshold: float) -> Rows:
        count = np.clip((self.scores > threshold).sum(), SHOWN, self._most)
        return self._rows(self._oddest_first(self._positions)[:count])

    def sample(self) -> Rows:
        held = np.flatnonzero(np.isin(self._positions, self._sampled))
        return self._rows(held[np.argsort(self._positions[held])])

    def _oddest_first(self, positions: np.ndarray) -> np.ndarray:
        return np.lexsort((positions, -self.scores[positions]))

    def _rows(self, held: np.ndarray) -> Rows:
        assert self._cells is not None
        cells = self._cells[held]
        return Rows(self._positions[held], cells, cells)
