"""What is kept of an input once it has been scored."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from outvote.checks.evidence import NO_ROWS
from outvote.core.seeds import generator, sample_rows
from outvote.default.model import Rows
from outvote.io.sampling import compact
from outvote.scanning.intake import Intake
from outvote.scanning.labels import Accuracy, Label, measure

MOST_EXPLAINED = 100_000  # flagged rows beyond so many get no reason
LEAST_EXPLAINED = 200  # whether flagged or not
_TYPICAL = 2000  # rows that stand for the rest in a report
_MOST_HELD_CELLS = 5_000_000


class Held(NamedTuple):
    """Some of the input's rows."""

    positions: np.ndarray
    cells: pl.DataFrame  # as the input has them
    rows: Any  # as the detector reads them


@dataclass(frozen=True)
class Scored:
    scores: np.ndarray  # of every row; NaN for one that could not be read
    at_hand: np.ndarray  # the rows whose cells are still known, ascending
    hold: Callable[[np.ndarray], Held]  # takes places within those
    measure: Callable[[np.ndarray], Accuracy | None]  # of any scores, against the label
    notes: list[str]
    # For a table in parts: reads these rows again, and gives them as `at_hand` and `hold`.
    fetch: Callable[[np.ndarray], tuple[np.ndarray, Callable[[np.ndarray], Held]]] | None = None

    @classmethod
    def of_whole(cls, intake: Intake, rows: Rows, own: np.ndarray) -> Self:
        cells, readable = intake.sample.cells, intake.readable()
        scores = np.full(len(cells), np.nan)
        scores[readable] = own

        def hold(places: np.ndarray) -> Held:
            return Held(readable[places], cells[readable[places]].frame(), rows[places])

        label, missed = intake.label, len(cells) - len(readable)
        accuracy = partial(_accuracy, label, [cells.frame()[label.column]] if label else [])
        notes = [f"could not read {missed:,} of the {intake.source.noun}s"] if missed else []
        return cls(scores, readable, hold, accuracy, notes)

    def oddest(self, threshold: float, width: int) -> Held:
        """The flagged rows, and some more if those are few; the oddest first."""
        return self.highest(max(int((self.scores > threshold).sum()), LEAST_EXPLAINED), width)

    def highest(self, count: int, width: int, others: np.ndarray = NO_ROWS) -> Held:
        """So many rows with the highest scores, then the `others`, as far as there is room."""
        most = _affordable(width)
        rows = _highest(self.scores, min(count, most)) if count and len(self.scores) else NO_ROWS
        return self.holding(np.r_[rows, np.setdiff1d(others, rows)[:most]])

    def holding(self, rows: np.ndarray) -> Held:
        at_hand, hold = self.at_hand, self.hold
        if self.fetch and not np.isin(rows, at_hand).all():  # a check across rows has raised others
            at_hand, hold = self.fetch(np.sort(rows))
        return hold(np.asarray(at_hand.searchsorted(rows)))

    def typical(self, width: int) -> Held:
        """Rows drawn evenly from the whole input."""
        drawn = _draw_typical(len(self.scores), width)
        return self.hold(np.flatnonzero(np.isin(self.at_hand, drawn)))


class Collector:
    """For a table in parts: all scores and labels, but the cells of only some rows."""

    def __init__(self, intake: Intake) -> None:
        total, width = intake.sample.total, len(intake.columns)
        self._scores, self._label, self._labels = np.empty(total), intake.label, list[pl.Series]()
        self._most, self._typical = _affordable(width), _draw_typical(total, width)
        self._intake = intake
        self._positions, self._cells = np.empty(0, int), list[pl.DataFrame]()

    def add(self, start: int, part: pl.DataFrame, scores: np.ndarray) -> None:
        """Parts may come in any order."""
        self._scores[start : start + len(part)] = scores
        positions = np.r_[self._positions, start : start + len(part)]
        kept = np.isin(positions, self._typical)
        own, place = self._scores[positions], max(len(positions) - self._most, 0)
        last = np.partition(own, place)[place]
        kept[own > last] = True
        tied, room = np.flatnonzero(own == last), self._most - (own > last).sum()
        kept[tied[np.argsort(positions[tied], kind="stable")[:room]]] = True
        cells = pl.concat([*self._cells, part], how="vertical_relaxed")
        self._positions, self._cells = positions[kept], [compact(cells.filter(kept))]

    def add_scores(self, start: int, scores: np.ndarray) -> None:
        """For a part whose cells stay with a worker. `finish` then fetches the few to keep."""
        self._scores[start : start + len(scores)] = scores

    def note_labels(self, part: pl.DataFrame) -> None:
        """Parts must come in the order of their rows."""
        if self._label:
            self._labels.append(part[self._label.column].cast(pl.String).cast(pl.Categorical))

    def finish(self, read: Callable[[pl.DataFrame], Rows], notes: list[str]) -> Scored:
        if not self._cells:
            self._positions = np.union1d(_highest(self._scores, self._most), self._typical)
            self._cells = [self._intake.cells_at(self._positions)]
        order = np.argsort(self._positions)

        def holding(positions: np.ndarray, cells: pl.DataFrame) -> tuple[np.ndarray, Any]:
            return positions, lambda at: Held(positions[at], cells[at], read(cells[at]))

        def fetch(rows: np.ndarray) -> tuple[np.ndarray, Any]:
            return holding(rows, self._intake.cells_at(rows))

        at_hand = holding(self._positions[order], self._cells[0][order])
        accuracy = partial(_accuracy, self._label, self._labels)
        return Scored(self._scores, *at_hand, accuracy, notes, fetch)


def _accuracy(label: Label | None, cells: list[pl.Series], scores: np.ndarray) -> Accuracy | None:
    return None if label is None else measure(label, pl.concat(cells), scores)


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The highest first, and of equal ones the earliest."""
    place = min(count, int((~np.isnan(scores)).sum())) - 1
    rows = np.flatnonzero(scores >= -np.partition(-scores, place)[place])
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def _affordable(width: int) -> int:
    return int(np.clip(_MOST_HELD_CELLS // width, LEAST_EXPLAINED, MOST_EXPLAINED))


def _draw_typical(total: int, width: int) -> np.ndarray:
    count = int(np.clip(_MOST_HELD_CELLS // 5 // width, LEAST_EXPLAINED, _TYPICAL))
    return sample_rows(generator(0), total, count)
