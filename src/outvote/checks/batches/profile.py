"""What the training table was like as a whole, for comparing a later batch with it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.checks.cells.model import CellModel
from outvote.core.record import Record
from outvote.operators import graph
from outvote.operators.graph import Rows
from outvote.table.column import Feature
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date, Weekday
from outvote.table.times import DAY

LEVELS = np.arange(1, 40) / 40  # of the quantiles that are kept
_MOST_LEVELS = 60
_PERIOD_ROWS, _MOST_PERIODS = 150, 30


@dataclass(frozen=True, eq=False)
class Histogram(Record):
    """One feature's rows in bins. The last two hold what is unknown, and what is blank.

    For a number, what is unknown is a word. For a category it is a level that training never saw.
    """

    feature: int
    edges: np.ndarray  # a number's, on both sides of each quantile; or each code's bin
    quantiles: np.ndarray  # a number's; none for a category or a time
    counts: np.ndarray  # (period, bin): in time, if the table has dates, and else all in one

    @classmethod
    def of(cls, index: int, read: Feature, values: np.ndarray, periods: np.ndarray) -> Self:
        quantiles = edges = np.empty(0)
        count = int(periods.max()) + 1
        if isinstance(read, Category):
            edges = category_bins(read)
        elif not isinstance(read, Date) and len(ordered := np.sort(values[np.isfinite(values)])):
            quantiles = ordered[(LEVELS * len(ordered)).astype(int)]
            edges = number_edges(quantiles)
            if len(ordered) == len(values) and count == 1:  # the usual case needs no binning
                ends = np.full(len(edges) + 4, len(ordered))
                ends[0], ends[1:-3] = 0, ordered.searchsorted(edges, "right")
                return cls(index, edges, quantiles, (ends[1:] - ends[:-1])[None])
        histogram = cls(index, edges, quantiles, np.empty((0, 0)))
        places = periods * histogram.size + histogram.bins(values)
        counts = np.bincount(places, minlength=count * histogram.size)
        return cls(index, edges, quantiles, counts.reshape(count, -1))

    @property
    def is_category(self) -> bool:
        return self.edges.dtype.kind == "i"

    @property
    def size(self) -> int:
        return _MOST_LEVELS + 3 if self.is_category else len(self.edges) + 3

    def bins(self, values: np.ndarray) -> np.ndarray:
        if self.is_category:
            return self.edges[values]
        bins, special = self.edges.searchsorted(values), ~np.isfinite(values)
        bins[special] = self.size - 2 + np.isnan(values[special])
        return bins

    def tally(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.bins(values), minlength=self.size)


def category_bins(category: Category) -> np.ndarray:
    """The commonest levels have one each, and the others share one. A last code is for a blank."""
    known = np.minimum(np.arange(len(category.levels)), _MOST_LEVELS)
    bins = np.r_[known, _MOST_LEVELS + 1, _MOST_LEVELS + 2]
    bins[[code for code, level in enumerate(category.levels) if level is None]] = _MOST_LEVELS + 2
    return bins


def number_edges(quantiles: np.ndarray) -> np.ndarray:
    """A value that many rows share gets a bin of its own, however it was rounded on the way."""
    half_span = quantiles[-1] / 2 - quantiles[0] / 2 or np.inf
    margin = np.minimum(1e-6 * np.abs(quantiles), 1e-3 * half_span) + 1e-300
    return np.unique([quantiles - margin, quantiles + margin])


@dataclass(frozen=True, eq=False)
class Profile(Record):
    histograms: list[Histogram]
    failures: np.ndarray  # the share of the rows that each of the model's ties suspected

    @classmethod
    def fit(cls, features: list[Feature], rows: Rows, cells: CellModel) -> Self:
        periods = _periods(features, rows)
        histograms = [
            Histogram.of(index, each, rows[graph.feature(index)], periods)
            for index, each in enumerate(features)
            if is_profiled(each)
        ]
        return cls(histograms, np.array([rows[check.suspect].mean() for check in cells.ties]))


def is_profiled(read: Feature) -> bool:
    return isinstance(read, Number | Category) and not isinstance(read, Weekday)


def _periods(features: list[Feature], rows: Rows) -> np.ndarray:
    """Stretches of whole days, whose differences show how far a healthy batch can stray."""
    count = min(len(rows) // _PERIOD_ROWS, _MOST_PERIODS)
    for index in (index for index, each in enumerate(features) if type(each) is Date):
        days = (
            np.nan_to_num(rows[graph.feature(index)], nan=0, posinf=0) // DAY
            if count > 1
            else np.zeros(1)
        )
        edges = np.unique(np.quantile(days, np.arange(1, count) / count, method="lower"))
        if len(edges) > 1:
            return edges.searchsorted(days)
    return np.zeros(len(rows), int)
