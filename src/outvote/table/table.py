"""A table in memory, as an array of numbers or as a frame."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from outvote.core.seeds import sample_rows
from outvote.table.column import CountValues, Feature, Kind, Reader
from outvote.table.frames import to_array_or_frame
from outvote.table.kinds.unscored import Unscored
from outvote.table.names import default_names
from outvote.table.numbers import STRAY
from outvote.table.schema import MAX_COLUMNS, Schema, Values
from outvote.table.spelling import Spelling
from outvote.table.text import as_text

LEAST_FILLED = 100  # cells of each column that a sample holds, if the input has so many


class NoRowsError(ValueError):
    """The input can be read, and is empty."""


def first_filled(column: pl.Series) -> np.ndarray:
    filled = column.is_not_nan() if column.dtype.is_float() else column.is_not_null()
    if column.dtype == pl.String:
        filled = column != ""
    return filled.arg_true().head(LEAST_FILLED).to_numpy().astype(int)


def count_values(column: pl.Series) -> pl.DataFrame:
    return as_text(column).rename("value").value_counts()


@dataclass(frozen=True)
class Table:
    data: np.ndarray | pl.DataFrame
    spelling: Spelling | None = None  # as far as it is known; None leaves it to the model
    count_all: CountValues | None = None  # if `data` is only a sample of the input
    total: int | None = None  # and then, how many rows the input has

    @classmethod
    def of(cls, X: Any) -> Self:
        table = X if isinstance(X, cls) else cls(to_array_or_frame(X))
        if not len(table):
            raise NoRowsError("the table has no rows")
        return table

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.data[rows], self.spelling)

    @property
    def width(self) -> int:
        return self.data.shape[1]

    @property
    def names(self) -> list[str] | None:
        return self.data.columns if isinstance(self.data, pl.DataFrame) else None

    def frame(self, names: list[str] | None = None) -> pl.DataFrame:
        """An array's columns get these names, or x0, x1 and so on."""
        if isinstance(self.data, pl.DataFrame):
            return self.data
        return pl.DataFrame(self.data, schema=names or default_names(self.width), orient="row")

    def draw(self, rng: np.random.Generator, most: int) -> np.ndarray:
        """A uniform sample of the rows, and enough others that no column is missed."""
        rows = sample_rows(rng, len(self), most)
        if len(rows) == len(self):
            return rows
        drawn = self[rows].frame()
        sparse = [i for i, own in enumerate(drawn) if len(first_filled(own)) < LEAST_FILLED]
        extra = (first_filled(pl.Series(self.data[:, index])) for index in sparse)
        return np.unique(np.concatenate([rows, *extra]))

    def infer_schema(
        self, sample: np.ndarray, rows: np.ndarray, kinds: Mapping[str, Kind], asked: Spelling
    ) -> Schema:
        """Kinds are judged by the `sample`, features by the `rows`, and levels by all."""
        if self.width > MAX_COLUMNS:
            raise ValueError(f"the table has {self.width:,} columns; the limit is {MAX_COLUMNS:,}")
        if isinstance(self.data, np.ndarray) and not kinds:
            return Schema.of_numbers(default_names(self.width), self.data[sample])
        frame = self.frame()
        count = self.count_all or (lambda names: [count_values(frame[name]) for name in names])
        return Schema.infer(frame[sample], frame[rows], count, kinds, asked)

    def matched(self, schema: Schema) -> Self:
        """The columns that are scored, under the schema's names, and with their spelling found."""
        kinds = {column.name: column.kind for column in schema.columns}
        if self.names is None:
            check_width(self.width, len(kinds))
            if set(kinds.values()) == {"number"}:
                return self
        frame, used = self.frame([*kinds]), [name for name in kinds if kinds[name] != "ignore"]
        found = dict(
            zip(used, map(frame.get_column, schema.find(used, frame.columns)), strict=True)
        )
        for name in (each.name for each in schema.columns if type(each) is not Unscored):
            if name not in found:  # identifiers and free text are checked if they are there
                with suppress(ValueError):
                    found[name] = frame[schema.find([name], frame.columns)[0]]
        if not found:
            schema.find([schema.features[0].column], frame.columns)
        numbers, dates = ([found[n] for n in used if kinds[n] == own] for own in ("number", "time"))
        spelling = (self.spelling or schema.asked).completed(numbers, dates, schema.spelling)
        return replace(self, data=pl.DataFrame(found), spelling=spelling)

    def read(self, schema: Schema) -> Values:
        """Of a table that is `matched`."""
        if isinstance(self.data, pl.DataFrame):
            reader = self._new_reader()
            return [feature.read(reader) for feature in schema.features]
        columns = self.data.T.copy()
        columns[np.isinf(columns)] = STRAY
        return list(columns)

    def as_rows(self, schema: Schema) -> tuple[Values, Mapping[str, pl.Series]]:
        """Of a table that is `matched`: what a graph's `Rows` are made from."""
        return self.read(schema), self.data.to_dict() if isinstance(self.data, pl.DataFrame) else {}

    def values(self, feature: Feature) -> np.ndarray:
        """Of a table that is `matched`."""
        return feature.read(self._reader)

    def row(self, index: int) -> Mapping[str, Any]:
        if isinstance(self.data, pl.DataFrame):
            return self.data.row(index, named=True)
        return dict(zip(default_names(self.width), self.data[index].tolist(), strict=True))

    @cached_property
    def _reader(self) -> Reader:
        """Kept, since several checks ask for the same column."""
        return self._new_reader()

    def _new_reader(self) -> Reader:
        return Reader(self.frame().to_dict(), self.spelling or Spelling())


def check_width(width: int, expected: int) -> None:
    """In the words that scikit-learn's checks look for."""
    if width != expected:
        raise ValueError(
            f"X has {width} features, but Detector is expecting {expected} features as input"
        )
