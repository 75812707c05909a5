"""A table in one file or in many, read a bounded part at a time."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from outvote.core.progress import progress
from outvote.core.seeds import Seed, generator
from outvote.io.cells import common_schema, conformed
from outvote.io.files import TableFile
from outvote.io.folders import partition_values
from outvote.io.source import Sample, Source, naming
from outvote.io.spooled import Spooled
from outvote.io.style import Style
from outvote.table.frames import with_plain_names
from outvote.table.names import match_names
from outvote.table.spelling import Spelling
from outvote.table.table import LEAST_FILLED, Table, count_values, first_filled

_MEMORY_CELLS = 5_000_000  # a smaller table is read once and kept; a larger one is sampled
_LEAST_SAMPLE = 1000
_MOST_COUNTED = 2_000_000  # distinct values of one column


class TableSource(Source):
    """Files with the same columns, as one table. Folders named `key=value` add a column."""

    def __init__(
        self, name: str, files: list[TableFile], paths: list[Path], root: Path | None = None
    ) -> None:
        super().__init__(name, paths)
        self.files = files
        self._keys = {file: partition_values(root, file.path) if root else {} for file in files}
        self._kept: list[pl.DataFrame] | None = None
        self._stamps = self._stamp()

    @property
    def notes(self) -> list[str]:
        several = len(self.files) > 1
        own = [f"{f.path}: " * several + note for f in self.files for note in f.notes.values()]
        return [*self.remarks, *own]

    @property
    def style(self) -> Style:
        first = self.files[0]
        untyped = {name for file in self.files for name in (*file.untyped, *self._keys[file])}
        return Style(first.separator if first.separator in ",;|" else ",", first.wants_bom, untyped)

    def parts(self) -> Iterator[pl.DataFrame]:
        if self._kept is not None:
            yield from self._kept
            return
        kept, cells = list[pl.DataFrame](), 0
        schema = self._schema if len(self.files) > 1 else {}
        for part in self._read([*schema]):
            part = conformed(part, schema) if schema else part
            cells += part.height * part.width
            kept = [*kept, part] if cells <= _MEMORY_CELLS else []
            yield part
        if not cells:
            raise ValueError(f"{self.name}: it has no rows")
        if self._stamp() != self._stamps:
            raise ValueError(f"{self.name} changed while it was being read")
        self._kept = [pl.concat(kept)] if kept else None

    def _read(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        """Every file's parts, in their own types. Several files' are given these `columns`."""
        for file in self.files:
            with naming(file.path if columns else self.name):
                for part in map(with_plain_names, filter(len, file.parts())):
                    part = self._with_keys(part, file)
                    yield _aligned(part, columns) if columns else part

    @cached_property
    def _schema(self) -> dict[str, pl.DataType]:
        """The first file's columns, each of a type that holds every file's values."""
        schemas: list[pl.Schema] = []
        for file in self.files:
            with naming(file.path):
                if own := file.schema():
                    empty = self._with_keys(with_plain_names(pl.DataFrame(schema=own)), file)
                    schemas.append(_aligned(empty, [*(schemas or [empty.schema])[0]]).schema)
        return common_schema(schemas, lambda: self._read([*schemas[0]]))

    def _with_keys(self, part: pl.DataFrame, file: TableFile) -> pl.DataFrame:
        keys = {key: value for key, value in self._keys[file].items() if key not in part.columns}
        return part.with_columns(pl.lit(value, pl.String).alias(key) for key, value in keys.items())

    def sample(self, seed: Seed, spelling: Spelling | None) -> Sample:
        rng, total = generator(seed), 0
        held, keys = list[pl.DataFrame](), np.empty(0)
        filled = Counter[str]()  # each column's first few stay, so that none is missed
        bar = 1.0  # a row stays in the sample while its random key is among the lowest
        with progress("Reading", None) as advance:
            for part in self.parts():
                new, total = rng.random(len(part)), total + len(part)
                for name in [name for name in part.columns if filled[name] < LEAST_FILLED]:
                    new[first := first_filled(part[name])[: LEAST_FILLED - filled[name]]] = 0
                    filled[name] += len(first)
                held, keys = [*held, compact(part.filter(new < bar))], np.r_[keys, new[new < bar]]
                size = max(_LEAST_SAMPLE, min(_MEMORY_CELLS // 2 // part.width, 100_000))
                if total * part.width > _MEMORY_CELLS and len(keys) > size:
                    bar = np.partition(keys, size)[size] or np.finfo(float).tiny
                    held = [compact(pl.concat(held).filter(keys < bar))]
                    keys = keys[keys < bar]
                advance(len(part))
        frame = pl.concat(held)
        table = Table(frame, spelling, self._count_all if len(frame) < total else None, total)
        return Sample(table, table, total)

    def _count_all(self, names: list[str]) -> list[pl.DataFrame]:
        totals: dict[str, pl.DataFrame] = {}
        for part in self.parts() if names else ():
            for name in names:
                counts = count_values(part[name]).cast({"count": pl.Int64})
                counts = (
                    pl.concat([totals.get(name, counts.clear()), counts]).group_by("value").sum()
                )
                if len(counts) > _MOST_COUNTED:
                    counts = counts.top_k(_MOST_COUNTED // 2, by=["count", "value"])
                totals[name] = compact(counts)
        return [totals[name] for name in names]

    def _stamp(self) -> list[tuple[int, int]]:
        """A database is read only once, so it is free to change."""
        stats = (file.path.stat() for file in self.files if not isinstance(file, Spooled))
        return [(each.st_size, each.st_mtime_ns) for each in stats]


def _aligned(part: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    if part.columns == columns:
        return part
    try:
        found = match_names(columns, part.columns)
    except ValueError as error:
        raise ValueError(f"unlike the first file, it has {error}") from error
    if extra := [name for name in part.columns if name not in found]:
        raise ValueError(f"it has a column {extra[0]!r} that the first file lacks")
    return pl.DataFrame({name: part[own] for name, own in zip(columns, found, strict=True)})


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """A few rows picked from a part would otherwise keep all of the part's text alive."""
    return frame.with_columns(pl.col(pl.String) + "")
