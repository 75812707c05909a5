"""What a model keeps, so that tomorrow's file is judged as today's was and follows on from it."""

from dataclasses import dataclass

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array, check_indices

# How a column is judged.
LEVEL = "level"  # against its entity's level and spread
SERIES = "series"  # against its neighbours in time
METER = "meter"  # it only ever grows, and its growth is the series
QUIET = "quiet"  # readings that time does not predict, in which only a lasting event counts
STATE = "state"  # a flag of two values, which counts only together with the other columns

ROWS = "rows"  # as a sequence: the order in which they come


@dataclass(frozen=True, eq=False)
class Layout(Record):
    """Who and when each row is of, and which numbers depend on that."""

    entity: list[str]  # no column, one, or two that name an entity together
    sequence: str | None
    columns: dict[str, str]  # the numbers, each with how it is judged
    calendar: list[str]  # numbers that only repeat a part of the date


@dataclass(frozen=True, eq=False)
class Past(Record):
    """The latest rows of each entity."""

    layout: Layout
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
