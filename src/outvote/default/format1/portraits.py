"""As much of a profile as such a file holds: counts of levels and blanks, and three quantiles."""

import numpy as np

from outvote.default.format1.cell_model import CellModel
from outvote.default.format1.single import Gaps
from outvote.default.profile import Portrait, Profile, category_bins, is_portrayed, number_edges
from outvote.table.kinds.category import Category
from outvote.table.kinds.time import Date
from outvote.table.schema import Schema


def profile_of(schema: Schema, cells: CellModel) -> Profile:
    portraits = []
    for index, feature in enumerate(schema.features):
        if isinstance(feature, Category) and is_portrayed(feature):
            empty = Portrait(index, category_bins(feature), np.empty(0), np.empty(0))
            counts = np.bincount(empty.edges[:-1], feature.counts, empty.size).astype(int)
            portraits.append(Portrait(index, empty.edges, empty.quantiles, counts[None]))
        elif cells.extremes and not isinstance(feature, Category):
            gaps = next(test for test in cells.tests if isinstance(test, Gaps))
            usual = cells.extremes.usual[:, index]
            portraits.append(_of_number(index, usual, isinstance(feature, Date), gaps))
    return Profile(portraits, np.empty(0))


def _of_number(index: int, usual: np.ndarray, is_date: bool, gaps: Gaps) -> Portrait:
    """How many values tie with a quantile is not known, so only the outer two make bins."""
    blanks, words = gaps.counts[:, index]
    filled = gaps.total - blanks - words
    if is_date or not usual[0] < usual[1] < usual[2]:
        return Portrait(index, np.empty(0), np.empty(0), np.array([[filled, words, blanks]]))
    edges = number_edges(usual)[[0, -1]]
    counts = np.r_[np.round(filled * np.array([0.05, 0.9, 0.05])), words, blanks].astype(int)
    return Portrait(index, edges, usual.copy(), counts[None])
