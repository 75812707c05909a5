"""The nearest of a column's common values, by edit distance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from outvote.operators.graph import Operator
from outvote.operators.tokens import distinct

NONE = np.iinfo(np.int32).max  # edits, where no word has enough rows
_OWN, _TWIN = pl.col("own"), pl.col("twin")
_DIFFERENCES = (
    _OWN.str.head(1) != _TWIN.str.head(1),
    _TWIN.str.replace_all("[0-9]+", "0") == _OWN.str.replace_all("[0-9]+", "0"),
)


@dataclass(frozen=True, eq=False)
class NearestWord(Operator):
    """For each text: the place of the nearest other word that has enough rows, the edits, and
    whether the two differ in their first character, and only in their digits.

    One slip leaves the start or the end of a text whole. So a text is compared only with its
    neighbours in alphabetical order, read forwards and backwards.
    """

    words: list[str]
    counts: np.ndarray
    window: int  # neighbours on each side

    def apply(self, cells: pl.Series, least: np.ndarray) -> np.ndarray:
        """Equal texts must ask for equally many rows. A null has no word."""
        values, places = distinct(cells)
        wanted = np.zeros(len(values) + 1)
        wanted[places], found = least, np.tile([0, NONE, 0, 0], (len(values) + 1, 1))
        if len(values):
            twins, edits = self.nearest(values, wanted[:-1])
            pairs = pl.DataFrame({"own": values, "twin": self._words[twins]}).select(_DIFFERENCES)
            found[:-1] = np.column_stack([twins, edits, pairs.to_numpy()])
        return found[places]

    def nearest(self, values: pl.Series, least: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps = np.arange(-self.window, self.window + 1)
        sides = zip(self._orders, (values, values.str.reverse()), strict=True)
        places = np.hstack(
            [
                order[(ordered.search_sorted(own).to_numpy()[:, None] + steps) % len(order)]
                for (ordered, order), own in sides
            ]
        )
        rows, others = np.nonzero(self.counts[places] >= least[:, None])
        edits = np.full(places.shape, NONE)
        theirs = self._objects[places[rows, others]]
        edits[rows, others] = cpdist(values.to_numpy()[rows], theirs, scorer=OSA.distance)
        edits[edits == 0] = NONE
        best = (edits - self.counts[places] / (self.counts.max() + 1)).argmin(axis=1)
        return places[np.arange(len(best)), best], edits[np.arange(len(best)), best]

    @cached_property
    def _orders(self) -> list[tuple[pl.Series, np.ndarray]]:
        forms = self._words, self._words.str.reverse()
        return [(own.sort(), own.arg_sort().to_numpy()) for own in forms]

    @cached_property
    def _words(self) -> pl.Series:
        return pl.Series(self.words, dtype=pl.String)

    @cached_property
    def _objects(self) -> np.ndarray:
        return np.array(self.words, object)
