"""A table's rows as records: fields of tidy text, and the tokens in them, weighted by rarity."""

from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.operators.functions import find
from outvote.table.column import Column
from outvote.table.text import tidy

SORTS = "key", "quantity", "time", "text"
_MOST_FIELDS = 24  # the most varied columns. The others count as one more.
_LONGEST = 200  # characters of a cell
_RANKED_ROWS = 2000  # that show which columns are the most varied


class Tokens(NamedTuple):
    starts: np.ndarray  # of each record's, and their end
    hashes: np.ndarray


class Counts(NamedTuple):
    """Of hashes, in a sample."""

    hashes: np.ndarray  # ascending
    counts: np.ndarray  # and then 0, for any other

    @classmethod
    def of(cls, hashes: np.ndarray) -> "Counts":
        distinct, counts = np.unique(hashes, return_counts=True)
        return cls(distinct, np.r_[counts, 0])

    def at(self, hashes: np.ndarray) -> np.ndarray:
        order, found = np.argsort(hashes), np.empty(len(hashes), int)  # so the search is in cache
        found[order] = self.counts[find(hashes[order], self.hashes)]
        return found


class Fields:
    """What a sample says of the columns that are compared.

    Attributes
    ----------
    sorts : ndarray
        For each field, its place in `SORTS`.
    information : ndarray
        For each field, minus the logarithm of the chance that two records agree in it.
    sample : DataFrame
        The sample's `cells`.
    """

    def __init__(self, sample: pl.DataFrame, columns: list[Column], total: int) -> None:
        some = sample.gather_every(1 + len(sample) // _RANKED_ROWS)
        variety = dict(zip(some.columns, some.select(pl.all().n_unique()).row(0), strict=True))
        ranked = sorted(columns, key=lambda each: -variety[each.name])
        self.names = [each.name for each in ranked[:_MOST_FIELDS]]
        self._rest = [each.name for each in ranked[_MOST_FIELDS:]]
        sorts = [_sort_of(each, some[each.name]) for each in ranked[:_MOST_FIELDS]]
        sorts += ["quantity"] * bool(self._rest)
        self.sorts, self.total = np.array([*map(SORTS.index, sorts)]), total
        self.sample = self.cells(sample)
        self.values = [Counts.of(each.drop_nulls().hash().to_numpy()) for each in self.sample]
        self.information = np.array([_information(each.counts) for each in self.values])
        self.sample_tokens = self.tokens(self.sample)
        self._token_counts = Counts.of(self.sample_tokens.hashes)

    def cells(self, frame: pl.DataFrame) -> pl.DataFrame:
        """In lower case, with null for a blank. Marks become spaces in text, and go from keys."""
        cells = pl.DataFrame({str(i): tidy(frame[name]) for i, name in enumerate(self.names)})
        if self._rest:
            rest = frame.select(self._rest).hash_rows().cast(pl.String)
            cells = cells.with_columns(rest.alias(str(len(self.names))))
        text = pl.col(self._of_sort("text")).str.head(_LONGEST)
        words = text.str.replace_all(r"[^\p{L}\p{M}\p{N}]+", " ").str.strip_chars()
        keys = pl.col(self._of_sort("key")).str.replace_all(r"[ ()/.\-]+", "")
        return cells.with_columns(words.replace("", None), keys.replace("", None))

    def tokens(self, cells: pl.DataFrame) -> Tokens:
        """The words of text, whichever field has them; and each other field's whole value."""
        worded = self._of_sort("text")
        whole = (pl.col(name) + f"@{name}" for name in cells.columns if name not in worded)
        joined = pl.concat_str(pl.col(worded), *whole, separator=" ", ignore_nulls=True)
        lists = cells.select(joined.str.split(" ")).to_series()
        starts = np.r_[0, lists.list.len().to_numpy().cumsum(dtype=np.int64)]
        return Tokens(starts, lists.explode().hash().to_numpy())

    def weights(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Each token's inverse document frequency, and whether another record may have it too."""
        counts, size = self._token_counts.at(tokens.hashes), len(self.sample)
        weights = np.log((size + 1) / np.clip(counts, 2, size)).clip(1e-3).astype(np.float32)
        return weights, (counts > 1) | (size < self.total)

    def _of_sort(self, sort: str) -> list[str]:
        return [str(each) for each in np.flatnonzero(self.sorts == SORTS.index(sort))]


def _sort_of(column: Column, cells: pl.Series) -> str:
    """An identifier in words, such as a name, is text."""
    if column.names_rows:
        text = tidy(cells).drop_nulls()
        return "key" if 2 * text.str.contains(r"^\S*\d\S*$").sum() > len(text) else "text"
    return column.role if column.role in SORTS else "text"


def _information(counts: np.ndarray) -> float:
    rows = float(counts.sum())
    return float(np.log((rows**2 + 1) / (counts @ counts + 1)))
