"""Tables that are read once, since a second reading might differ in its rows or their order."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import polars as pl

from outvote.core.scratch import scratch_folder
from outvote.io.cells import common_schema, conformed
from outvote.io.files import TableFile
from outvote.io.typed import ParquetFile


class Spooled(TableFile):
    """The rows wait in a private temporary folder for as long as they may be read again."""

    def parts(self) -> Iterator[pl.DataFrame]:
        return (conformed(part, self._schema) for part in self._read())

    def schema(self) -> pl.Schema:
        return pl.Schema(self._schema)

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
