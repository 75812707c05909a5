"""One thing that happened to one entity, and the means of describing it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from outvote.checks.evidence import Trace
from outvote.checks.series.panel import Panel
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date

SPIKE, DIP, SHIFT, VARIABILITY = "spike", "dip", "shift", "variability"
STUCK, BACKWARDS, UNLIKE, GAP, BURST = "stuck", "backwards", "unlike", "gap", "burst"
SHAPE, INTERPOLATED, SLIPPED = "shape", "interpolated", "slipped"
_POINTS = 300
_BINS = 30  # in which rows are counted, on each side of a gap or a burst
_AROUND = 60  # rows on each side of a short event
_NO_ROWS = np.empty(0, int)


@dataclass
class Event:
    kind: str
    column: str
    entity: int  # its code, or -1 for the whole table
    start: float
    end: float
    ratio: float  # to the limit
    facts: dict[str, Any]  # for the wording. Times in it are on the writer's clock.
    rows: np.ndarray = field(default_factory=lambda: _NO_ROWS)  # those to flag
    values: np.ndarray | None = None  # of those rows, if their cells are held to be wrong
    expected: np.ndarray | None = None
    trace: Trace | None = None
    is_growth: bool = False  # of a meter


class Measured(NamedTuple):
    rows: np.ndarray
    ratios: np.ndarray  # how odd each row is, as a multiple of its limit; NaN if none can say
    is_ordinary: np.ndarray  # so plainly that it outweighs the model's word
    events: list[Event]
    in_windows: np.ndarray = _NO_ROWS  # this file's rows that the ensemble of windows has scored
    stretches: np.ndarray = np.empty(0)  # and its scores

    @classmethod
    def none(cls, panel: Panel) -> Self:
        return cls(panel.rows, np.full(len(panel), np.nan), np.zeros(len(panel), bool), [])

    def scoring(self, panel: Panel, stretches: np.ndarray) -> Self:
        is_scored = (panel.rows >= 0) & np.isfinite(stretches)
        return self._replace(in_windows=panel.rows[is_scored], stretches=stretches[is_scored])


@dataclass(frozen=True)
class Readings:
    """One column's values along a panel."""

    panel: Panel
    values: np.ndarray
    number: Number
    sequence: Number | None
    resolution: float  # smaller differences are errors of rounding
    is_growth: bool = False  # the values are what a meter gains in a step

    def __getitem__(self, places: np.ndarray) -> Self:
        return replace(self, panel=self.panel[places], values=self.values[places])

    def event(
        self,
        kind: str,
        places: np.ndarray,
        ratio: float,
        facts: dict[str, Any],
        trace: Trace | None = None,
        values: np.ndarray | None = None,
        expected: np.ndarray | None = None,
    ) -> Event:
        """Of these rows, which are flagged. Their entity and times are the event's."""
        start, end = self.panel.times[places[[0, -1]]].tolist()
        who, rows = int(self.panel.entities[places[0]]), self.panel.rows[places]
        column, ratio = self.number.column, float(ratio)
        return Event(kind, column, who, start, end, ratio, facts, rows, values, expected, trace)

    def during(self, first: int, last: int) -> dict[str, Any]:
        return {"from": float(self.panel.clock[first]), "to": float(self.panel.clock[last])}

    def spell(self, place: int) -> str:
        """A row's time."""
        assert self.sequence
        time = self.sequence.spell(self.panel.clock[place], exact=True)
        return time if isinstance(self.sequence, Date) else f"{self.sequence.column} {time}"

    def around(self, first: int, last: int) -> slice:
        """The rows that a drawing of these shows."""
        own, reach = self.panel.span(first), max(_AROUND, last - first)
        return slice(max(first - reach, own.start), min(last + reach + 1, own.stop))

    def trace(
        self, shown: slice, band: Iterable[np.ndarray] | None, places: np.ndarray
    ) -> Trace | None:
        """The two edges of the `band` are of the `shown` rows."""
        if self.sequence is None:
            return None
        band = np.full((2, shown.stop - shown.start), np.nan) if band is None else band
        marks = np.isin(np.arange(shown.start, shown.stop), places)
        lines = self.panel.clock[shown], self.values[shown], *band, marks
        return make_trace(self.sequence, *lines)


def make_trace(sequence: Number, *lines: np.ndarray) -> Trace:
    """Of a long stretch it keeps, from each few rows, an event's or else the oddest."""
    times, values, low, high, marks = lines
    size = -(-len(times) // _POINTS)
    middle = np.nan_to_num((low + high) / 2, nan=np.nanmean(values))
    oddness = np.nan_to_num(np.abs(values - middle), nan=np.inf)
    groups = np.arange(len(times)) // size
    kept = np.lexsort((-oddness, ~marks, groups))[::size]
    kept = kept[np.argsort(times[kept], kind="stable")]
    return Trace(
        in_users_units(sequence, times[kept]), values[kept], low[kept], high[kept], marks[kept]
    )


def in_users_units(sequence: Number | None, times: np.ndarray) -> np.ndarray:
    return as_datetimes(times) if isinstance(sequence, Date) else times


def as_datetimes(times: np.ndarray) -> np.ndarray:
    return (1000 * times).round().astype(np.int64).astype("datetime64[ms]")


def count_trace(
    sequence: Number, times: np.ndarray, start: float, end: float, step: float, offset: float
) -> Trace:
    """The number of rows in equal stretches, each of whole steps, around the event's."""
    width = step * max(round((end - start) / step / (_BINS // 3)), 1)
    edges = start + width * np.arange(-_BINS, _BINS + _BINS // 2)
    edges = edges[(edges > times.min() - width) & (edges < max(times.max(), end) + width)]
    counts, middles = np.histogram(times, edges)[0].astype(float), edges[:-1] + width / 2
    marks = (middles > start) & (middles < max(end, start + width))
    usual = np.quantile(counts if marks.all() else counts[~marks], [0.05, 0.95])
    low, high = (np.full(len(counts), each) for each in usual)
    return make_trace(sequence, middles + offset, counts, low, high, marks)


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and the stops of the stretches that are true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def volatility(values: np.ndarray) -> float:
    """The mean distance from one value to the next."""
    return float(np.abs(np.diff(values)).mean()) if len(values) > 1 else 0.0
