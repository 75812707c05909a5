"""Cells as they are written, for the checks of spelling and of form."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from outvote.table.column import Feature, Reader, quoted


@dataclass(frozen=True, eq=False)
class Written(Feature):
    """It keeps none of the column's values. A later table may lack the column."""

    def read(self, reader: Reader) -> Any:
        if self.column in reader.columns:
            return reader.columns[self.column]
        return pl.repeat(
            None, len(next(iter(reader.columns.values()))), dtype=pl.String, eager=True
        )

    def spell(self, value: float, exact: bool = False) -> str:
        return quoted(value)

    def phrase(self, value: float, cell: Any) -> str:
        return f"{self.column} is {'blank' if cell is None else quoted(cell)}"
