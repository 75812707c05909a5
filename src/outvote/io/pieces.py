"""One file, or a slice of one, as a piece of a table that may have many."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import NamedTuple, Self

import polars as pl

from outvote.io.cells import common_schema, conformed
from outvote.io.files import TableFile
from outvote.io.source import naming
from outvote.table.frames import with_plain_names
from outvote.table.names import match_names

Types = dict[str, pl.DataType]


class Piece(NamedTuple):
    file: TableFile
    name: str  # for messages
    keys: Mapping[str, str | None]  # the columns that its folders' names add
    stamp: object  # of the file, when the table was opened

    def parts(self, types: Types) -> Iterator[pl.DataFrame]:
        """In the whole table's `types`, of which a single file needs none."""
        for part in self.as_read([*types]):
            yield conformed(part, types) if types else part
        if self.file.stamp() != self.stamp:
            raise ValueError(f"{self.name} changed while it was being read")

    def as_read(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        """In its own types, but with these `columns`, if there are any."""
        with naming(self.name):
            for part in map(self._with_keys, filter(len, self.file.parts())):
                yield _aligned(part, columns) if columns else part

    def portable(self) -> Self | None:
        with naming(self.name):
            return self._replace(file=file) if (file := self.file.portable()) else None

    def copied(self) -> Self:
        """Without any download. One that the copy makes is removed with the copy."""
        return self._replace(file=copy(self.file))

    def header(self) -> pl.DataFrame | None:
        """Its columns without any rows."""
        with naming(self.name):
            schema = self.file.schema()
            return self._with_keys(pl.DataFrame(schema=schema)) if schema else None

    def _with_keys(self, part: pl.DataFrame) -> pl.DataFrame:
        part = with_plain_names(part)
        keys = {key: value for key, value in self.keys.items() if key not in part.columns}
        return part.with_columns(pl.lit(value, pl.String).alias(key) for key, value in keys.items())


def common_types(pieces: list[Piece], headers: Iterable[pl.DataFrame | None]) -> Types:
    """The first file's columns, each of a type that holds every file's values."""
    if len(pieces) == 1:
        return {}
    schemas: list[pl.Schema] = []
    for piece, header in zip(pieces, headers, strict=True):
        if header is not None:
            with naming(piece.name):
                schemas.append(_aligned(header, [*(schemas or [header.schema])[0]]).schema)
    return common_schema(schemas, lambda: (e for p in pieces for e in p.as_read([*schemas[0]])))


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
