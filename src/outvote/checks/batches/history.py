"""The batches that have been watched, as a model file keeps them."""

import io
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from outvote.checks.batches.measures import Batch, Measure
from outvote.core.record import Record
from outvote.core.seeds import generator, sample_rows
from outvote.table.text import as_text

MEMORY = "batches"  # in a detector's memory
KEPT_BATCHES = 200
_MOST_MEASURES = 5000
_KEPT_CELLS, _KEPT_ROWS = 200_000, (1000, 10_000)
_KEPT_BYTES = 16_000_000  # of text, before it is compressed
_LEAST_BATCHES = 7  # that the kept rows are from, however large each is


@dataclass(frozen=True, eq=False)
class Batches(Record):
    """Those that passed or were accepted, in the order of their times."""

    times: np.ndarray
    digests: list[str]
    names: list[list[str]]  # each `Measure`, as a list
    values: np.ndarray  # (batch, measure); NaN where a batch has no such measure
    deliveries: np.ndarray  # the times of all, failed ones too, since those did arrive
    columns: list[str]  # of the latest
    parquet: np.ndarray  # the latest rows, from which the model is fitted again
    learnt_rows: int  # that were kept when it last was
    later_rows: int  # that have been added to those since
    later_batches: int

    def __post_init__(self) -> None:
        if (len(self.times), len(self.names)) != self.values.shape or len(self) != len(
            self.digests
        ):
            raise ValueError("the history needs a time, a digest and measures for each batch")

    @classmethod
    def none(cls) -> Self:
        empty = np.empty(0)
        return cls(empty, [], [], np.empty((0, 0)), empty, [], np.empty(0, np.uint8), 0, 0, 0)

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def measures(self) -> dict[Measure, int]:
        """Each with its place."""
        return {Measure(*name): place for place, name in enumerate(self.names)}

    @cached_property
    def rows(self) -> pl.DataFrame:
        return pl.read_parquet(self.parquet.tobytes()) if len(self.parquet) else pl.DataFrame()

    def before(self, at: float) -> Self:
        """Without any later batch, for one that comes out of turn."""
        if (count := int(self.times.searchsorted(at, "right"))) == len(self):
            return self
        return replace(
            self,
            times=self.times[:count],
            digests=self.digests[:count],
            values=self.values[:count],
            deliveries=self.deliveries[self.deliveries <= at],
            parquet=self.parquet[:0],
        )

    def delivered(self, at: float) -> Self:
        return replace(self, deliveries=np.union1d(self.deliveries, at)[-KEPT_BATCHES:])

    def adding(self, batch: Batch, digest: str, measured: dict[Measure, float]) -> Self:
        places = dict(self.measures)
        for each in measured:
            places.setdefault(each, len(places))
        row, place = np.full(len(places), np.nan), int(self.times.searchsorted(batch.at, "right"))
        row[[places[each] for each in measured]] = [*measured.values()]
        wider = np.pad(
            self.values, [(0, 0), (0, len(places) - len(self.names))], constant_values=np.nan
        )
        values = np.insert(wider, place, row, axis=0)[-KEPT_BATCHES:]
        kept = _lasting(values, [*places])
        rows = self._with_rows(batch.cells)
        return replace(
            self.delivered(batch.at),
            times=np.insert(self.times, place, batch.at)[-KEPT_BATCHES:],
            digests=[*self.digests[:place], digest, *self.digests[place:]][-KEPT_BATCHES:],
            names=[list(each) for each, is_kept in zip(places, kept, strict=True) if is_kept],
            values=np.ascontiguousarray(values[:, kept]),
            columns=batch.cells.columns,
            parquet=_as_bytes(rows),
            later_rows=self.later_rows
            + min(len(batch.cells), _room(batch.cells) // _LEAST_BATCHES),
            later_batches=self.later_batches + 1,
        )

    def relearnt(self, rows: int) -> Self:
        return replace(self, learnt_rows=rows, later_rows=0, later_batches=0)

    def _with_rows(self, cells: pl.DataFrame) -> pl.DataFrame:
        """After a change of columns, the earlier rows are of another table."""
        room = _room(cells)
        some = cells[sample_rows(generator(len(self)), len(cells), room // _LEAST_BATCHES)]
        if set(self.rows.columns) != set(cells.columns):
            return pl.DataFrame([*map(_storable, some)])
        pairs = ((self.rows[each.name], _storable(each)) for each in some)
        return pl.DataFrame([_joined(*pair) for pair in pairs]).tail(room)


def _room(cells: pl.DataFrame) -> int:
    """The rows to keep."""
    by_size = _KEPT_BYTES * len(cells) // max(int(cells.estimated_size()), 1)
    return max(min(int(np.clip(_KEPT_CELLS // cells.width, *_KEPT_ROWS)), by_size), _LEAST_BATCHES)


def _lasting(values: np.ndarray, measures: list[Measure]) -> np.ndarray:
    """A mask of the measures to keep: not a label that is long gone, nor the stalest of many."""
    is_label = np.array([bool(each.level) and not each.by for each in measures], bool)
    is_there = ~np.isnan(values) & ~(is_label & (values == 0))
    ages = np.where(is_there.any(axis=0), is_there[::-1].argmax(axis=0), len(values))
    is_fresh = ages < np.where(is_label, 2 * _LEAST_BATCHES, len(values))
    return is_fresh & (ages.argsort(kind="stable").argsort() < _MOST_MEASURES)


def _storable(column: pl.Series) -> pl.Series:
    is_plain = column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean
    return column if is_plain or column.dtype == pl.String else as_text(column)


def _joined(earlier: pl.Series, later: pl.Series) -> pl.Series:
    if earlier.dtype == later.dtype:
        return pl.concat([earlier, later])
    if earlier.dtype.is_numeric() and later.dtype.is_numeric():
        return pl.concat([earlier.to_frame(), later.to_frame()], how="vertical_relaxed").to_series()
    return pl.concat([as_text(earlier), as_text(later)])


def _as_bytes(rows: pl.DataFrame) -> np.ndarray:
    rows.write_parquet(file := io.BytesIO(), statistics=False)
    return np.frombuffer(file.getvalue(), np.uint8)
