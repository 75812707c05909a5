"""Frames and arrays as sources."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from outvote.core.atomic import Audience
from outvote.core.seeds import Seed
from outvote.images.pixels import is_image_array
from outvote.io.files import part_rows
from outvote.io.lazy import LazyTable
from outvote.io.pictures import ImageSource
from outvote.io.settings import ReadOptions
from outvote.io.source import Sample, Source
from outvote.io.tables import TableSource
from outvote.table.frames import is_dask_frame
from outvote.table.spelling import Spelling
from outvote.table.table import Table


class MemorySource(Source):
    def __init__(self, table: Table) -> None:
        super().__init__("the table", [])
        self._table = table

    def parts(self) -> Iterator[pl.DataFrame]:
        size = part_rows(self._table.width)
        for start in range(0, len(self._table), size):
            yield self._table[start : start + size].frame()

    def sample(self, seed: Seed, spelling: Spelling | None) -> Sample:
        table = replace(self._table, spelling=spelling)
        return Sample(table, table, len(table))


def open_memory(X: Any, options: ReadOptions) -> Source:
    if is_image_array(X):
        source: Source = ImageSource.of_array("the images", [], X)
    elif isinstance(X, pl.LazyFrame) or is_dask_frame(X):
        source = TableSource("the table", [LazyTable(X)], [])
    else:
        source = MemorySource(Table.of(X))
    source.audience = Audience()  # the caller's own data, so the umask decides
    return source
