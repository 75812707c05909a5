"""Some rows of a table, with each column as numbers or as text."""

from functools import cache, cached_property

import numpy as np
import polars as pl

from outvote.table.column import Role
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.time import Date
from outvote.table.schema import Schema
from outvote.table.table import Table
from outvote.table.text import filled_text

MOST_PAIRED = 40  # columns of one sort that are compared with each other
_EXPLAINED = 0.9  # the precision and the recall at which a label accounts for some rows


class Parsed:
    """Every result is computed once.

    Attributes
    ----------
    quantities, dates : dict
        The features of those columns, by name.
    """

    def __init__(self, table: Table, schema: Schema) -> None:
        self.table, self.schema = table, schema
        self.frame = table.frame([each.name for each in schema.columns])
        self._columns = self.frame.to_dict()
        self.roles = {c.name: c.role for c in schema.columns if c.name in self._columns}
        self.quantities = {n.column: n for n in schema.numbers if type(n) in (Number, Duration)}
        self.dates = {each.column: each for each in schema.numbers if type(each) is Date}
        self.text, self.counts = cache(self._text), cache(self._counts)
        self.values, self.ascending = cache(self._values), cache(self._ascending)

    def __len__(self) -> int:
        return len(self.frame)

    def with_role(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def is_text(self, name: str) -> bool:
        return self._columns[name].dtype in (pl.String, pl.Categorical, pl.Enum)

    def having(self, pattern: str, *roles: Role) -> list[str]:
        """The columns of text with these roles in which some cell matches, in one pass over all."""
        names = [name for name in self.with_role(*roles) if self.is_text(name)]
        cells = pl.selectors.by_name(names).cast(pl.String)
        found = self.frame.select(cells.str.contains(pattern).any())
        return [each.name for each in found if each.item()]

    def number(self, name: str) -> Number:
        return self.quantities.get(name) or self.dates[name]

    def as_read(self, name: str) -> np.ndarray:
        """Of a quantity or a date: NaN for a blank, and infinity for a word."""
        return self._table.values(self.number(name))

    def where(self, name: str, texts: list[str]) -> np.ndarray:
        """The rows in which the column has one of these texts."""
        return self.text(name).is_in(texts).arg_true().to_numpy().astype(int)

    def quartiles(self, name: str) -> tuple[float, float]:
        """NaN if the column has no values."""
        if not len(ascending := self.ascending(name)):
            return np.nan, np.nan
        return float(ascending[len(ascending) // 4]), float(ascending[3 * len(ascending) // 4])

    def is_explained(self, rows: np.ndarray, among: np.ndarray) -> bool:
        """Whether some label tells these rows from the others `among`. Both are masks."""
        for name in self.with_role("label")[:MOST_PAIRED]:
            codes = self.text(name).rank("dense").fill_null(0).to_numpy()
            inside, sizes = np.bincount(codes, rows), np.bincount(codes, among)
            if (
                inside[(inside > 2) & (inside >= _EXPLAINED * sizes)].sum()
                >= _EXPLAINED * rows.sum()
            ):
                return True
        return False

    @cached_property
    def _table(self) -> Table:
        return self.table if self.table.names else Table(self.frame, self.table.spelling)

    def _text(self, name: str) -> pl.Series:
        """As written, with null for a blank."""
        return filled_text(self._columns[name])

    def _counts(self, name: str) -> dict[str, int]:
        """Of each text, the commonest first."""
        counted = self.text(name).drop_nulls().rename("text").value_counts()
        return dict(counted.sort("count", "text", descending=[True, False]).rows())

    def _values(self, name: str) -> np.ndarray:
        """Of a quantity or a date, with NaN for a blank or a word."""
        values = self.as_read(name)
        return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values

    def _ascending(self, name: str) -> np.ndarray:
        return np.sort((values := self.values(name))[~np.isnan(values)])
