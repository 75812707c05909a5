"""Tables that are read once, since a second reading might differ in its rows or their order."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path

import polars as pl

from outvote.core.scratch import scratch_folder
from outvote.io.cells import common_schema, conformed
from outvote.io.files import TableFile, part_rows
from outvote.io.typed import ParquetFile


class Spooled(TableFile):
    """The rows wait in a private temporary folder for as long as they may be read again."""

    def parts(self) -> Iterator[pl.DataFrame]:
        return (conformed(part, self._schema) for part in self._read())

    def schema(self) -> pl.Schema:
        return pl.Schema(self._schema)

    def portable(self) -> None:
        return None

    def stamp(self) -> object:
        return None  # it is read only once, so it is free to change

    @abstractmethod
    def _spool(self, folder: Path) -> list[Path]:
        """Write the rows into Parquet files."""

    def _read(self) -> Iterator[pl.DataFrame]:
        return (part for piece in self._pieces for part in piece.parts())

    @cached_property
    def _schema(self) -> dict[str, pl.DataType]:
        return common_schema((piece.schema() for piece in self._pieces), self._read)

    @cached_property
    def _folder(self) -> Path:
        return scratch_folder(self)

    @cached_property
    def _pieces(self) -> list[ParquetFile]:
        return [ParquetFile(path, self.options) for path in self._spool(self._folder)]


def spool_frames(folder: Path, frames: Iterable[pl.DataFrame]) -> list[Path]:
    """Write them into Parquet files. Small ones of the same types share a file."""
    paths: list[Path] = []
    for _, alike in groupby(frames, lambda frame: frame.schema):
        for frame in _gathered(alike):
            paths.append(folder / f"{len(paths)}.parquet")
            frame.write_parquet(paths[-1], compression="lz4")
    return paths


def _gathered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held, rows = list[pl.DataFrame](), 0
    for frame in frames:
        held.append(frame)
        if (rows := rows + len(frame)) >= part_rows(frame.width):
            yield pl.concat(held)
            held, rows = [], 0
    if held:
        yield pl.concat(held)
