"""A table in one file or in many, read a bounded part at a time."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from outvote.core.cluster import has_cluster
from outvote.core.progress import progress
from outvote.core.seeds import Seed
from outvote.core.stores import shown
from outvote.io.files import TableFile
from outvote.io.folders import partition_values
from outvote.io.pieces import Piece, Types, common_types
from outvote.io.sampling import Counts, Reservoir, added, counts_of
from outvote.io.shared import SharedTable
from outvote.io.source import Sample, Source
from outvote.io.style import Style
from outvote.table.spelling import Spelling
from outvote.table.table import NoRowsError, Table, first_filled

_MEMORY_CELLS = 5_000_000  # a smaller table is read once and kept; a larger one is sampled
_LEAST_SAMPLE, _MOST_SAMPLE = 1000, 100_000
_BY_WORKERS = "the workers read the input themselves"
_BY_THIS_MACHINE = (
    "this machine read every row and sent it to the workers, which is slow; they can read "
    "Parquet, or several files, on storage that all of them share"
)


class TableSource(Source):
    """Files with the same columns, as one table. Folders named `key=value` add a column."""

    def __init__(
        self, name: str, files: list[TableFile], paths: list[Path], root: Path | None = None
    ) -> None:
        super().__init__(name, paths)
        self.files = files
        self._pieces = [
            Piece(
                file,
                shown(file.path) if files[1:] else name,
                partition_values(root, file.path) if root else {},
                file.stamp(),
            )
            for file in files
        ]
        self._kept: list[pl.DataFrame] | None = None

    @property
    def notes(self) -> list[str]:
        several = len(self.files) > 1
        own = [
            f"{p.name}: " * several + note for p in self._pieces for note in p.file.notes.values()
        ]
        return [*self.remarks, *own]

    @property
    def style(self) -> Style:
        first = self.files[0]
        untyped = {name for each in self._pieces for name in (*each.file.untyped, *each.keys)}
        return Style(first.separator if first.separator in ",;|" else ",", first.wants_bom, untyped)

    def parts(self) -> Iterator[pl.DataFrame]:
        if self._kept is not None:
            yield from self._kept
            return
        kept, cells = list[pl.DataFrame](), 0
        for part in chain.from_iterable(each.parts(self._types) for each in self._pieces):
            cells += part.height * part.width
            kept = [*kept, part] if cells <= _MEMORY_CELLS else []
            yield part
        if not cells:
            raise NoRowsError(f"{self.name}: it has no rows")
        self._kept = [pl.concat(kept)] if kept else None

    @cached_property
    def _types(self) -> Types:
        return common_types(self._pieces, map(Piece.header, self._pieces))

    def sample(self, seed: Seed, spelling: Spelling | None) -> Sample:
        shared = SharedTable.of(self._pieces) if has_cluster() and self._kept is None else None
        if shared and shared.total * len(shared.columns) > _MEMORY_CELLS:
            self.shared, count = shared, shared.count
            frame = shared.sample(reservoir := _reservoir(seed, shared.columns))
        else:
            reservoir, count = self._sample_here(seed), self._count_all
            frame = reservoir.rows()
        total = reservoir.total
        remark = _BY_WORKERS if self.shared else _BY_THIS_MACHINE
        if has_cluster() and len(frame) < total and remark not in self.remarks:
            self.remarks.append(remark)
        table = Table(frame, spelling, count if len(frame) < total else None, total)
        return Sample(table, table, total)

    def _sample_here(self, seed: Seed) -> Reservoir:
        with progress("Reading", None) as advance:
            first = next(parts := self.parts())
            reservoir = _reservoir(seed, first.columns)
            for part in chain([first], parts):
                reservoir.add(part, partial(_first_filled, part))
                advance(len(part))
        return reservoir

    def _count_all(self, names: list[str]) -> Counts:
        return added(counts_of(part, names) for part in self.parts()) if names else []


def _reservoir(seed: Seed, columns: list[str]) -> Reservoir:
    whole = _MEMORY_CELLS // len(columns)
    return Reservoir(seed, columns, whole, max(_LEAST_SAMPLE, min(whole // 2, _MOST_SAMPLE)))


def _first_filled(part: pl.DataFrame, name: str) -> np.ndarray:
    return first_filled(part[name])
