"""Tables that are read once, since a second reading might differ in its rows or their order."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Self

import polars as pl

from outvote.core.scratch import scratch_folder
from outvote.io.cells import common_schema, conformed
from outvote.io.files import TableFile, part_rows
from outvote.io.settings import ReadOptions
from outvote.io.typed import ParquetFile


class Spooled(TableFile):
    """The rows wait in a private temporary folder for as long as they may be read again."""

    def parts(self) -> Iterator[pl.DataFrame]:
        return self._copy.parts()

    def schema(self) -> pl.Schema:
        return self._copy.schema()

    def portable(self) -> TableFile | None:
        """Workers can read the copy if they share the temporary folder."""
        sent = self._copy
        sent.adopt(self)
        return sent

    def stamp(self) -> object:
        return None  # it is read only once, so it is free to change

    @abstractmethod
    def _spool(self, folder: Path) -> list[Path]:
        """Write the rows into Parquet files."""

    @cached_property
    def _folder(self) -> Path:
        return scratch_folder(self)

    @cached_property
    def _copy(self) -> "_Copy":
        files = [ParquetFile(path, self.options) for path in self._spool(self._folder)]
        schemas = (each.schema() for each in files)
        return _Copy(self._folder, files, common_schema(schemas, partial(_parts_of, files)))


class _Copy(TableFile):
    def __init__(
        self, folder: Path, files: list[ParquetFile], types: dict[str, pl.DataType]
    ) -> None:
        super().__init__(folder, ReadOptions())
        self._files, self._types = files, types

    def parts(self) -> Iterator[pl.DataFrame]:
        return (conformed(part, self._types) for part in _parts_of(self._files))

    def schema(self) -> pl.Schema:
        return pl.Schema(self._types)

    def slices(self) -> list[Self]:
        found = []
        for each in (piece for file in self._files for piece in file.slices()):
            found.append(copy(self))
            found[-1]._files = [each]
        return found or [self]

    def stamp(self) -> object:
        return None


def _parts_of(files: list[ParquetFile]) -> Iterator[pl.DataFrame]:
    return (part for file in files for part in file.parts())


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
