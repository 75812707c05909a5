"""A table's columns, learnt once and applied to any later table by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from outvote.core.checks import check_choice
from outvote.core.record import Record
from outvote.features.table.calendar import known_times, time_categories, time_codes, time_numbers
from outvote.features.table.columns import Category, Cells, Column, Number, count_levels
from outvote.features.table.kinds import (
    DURATIONS,
    KINDS,
    RUNNING_LABELS,
    Kind,
    Treatment,
    infer_kind,
)
from outvote.features.table.numbers import Decimal, find_decimal, find_unit, parse_numbers
from outvote.features.table.times import DateOrder, find_date_order, parse_times

MAX_COLUMNS = 20_000
_EXAMINED = 2000  # rows that decide how a table spells numbers and dates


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
        why = {each.name: each.why for each in columns}
        numbers = [
            Number(
                name,
                "duration" if why[name] == DURATIONS else "value",
                None,
                find_unit(sample[name]),
            )
            for name in names["number"]
        ] + time_numbers(times)
        counted = zip(names["category"], count_values(names["category"]), strict=True)
        categories = [count_levels(name, own, why[name] == RUNNING_LABELS) for name, own in counted]
        categories += [each for name in times for each in time_categories(name, times[name])]
        if not numbers and not categories:
            kinds = ", ".join(f"{each.name!r} is {each.why}" for each in columns[:5])
            raise ValueError(f"there is no column to score: {kinds or 'the table has none'}")
        return cls(columns, numbers, categories, decimal, date_order, given)

    def select(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        """The columns that are scored, under their names in training."""
        names = [each.name for each in self.columns if each.kind != "ignore"]
        return dict(zip(names, map(frame.get_column, self.find(names, frame.columns)), strict=True))

    def find(self, wanted: list[str], present: list[str]) -> list[str]:
        """As `match_names`. Columns that had no names in training are matched by their places."""
        names = [each.name for each in self.columns]
        if names == default_names(len(present)) and not set(names) & set(present):
            placed = dict(zip(names, present, strict=True))
            wanted = [placed.get(name, name) for name in wanted]
        return match_names(wanted, present)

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
            if number.column not in times:
                values[:] = parse_numbers(found[number.column], self.decimal, number.unit)
            elif number.since is None:
                values[:] = times[number.column]
            else:
                values[:] = known_times(times[number.column]) - known_times(times[number.since])
        codes = np.empty((len(self.categories), len(frame)), np.int32)
        for own, category in zip(codes, self.categories, strict=True):
            if category.role == "value":
                own[:] = category.encode(found[category.column])
            else:
                own[:] = time_codes(times[category.column], category.role)
        return Cells(np.ascontiguousarray(numbers.T), np.ascontiguousarray(codes.T))


def default_names(width: int) -> list[str]:
    return [f"x{index}" for index in range(width)]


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
