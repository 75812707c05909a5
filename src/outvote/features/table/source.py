"""A table in memory, as an array or as a frame."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from outvote.features.table.columns import Cells
from outvote.features.table.kinds import Kind
from outvote.features.table.numbers import STRAY, Decimal
from outvote.features.table.schema import MAX_COLUMNS, Schema, default_names
from outvote.features.table.text import as_text
from outvote.features.table.times import DateOrder

CountValues = Callable[[list[str]], list[pl.DataFrame]]


def count_values(column: pl.Series) -> pl.DataFrame:
    return as_text(column).rename("value").value_counts()


@dataclass(frozen=True)
class Table:
    """If `data` is a sample, `count_all` counts the values of columns over the whole input."""

    data: np.ndarray | pl.DataFrame
    count_all: CountValues | None = None

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: np.ndarray | slice) -> "Table":
        return Table(self.data[rows])

    @property
    def width(self) -> int:
        return self.data.shape[1]

    def infer_schema(
        self,
        rows: np.ndarray,
        overrides: Mapping[str, Kind],
        decimal: Decimal | None,
        date_order: DateOrder | None,
    ) -> Schema:
        """Kinds are judged by the given rows, and levels are counted over all."""
        if self.width > MAX_COLUMNS:
            raise ValueError(f"the table has {self.width:,} columns; the limit is {MAX_COLUMNS:,}")
        if isinstance(self.data, np.ndarray) and not overrides:
            return Schema.of_numbers(default_names(self.width))
        frame = self._frame(default_names(self.width))
        count = self.count_all or (lambda names: [count_values(frame[name]) for name in names])
        return Schema.infer(frame[rows], count, overrides, decimal, date_order)

    def matched(self, schema: Schema) -> tuple["Table", Schema]:
        """This table under the schema's column names, and the schema in this table's spelling."""
        names = [column.name for column in schema.columns]
        if isinstance(self.data, np.ndarray) and all(c.kind == "number" for c in schema.columns):
            return self, schema
        frame = pl.DataFrame(schema.select(self._frame(names)))
        return Table(frame), schema.spelled_like(frame)

    def read(self, schema: Schema) -> Cells:
        """For a table that is `matched`."""
        if isinstance(self.data, pl.DataFrame):
            return schema.read(self.data)
        return Cells(
            np.where(np.isinf(self.data), STRAY, self.data), np.empty((len(self), 0), np.int32)
        )

    def row(self, index: int) -> Mapping[str, Any]:
        return self.data.row(index, named=True) if isinstance(self.data, pl.DataFrame) else {}

    def _frame(self, names: list[str]) -> pl.DataFrame:
        if isinstance(self.data, pl.DataFrame):
            return self.data
        return pl.DataFrame(self.data, schema=names, orient="row")
