"""One thing that happened to one entity, and the means of describing it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from outvote.pipeline.across.context.panel import Panel
from outvote.pipeline.findings import Trace
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date

SPIKE, DIP, SHIFT, VARIABILITY = "spike", "dip", "shift", "variability"
STUCK, BACKWARDS, UNLIKE, GAP, BURST = "stuck", "backwards", "unlike", "gap", "burst"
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
    told: str  # what follows the name of the column and the entity
    rows: np.ndarray = field(default_factory=lambda: _NO_ROWS)  # those to flag
    values: np.ndarray | None = None  # of those rows, if their cells are held to be wrong
    expected: np.ndarray | None = None
    trace: Trace | None = None
    is_growth: bool = False  # of a meter


class Verdicts(NamedTuple):
    rows: np.ndarray
    ratios: np.ndarray  # how odd each row is, as a multiple of its limit; NaN if none can say
    is_ordinary: np.ndarray  # so plainly that it outweighs the model's word
    events: list[Event]

    @classmethod
    def none(cls, panel: Panel) -> Self:
        return cls(panel.rows, np.full(len(panel), np.nan), np.zeros(len(panel), bool), [])


@dataclass(frozen=True)
class Course:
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
        told: str,
        trace: Trace | None = None,
        values: np.ndarray | None = None,
        expected: np.ndarray | None = None,
    ) -> Event:
        """Of these rows, which are flagged. Their entity and times are the event's."""
        start, end = self.panel.times[places[[0, -1]]].tolist()
        who, rows = int(self.panel.entities[places[0]]), self.panel.rows[places]
        column, ratio = self.number.column, float(ratio)
        return Event(kind, column, who, start, end, ratio, told, rows, values, expected, trace)

    def on(self, place: int) -> str:
        return moment(self.sequence, self.panel.clock[place])

    def during(self, first: int, last: int) -> str:
        return period(self.sequence, self.panel.clock[first], self.panel.clock[last])

    def around(self, first: int, last: int) -> slice:
        """The rows that a drawing of these shows."""
        own, reach = self.panel.span(first), max(_AROUND, last - first)
        return slice(max(first - reach, own.start), min(last + reach + 1, own.stop))

    def trace(self, shown: slice, band: Iterable[np.ndarray], places: np.ndarray) -> Trace | None:
        """The two edges of the `band` are of the `shown` rows."""
        if self.sequence is None:
            return None
        marks = np.isin(np.arange(shown.start, shown.stop), places)
        lines = self.panel.clock[shown], self.values[shown], *band, marks
        label = "growth of " * self.is_growth + self.number.column
        return make_trace(self.sequence, *lines, label=label)


def make_trace(sequence: Number, *lines: np.ndarray, label: str) -> Trace:
    """Of a long stretch it keeps, from each few rows, an event's or else the oddest."""
    times, values, low, high, marks = lines
    size = -(-len(times) // _POINTS)
    oddness = np.nan_to_num(np.abs(values - (low + high) / 2), nan=np.inf)
    groups = np.arange(len(times)) // size
    kept = np.lexsort((-oddness, ~marks, groups))[::size]
    kept = kept[np.argsort(times[kept], kind="stable")]
    times = times[kept]
    if isinstance(sequence, Date):
        times = (1000 * times).round().astype(np.int64).astype("datetime64[ms]")
    return Trace(times, values[kept], low[kept], high[kept], marks[kept], label)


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
    return make_trace(sequence, middles + offset, counts, low, high, marks, label="rows")


def moment(sequence: Number | None, time: float) -> str:
    """Such as `on 2026-04-14 09:00` or `at cycle 12`."""
    if sequence is None:
        return ""
    where = "on" if isinstance(sequence, Date) else f"at {sequence.column}"
    return f"{where} {sequence.spell(time, exact=True)}"


def period(sequence: Number | None, start: float, end: float) -> str:
    if sequence is None:
        return ""
    first, last = (sequence.spell(time, exact=True) for time in (start, end))
    if first == last:
        return moment(sequence, start)
    if isinstance(sequence, Date) and (" " in first) != (" " in last):
        first, last = (each if " " in each else f"{each} 00:00" for each in (first, last))
    return f"from {'' if isinstance(sequence, Date) else f'{sequence.column} '}{first} to {last}"


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and the stops of the stretches that are true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]
