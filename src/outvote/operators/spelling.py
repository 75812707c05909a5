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


@dataclass(frozen=True, eq=False)
class NearestWord(Operator):
    """For each text: the place of the nearest other word that has enough rows, and the edits.

    One slip leaves the start or the end of a text whole. So a text is compared only with its
    neighbours in alphabetical order, read forwards and backwards.
    """

    words: list[str]
    counts: np.ndarray
    window: int  # neighbours on each side

    def apply(self, cells: pl.Series, least: np.ndarray) -> np.ndarray:
        """Equal texts must ask for equally many rows. A null has no word."""
        values, places = distinct(cells)
        wanted, found = np.zeros(len(values) + 1), np.tile([0, NONE], (len(values) + 1, 1))
        wanted[places] = least
        if len(values):
            found[:-1] = np.transpose(self.nearest(values, wanted[:-1]))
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
        theirs = np.array(self.words, object)[places[rows, others]]
        edits[rows, others] = cpdist(values.to_numpy()[rows], theirs, scorer=OSA.distance)
        edits[edits == 0] = NONE
        best = (edits - self.counts[places] / (self.counts.max() + 1)).argmin(axis=1)
        return places[np.arange(len(best)), best], edits[np.arange(len(best)), best]

    @cached_property
    def _orders(self) -> list[tuple[pl.Series, np.ndarray]]:
        forms = (words := pl.Series(self.words)), words.str.reverse()
        return [(own.sort(), own.arg_sort().to_numpy()) for own in forms]
