"""What a model keeps, so that tomorrow's file is judged as today's was and follows on from it."""

from dataclasses import dataclass, field

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array, check_indices
from outvote.stats.ramp import Ramp
from outvote.stats.testing import FALSE_SHARE

# How a column is judged.
LEVEL = "level"  # against its entity's level and spread
SERIES = "series"  # against its neighbours in time
METER = "meter"  # it only ever grows, and its growth is the series
QUIET = "quiet"  # readings that time does not predict, in which only a lasting event counts


@dataclass(frozen=True, eq=False)
class Layout(Record):
    """Who and when each row is of, and which numbers depend on that."""

    entity: list[str]  # no column, one, or two that name an entity together
    sequence: str | None
    columns: dict[str, str]  # the numbers, each with how it is judged
    calendar: list[str]  # numbers that only repeat a part of the date


@dataclass(frozen=True, eq=False)
class SeriesSettings(Record):
    """What it takes for an event. Lengths are in rows."""

    false_share: float = FALSE_SHARE
    ramp: Ramp = field(default_factory=lambda: Ramp(slope=1.5))
    least_series: int = 24  # fewer rows show a level, but no trend
    spike: int = 7  # the neighbours whose median a spike leaves
    level: int = 257  # and those whose median is the level
    means: tuple[int, ...] = (4, 16)  # departures from the level are averaged over these
    shifts: tuple[int, ...] = (13, 33, 97)  # on each side of a shift
    spreads: tuple[int, ...] = (32, 96)  # on each side of a change in variability
    blocks: int = 200  # a series' usual peaks are those of so many stretches
    shoulder: float = 0.7  # their tail is drawn through the median and this quantile
    habit: int = 8  # so many separate peaks of one height are a habit
    habit_share: float = 0.0025  # if they are also this share of the rows
    habit_entities: float = 0.1  # or if this share of the entities has one
    habit_margin: float = 1.5  # times a habit's height is news
    record_margin: float = 1.15  # and so is this times the highest earlier peak
    longer: float = 4.0  # times a habitual gap, or run of one value, is news
    heaviness: float = 0.35  # the Pareto shape of a spiky series' tail beyond its own length
    skew: float = 1.0  # the most that noise is taken to spread in logarithms
    agreement: float = 8.0  # members' votes add up as a norm of this order
    baseline_draws: int = (
        2000  # an entity baseline's tail is learnt from so many quantiles, errors aside
    )
    company: int = 8  # odd values so near each other for one entity vouch for each other
    closeness: tuple[int, ...] = (16, 128, 1024)  # times faster than usual, in a burst


@dataclass(frozen=True, eq=False)
class Past(Record):
    """The latest rows of each entity."""

    layout: Layout
    settings: SeriesSettings
    labels: list[str]
    entities: np.ndarray  # places among the labels
    times: np.ndarray
    offsets: np.ndarray
    values: dict[str, np.ndarray]

    def __post_init__(self) -> None:
        count = len(self.entities)
        check_array("entities", self.entities, np.int32, count)
        check_indices("entities", self.entities, len(self.labels))
        check_array("times", self.times, np.float64, count)
        check_array("offsets", self.offsets, np.int32, count)
        for name in self.layout.columns:
            check_array(f"the past of {name!r}", self.values.get(name), np.float64, count)
        own = self.settings
        if min(own.spike, own.level, own.blocks, *own.means, *own.shifts, *own.spreads) < 1:
            raise ValueError("a window must hold at least one row")
