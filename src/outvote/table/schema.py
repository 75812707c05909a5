"""A table's columns, learnt once and applied to any later table by name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from outvote.core.record import Record
from outvote.core.validation import check_choice
from outvote.table.column import Column, CountValues, Feature, Kind, Reader
from outvote.table.kinds import ASKED_FOR, KINDS
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number, NumberColumn, count_decimals
from outvote.table.names import default_names, match_names
from outvote.table.spelling import Spelling

MAX_COLUMNS = 20_000
Values = list[Any]  # for each feature, its values in some rows


@dataclass(frozen=True, eq=False)
class Schema(Record):
    columns: list[Column]
    features: list[Feature]
    spelling: Spelling  # of the training table
    asked: Spelling  # what the user said of it, which no later table overrules

    @classmethod
    def of_numbers(cls, names: list[str], sample: np.ndarray) -> Self:
        pairs = zip(names, sample.T, strict=True)
        numbers: list[Feature] = [
            Number(name, "", count_decimals(values), []) for name, values in pairs
        ]
        columns: list[Column] = [NumberColumn(name, NumberColumn.usual_why) for name in names]
        return cls(columns, numbers, Spelling("."), Spelling())

    @classmethod
    def infer(
        cls,
        sample: pl.DataFrame,
        rows: pl.DataFrame,
        count: CountValues,
        kinds: Mapping[str, Kind],
        asked: Spelling,
    ) -> Self:
        """The `sample` shows the kinds, unless overruled, and the `rows` all else."""
        chosen = {
            name: ASKED_FOR[check_choice(f"the kind of {name!r}", kind, ASKED_FOR)](
                name, "as asked"
            )
            for name, kind in zip(match_names(kinds, sample.columns), kinds.values(), strict=True)
        }
        used = [c for c in sample if c.name not in chosen or chosen[c.name].kind != "ignore"]
        reader = Reader(sample.to_dict(), asked.completed(used, used))
        columns = [chosen.get(name) or _recognise(name, reader) for name in sample.columns]
        if len(rows) > len(sample):
            reader = Reader(rows.to_dict(), reader.spelling)
        classes: list[type[Column]] = [*ASKED_FOR.values(), *map(type, columns)]
        features = [
            feature
            for kind in dict.fromkeys(classes)
            for feature in kind.features([c for c in columns if type(c) is kind], reader, count)
        ]
        if not features:
            found = ", ".join(f"{each.name!r} is {each.why}" for each in columns[:5])
            raise ValueError(f"there is no column to score: {found or 'the table has none'}")
        times = (reader.columns[each.name] for each in columns if each.kind == "time")
        spelling = reader.spelling
        if spelling.date_order is None and any(map(_has_doubtful_dates, times)):
            spelling = replace(spelling, date_order="dmy")  # as those few have just been read
        return cls(columns, features, spelling, asked)

    @cached_property
    def numbers(self) -> list[Number]:
        return [each for each in self.features if isinstance(each, Number)]

    @cached_property
    def categories(self) -> list[Category]:
        return [each for each in self.features if isinstance(each, Category)]

    @cached_property
    def column_places(self) -> np.ndarray:
        """For each feature, the place of its column among those that have features."""
        places: dict[str, int] = {}
        return np.array([places.setdefault(each.column, len(places)) for each in self.features])

    def find(self, wanted: list[str], present: list[str]) -> list[str]:
        """As `match_names`. Columns that had no names in training are matched by their places."""
        names = [each.name for each in self.columns]
        if names == default_names(len(present)) and not set(names) & set(present):
            placed = dict(zip(names, present, strict=True))
            wanted = [placed.get(name, name) for name in wanted]
        return match_names(wanted, present)


def _recognise(name: str, sample: Reader) -> Column:
    return next(filter(None, (kind.recognise(name, sample) for kind in KINDS)))


def _has_doubtful_dates(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.str.contains(r"^\s*\d\d?[-/.]\d\d?[-/.]\d\d").any()
