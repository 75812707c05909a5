"""The rows of an input that break its owner's rules."""

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from outvote.checks.evidence import NO_ROWS, Evidence, Scope
from outvote.io.source import naming
from outvote.scanning.intake import Intake
from outvote.scanning.rules.blanks import is_among
from outvote.scanning.rules.conditions import Condition
from outvote.scanning.rules.file import ColumnRules, Rules
from outvote.stats.groups import PairCounts
from outvote.table.column import Reader
from outvote.table.kinds.number import MOST, Duration, Number
from outvote.table.kinds.time import Date
from outvote.table.numbers import find_unit
from outvote.table.schema import Schema
from outvote.table.spelling import Spelling
from outvote.table.text import as_levels, as_text, filled_text
from outvote.table.times import DAY, parse_times
from outvote.wording.rules import RULE, setting_name

_MOST_SHOWN = 10_000  # rows of each rule whose cells are kept for their reasons


class Cells:
    """How a table's columns are read for its rules: as the scan reads them, where it does."""

    def __init__(self, sample: pl.DataFrame, schema: Schema, spelling: Spelling | None) -> None:
        self.sample, self._spelling = sample, spelling or schema.spelling
        scored = [each for each in schema.numbers if type(each) in (Number, Duration, Date)]
        found = schema.find([each.column for each in scored], sample.columns)
        self._features = dict(zip(found, scored, strict=True))

    def numbers(self, part: pl.DataFrame, name: str, are_dates: bool = False) -> np.ndarray:
        """NaN for a blank or a word. Dates are in seconds."""
        feature = self._features.get(name) or (Date if are_dates else Number)(
            name, find_unit(self.sample[name])
        )
        values = feature.read(Reader({feature.column: part[name]}, self._spelling))
        return np.where(np.isinf(values), np.nan, values)

    def breaches(self, condition: Condition) -> Callable[[pl.DataFrame], np.ndarray]:
        """A function from a part to whether each of its rows breaks the condition."""
        typings = [self._typing(name, name in condition.texts) for name in condition.columns]
        return lambda part: condition.is_broken([each(part) for each in typings])

    def holds_numbers(self, name: str, are_dates: bool = False) -> bool:
        """Or nothing at all, as a column of one batch may."""
        if name in self._features:
            return are_dates == isinstance(self._features[name], Date)
        count = np.isfinite(self.numbers(self.sample, name, are_dates)).sum()
        return bool(count >= MOST * filled_text(self.sample[name]).count())

    def _typing(self, name: str, is_text: bool) -> Callable[[pl.DataFrame], pl.Series]:
        """Gives the column in a type for SQL. Labels may stand for numbers or truths."""
        feature, cells = self._features.get(name), self.sample[name]
        if isinstance(feature, Date):
            return partial(self._moments, name, _is_clock(self.numbers(self.sample, name, True)))
        if feature is None and not is_text:
            if cells.dtype == pl.Boolean or cells.dtype.is_temporal():
                return lambda part: part[name]
            levels = as_levels(cells).drop_nulls()
            if len(levels) and levels.is_in(["true", "false"]).all():
                return lambda part: as_levels(part[name]) == "true"
        if feature or (not is_text and self.holds_numbers(name)):
            return lambda part: pl.Series(self.numbers(part, name)).fill_nan(None)
        return lambda part: filled_text(part[name])

    def _moments(self, name: str, is_clock: bool, part: pl.DataFrame) -> pl.Series:
        micros = pl.Series(self.numbers(part, name, True) * 1e6).cast(pl.Int64, strict=False)
        moments = micros.cast(pl.Datetime("us"))
        return moments.dt.time() if is_clock else moments


class _Constraint(NamedTuple):
    id: str
    name: str
    columns: tuple[str, ...]
    fails: bool
    measure: Callable[[pl.DataFrame], np.ndarray]  # of each row of a part
    judge: Callable[[np.ndarray], np.ndarray] = np.flatnonzero  # the breaches, from all of those


def find_breaches(
    rules: Rules, intake: Intake, schema: Schema | None, spelling: Spelling | None
) -> list[Evidence]:
    """The `rules` are matched to the input. It is read once more, and again if any is broken."""
    if rules.path is None:
        return []
    with naming(rules.path):
        if schema is None:
            raise ValueError("rules are for tables")
        cells = Cells(intake.sample.cells.frame(), schema, spelling)
        measured = [(each, list[np.ndarray]()) for each in _constraints(rules, cells)]
    for part in intake.source.parts() if measured else ():
        for each, parts in measured:
            with naming(rules.path), naming(f"rule {each.name!r}"):
                parts.append(each.measure(part))
    judged = ((each, each.judge(np.concatenate(parts))) for each, parts in measured)
    broken = [(each, rows) for each, rows in judged if len(rows)]
    shown = np.unique(np.concatenate([NO_ROWS, *(rows[:_MOST_SHOWN] for _, rows in broken)]))
    written = intake.cells_at(shown) if broken else pl.DataFrame()
    return [
        _evidence(each, rows, written[shown.searchsorted(rows[:_MOST_SHOWN])])
        for each, rows in broken
    ]


def _is_clock(seconds: np.ndarray) -> bool:
    """Whether these are times of day without a date."""
    known = seconds[~np.isnan(seconds)]
    return bool(len(known) and np.abs(known).max() <= DAY)


def _constraints(rules: Rules, cells: Cells) -> Iterator[_Constraint]:
    for name, own in rules.columns.items():
        yield from _of_column(name, own, cells)
    for rule in rules.rules:
        with naming(f"rule {rule.name!r}"):
            condition = Condition.parse(rule.holds, cells.sample.columns)
        yield _Constraint(
            rule.name, rule.name, (*condition.columns,), rule.fails, cells.breaches(condition)
        )


def _of_column(name: str, own: ColumnRules, cells: Cells) -> Iterator[_Constraint]:
    def constraint(setting: str, others: tuple[str, ...], *tests: Any) -> _Constraint:
        said = setting_name(name, setting, getattr(own, setting))
        columns = (*dict.fromkeys([name, *others]),)
        return _Constraint(f"{name}:{setting}", said, columns, own.fails, *tests)

    def is_filled(part: pl.DataFrame) -> np.ndarray:
        return filled_text(part[name]).is_not_null().to_numpy()

    if own.required:
        yield constraint("required", (), lambda part: ~is_filled(part))
    for setting, limit in (("min", own.min), ("max", own.max)):
        if limit is not None:
            if not cells.holds_numbers(name, is_date := isinstance(limit, date)):
                what = "dates" if is_date else "numbers"
                raise ValueError(f"column {name!r}: {setting} is {limit}, but it holds no {what}")
            yield constraint(setting, (), partial(_is_past, cells, name, setting, limit))
    if own.allowed and not own.allow_new:
        yield constraint("allowed", (), lambda p: is_filled(p) & ~is_among(p[name], own.allowed))
    if own.unique is not None:
        yield constraint("unique", own.unique, partial(_digests, [name, *own.unique]), _repeated)
    if keys := own.depends_on:
        yield constraint(
            "depends_on",
            keys,
            lambda p: np.c_[_digests([*keys], p), _digests([name], p)],
            _outvoted,
        )


def _is_past(
    cells: Cells, name: str, setting: str, limit: float | date, part: pl.DataFrame
) -> np.ndarray:
    values = cells.numbers(part, name, isinstance(limit, date))
    if isinstance(limit, date):  # a date without a time stands for its whole day
        values = values // DAY * DAY if type(limit) is date else values
        limit = parse_times(pl.Series([str(limit)]), "dmy")[0]
    elif part[name].dtype == pl.Float32:
        limit = float(np.float32(limit))
    return values < limit if setting == "min" else values > limit


def _digests(names: list[str], part: pl.DataFrame) -> np.ndarray:
    """Of each row's cells in any letter case, or 0 if one of them is blank."""
    texts = pl.DataFrame(
        [filled_text(part[name]).str.to_lowercase() for name in dict.fromkeys(names)]
    )
    is_whole = texts.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    return texts.hash_rows().to_numpy() * is_whole.to_numpy()


def _repeated(digests: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~pl.Series(digests).is_first_distinct().to_numpy() & (digests != 0))


def _outvoted(digests: np.ndarray) -> np.ndarray:
    """The rows whose value is not their key's commonest. Where two tie, those of both."""
    rows = np.flatnonzero(digests.all(axis=1))
    keys, values = (np.unique(each, return_inverse=True)[1] for each in digests[rows].T)
    leaders, first, second = PairCounts.of(keys, values).leaders(int(keys.max(initial=0)) + 1)
    return rows[(values != leaders[keys]) | (first == second)[keys]]


def _evidence(constraint: _Constraint, rows: np.ndarray, written: pl.DataFrame) -> Evidence:
    cells = pl.DataFrame([as_text(written[name]) for name in constraint.columns])
    facts = {"subject": constraint.id, "name": constraint.name, "fails": constraint.fails}
    facts |= {"cells": cells, "blames": "row"}
    return Evidence(Scope.COLUMN, RULE, constraint.columns, rows, measurements=facts)
