"""Rows whose cells lie one column too far left or right, as after a lost or a stray separator."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from outvote.checks.columns.fault import Fault, Found
from outvote.checks.columns.parsed import MOST_PAIRED, Parsed
from outvote.stats.robust import fences
from outvote.table.column import Reader
from outvote.table.kinds.number import some_cells
from outvote.table.spelling import Spelling
from outvote.table.text import shapes

_LEAST_CELLS = 3  # that fit the next column better than their own, with none the other way round
_BETTER = 10  # times as common there
_FEW_LEVELS = 0.1  # of the rows: a column with more is known by its texts' shapes


def find(sample: Parsed) -> Iterator[Fault]:
    """A shift past numbers or dates leaves a word among them, so only those rows are tried."""
    names = [*sample.roles][:MOST_PAIRED]
    if not len(rows := _with_words(sample, names)):
        return
    shares = {name: _share_like(sample, name) for name in names}
    for step in (1, -1):
        moved = partial(_moved, names, shares, step)
        is_moved = moved(sample, rows)
        is_moved = is_moved[is_moved.sum(axis=1) >= _LEAST_CELLS]
        if len(places := np.flatnonzero(is_moved.any(axis=0))):
            ends = min(places[0], places[0] + step), max(places[-1], places[-1] + step)
            side, columns = "left" if step > 0 else "right", names[ends[0] : ends[1] + 1]
            locate = partial(_shifted, names, moved)
            yield Fault("displaced", (*columns,), locate, variant=side, facts={"subject": ""})


def _with_words(table: Parsed, names: list[str]) -> np.ndarray:
    numbers = [n for n in names if (n in table.quantities or n in table.dates) and table.is_text(n)]
    return np.flatnonzero(np.any([np.isinf(table.as_read(name)) for name in numbers], axis=0))


def _share_like(sample: Parsed, name: str) -> Callable[[pl.Series], np.ndarray]:
    """A function from texts to the share of the column's cells that are like each."""
    if name in sample.quantities or name in sample.dates:
        low, high = fences(*sample.quartiles(name), 3)

        def of_number(texts: pl.Series) -> np.ndarray:
            reader = Reader({name: texts}, sample.table.spelling or Spelling())
            values = sample.number(name).read(reader)
            return np.select([(low <= values) & (values <= high), np.isfinite(values)], [1, 0.1], 0)

        return of_number
    cells = sample.text(name).drop_nulls()
    if cells.n_unique() <= _FEW_LEVELS * len(cells):
        counts = sample.counts(name)
        return lambda texts: np.array([counts.get(each, 0) / len(cells) for each in texts]) * 5
    forms = dict(
        shapes(some_cells(cells))["runs"].rename("shape").value_counts(normalize=True).rows()
    )
    return lambda texts: np.array([forms.get(each, 0) for each in shapes(texts)["runs"]])


def _moved(
    names: list[str], shares: dict[str, Callable], step: int, table: Parsed, rows: np.ndarray
) -> np.ndarray:
    """Laid out (row, column): the cells that belong `step` columns further right.

    A row has none if a cell between the first and the last of them is better where it is.
    """
    moves, stays = np.zeros((2, len(rows), len(names)), bool)
    for place, name in enumerate(names):
        if 0 <= place + step < len(names):
            texts = table.text(name)[rows]
            here, there = (shares[each](texts) for each in (name, names[place + step]))
            is_filled = texts.is_not_null().to_numpy()
            moves[:, place] = is_filled & (there > _BETTER * np.maximum(here, 0.005))
            stays[:, place] = is_filled & (here > _BETTER * np.maximum(there, 0.05))
    between = (moves.cumsum(axis=1) > 0) & (moves[:, ::-1].cumsum(axis=1) > 0)[:, ::-1]
    return moves & ~(stays & between).any(axis=1, keepdims=True)


def _shifted(names: list[str], moved: Callable, table: Parsed) -> Found:
    rows = _with_words(table, names)
    return Found(rows[moved(table, rows).sum(axis=1) >= _LEAST_CELLS] if len(rows) else rows)
