"""A table's columns, learnt once and applied to any later table by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl

from outvote.core.checks import check_array, check_choice
from outvote.core.record import Record
from outvote.features.table.kinds import KINDS, Kind, Treatment, infer_kind
from outvote.features.table.numbers import STRAY, Decimal, find_decimal, parse_numbers
from outvote.features.table.text import as_levels, as_text
from outvote.features.table.times import DAY, DateOrder, find_date_order, parse_times

MAX_COLUMNS = 20_000
MAX_LEVELS = 100_000  # rarer levels are treated as unseen
_EXAMINED = 2000  # rows that decide how a table spells numbers and dates
_FEW_ROWS = 16
_MOST_DURATIONS = 6
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


@dataclass(frozen=True, eq=False)
class Column(Record):
    """What was done with one column, and why."""

    name: str
    kind: Kind
    why: str


@dataclass(frozen=True, eq=False)
class Number(Record):
    """A number for each row: a column's value, its date, or the time since another column's."""

    column: str
    role: Literal["value", "date", "duration"] = "value"
    since: str | None = None


@dataclass(frozen=True, eq=False)
class Category(Record):
    """A code for each row: the place of its level, or one past the last for an unseen level."""

    column: str
    role: Literal["value", "hour", "weekday"]
    levels: list[str | None]  # None is the blank
    labels: list[str]  # as the user spells them
    counts: np.ndarray  # over the whole input; the last is of levels too rare to keep

    def __post_init__(self) -> None:
        check_array("counts", self.counts, np.int64, len(self.levels) + 1)

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _codes_of_labels(self) -> dict[str | None, int]:
        pairs = enumerate(zip(self.levels, self.labels, strict=True))
        return {level and label: code for code, (level, label) in pairs}

    def encode(self, column: pl.Series) -> np.ndarray:
        if len(column) <= _FEW_ROWS and column.dtype == pl.String:  # spares polars' fixed costs
            known = [self._codes_of_labels.get(cell) for cell in column.to_list()]
            if None not in known:
                return np.array(known)
        text = as_text(column).fill_null("")
        distinct = text.unique()
        codes = [self._codes.get(level, len(self.levels)) for level in as_levels(distinct)]
        return text.replace_strict(distinct, codes, return_dtype=pl.Int32).to_numpy()


class Cells(NamedTuple):
    """A table as the detector sees it. Among the numbers, NaN is a blank and infinity a stray."""

    numbers: np.ndarray  # (row, number)
    codes: np.ndarray  # (row, category)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows])


@dataclass(frozen=True, eq=False)
class Schema(Record):
    columns: list[Column]
    numbers: list[Number]
    categories: list[Category]
    decimal: Decimal = "."
    date_order: DateOrder | None = None
    spelling_given: tuple[bool, bool] = (False, False)  # by the user, so that data cannot overrule

    @classmethod
    def of_numbers(cls, names: list[str]) -> Self:
        return cls([Column(name, "number", "numbers") for name in names], [*map(Number, names)], [])

    @classmethod
    def infer(
        cls,
        sample: pl.DataFrame,
        count_values: Callable[[list[str]], list[pl.DataFrame]],
        overrides: Mapping[str, Kind],
        decimal: Decimal | None,
        date_order: DateOrder | None,
    ) -> Self:
        """`count_values(names)` gives each column's values with their counts, over all rows."""
        chosen = {
            found: Treatment(check_choice(f"the kind of {found!r}", kind, KINDS), "as asked")
            for found, kind in zip(
                match_names(overrides, sample.columns), overrides.values(), strict=True
            )
        }
        used = [each for each in _examined(sample) if chosen.get(each.name, "?")[0] != "ignore"]
        given = decimal is not None, date_order is not None
        decimal = check_choice("decimal", decimal or find_decimal(used, None), (".", ","))
        date_order = date_order or find_date_order(used, None)
        order = check_choice("date_order", date_order or "dmy", ("dmy", "mdy"))
        columns = [
            Column(each.name, *(chosen.get(each.name) or infer_kind(each, decimal, order)))
            for each in sample
        ]
        names = {kind: [each.name for each in columns if each.kind == kind] for kind in KINDS}
        times = {name: parse_times(sample[name], order) for name in names["time"]}
        numbers = [*map(Number, names["number"]), *_time_numbers(times)]
        categories = [*map(_category, names["category"], count_values(names["category"]))]
        categories += [each for name in times for each in _time_categories(name, times[name])]
        if not numbers and not categories:
            kinds = ", ".join(f"{each.name!r} is {each.why}" for each in columns[:5])
            raise ValueError(f"there is no column to score: {kinds or 'the table has none'}")
        return cls(columns, numbers, categories, decimal, date_order, given)

    def select(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        """The columns that are scored, under their names in training."""
        names = [each.name for each in self.columns if each.kind != "ignore"]
        return dict(
            zip(names, map(frame.get_column, match_names(names, frame.columns)), strict=True)
        )

    def spelled_like(self, frame: pl.DataFrame) -> Self:
        """This schema for a table that may spell its numbers and dates in another way."""
        found, kinds = self.select(_examined(frame)), {c.name: c.kind for c in self.columns}
        decimal, order = self.decimal, self.date_order
        if not self.spelling_given[0]:
            decimal = find_decimal((found[n] for n in found if kinds[n] == "number"), decimal)
        if not self.spelling_given[1]:
            order = find_date_order((found[n] for n in found if kinds[n] == "time"), order)
        return type(self)(self.columns, self.numbers, self.categories, decimal, order, (True, True))

    def read(self, frame: pl.DataFrame) -> Cells:
        found, order = self.select(frame), self.date_order or "dmy"
        times = {
            c.name: parse_times(found[c.name], order) for c in self.columns if c.kind == "time"
        }
        numbers = np.empty((len(self.numbers), len(frame)))
        for values, number in zip(numbers, self.numbers, strict=True):
            if number.role == "value":
                values[:] = parse_numbers(found[number.column], self.decimal)
            elif number.since is None:
                values[:] = times[number.column]
            else:
                values[:] = _known(times[number.column]) - _known(times[number.since])
        codes = np.empty((len(self.categories), len(frame)), np.int32)
        for own, category in zip(codes, self.categories, strict=True):
            if category.role == "value":
                own[:] = category.encode(found[category.column])
            else:
                own[:] = _time_codes(times[category.column], category.role)
        return Cells(np.ascontiguousarray(numbers.T), np.ascontiguousarray(codes.T))


def match_names(wanted: Mapping[str, object] | list[str], present: list[str]) -> list[str]:
    """Each wanted column's name in the table: the same, or the same but for case and spaces."""
    exact, loose = set(present), dict[str, list[str]]()
    for name in present if not exact.issuperset(wanted) else []:
        loose.setdefault(name.strip().casefold(), []).append(name)
    options = {n: [n] if n in exact else loose.get(str(n).strip().casefold(), []) for n in wanted}
    if missing := [name for name, found in options.items() if len(found) != 1]:
        listed = ", ".join(map(repr, present[:12])) + (", ..." if len(present) > 12 else "")
        raise ValueError(
            f"no column named {', '.join(map(repr, missing[:12]))}; there are {listed}"
        )
    return [found[0] for found in options.values()]


def _examined(frame: pl.DataFrame) -> pl.DataFrame:
    return frame if len(frame) < _EXAMINED else frame.gather_every(1 + len(frame) // _EXAMINED)


def _category(name: str, counted: pl.DataFrame) -> Category:
    values, counts = counted
    table = pl.DataFrame({"level": as_levels(values), "label": as_text(values), "count": counts})
    table = table.sort("count", "label", descending=[True, False])
    table = table.group_by("level", maintain_order=True).agg(pl.first("label"), pl.sum("count"))
    kept = table.sort("count", "level", descending=[True, False]).head(MAX_LEVELS)
    labels = [label if level else "blank" for level, label in kept.select("level", "label").rows()]
    rest = int(table["count"].sum()) - int(kept["count"].sum())
    return Category(
        name, "value", kept["level"].to_list(), labels, np.r_[kept["count"], rest].astype(np.int64)
    )


def _known(times: np.ndarray) -> np.ndarray:
    return np.where(times == STRAY, np.nan, times)


def _span(times: np.ndarray) -> float:
    """The length of the middle nine tenths."""
    known = times[np.isfinite(times)]
    return float(np.ptp(np.quantile(known, [0.05, 0.95]))) if len(known) else np.inf


def _time_numbers(times: dict[str, np.ndarray]) -> list[Number]:
    """Each date, and the time from the earlier column that it follows closely, if there is one."""
    numbers = [Number(name, "date") for name in times]
    names = list(times)[: _MOST_DURATIONS + 1]
    for place, name in enumerate(names[1:], 1):
        spans = {
            other: _span(_known(times[name]) - _known(times[other])) for other in names[:place]
        }
        since = min(spans, key=spans.__getitem__)
        if spans[since] < 0.7 * min(_span(times[name]), _span(times[since])):
            numbers.append(Number(name, "duration", since))
    return numbers


def _time_codes(times: np.ndarray, role: str) -> np.ndarray:
    """The last code stands for no time."""
    size, count, start = (3600, 24, 0) if role == "hour" else (DAY, 7, 3)  # 1970 began on Thursday
    known = np.isfinite(times)
    return np.where(known, (np.where(known, times, 0) // size + start) % count, count).astype(int)


def _time_categories(name: str, times: np.ndarray) -> list[Category]:
    """The hour and the weekday, if the rows cover enough days to tell what is usual."""
    known, labels = times[np.isfinite(times)], dict[Literal["hour", "weekday"], list[str]]()
    if (known % DAY).any() and (_span(known) >= DAY or (0 <= known.min() <= known.max() < DAY)):
        labels["hour"] = [f"{hour:02}:00" for hour in range(24)]
    if len(known) and _span(known) >= 14 * DAY:
        labels["weekday"] = WEEKDAYS
    return [
        Category(
            name,
            role,
            [*each],
            each,
            np.bincount(_time_codes(known, role), minlength=len(each) + 1),
        )
        for role, each in labels.items()
    ]
