"""Whether a table has entities and an order in time, judged by what they predict."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from outvote.checks.series.calendar import repeats_date
from outvote.checks.series.candidates import (
    MANY,
    TRIED_ROWS,
    Candidate,
    has_graded_key,
    make_candidate,
    try_column,
)
from outvote.checks.series.memory import METER, ROWS, STATE, Layout
from outvote.checks.series.spool import ROW_NUMBER, Spool
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.time import Date
from outvote.table.kinds.unscored import RunningNumber
from outvote.table.names import match_names
from outvote.table.schema import Schema
from outvote.table.times import DAY

AUTO = "auto"
_MOST_KEYS, _MOST_PAIRED, _MOST_TIMES, _MOST_NUMBERS = 12, 5, 3, 64
_FOLLOWS = 0.7  # the correlation at which one number explains half of another
_STRAYS = 0.002  # of the rows at each end, which may be errors and so set no correlation


def asked_for(schema: Schema, options: Mapping[str, Any], option: str) -> str | None:
    """AUTO, None, or a column under the schema's name for it."""
    name, kinds = options.get(option, AUTO), {each.name: each for each in schema.columns}
    if name is None or (name not in kinds and str(name).lower() == "none"):
        return None
    if name == AUTO or (option == "sequence" and name == ROWS and name not in kinds):
        return str(name)
    if not isinstance(name, str):
        raise ValueError(f'{option} must be "auto", None or the name of a column; got {name!r}')
    (name,) = match_names([name], list(kinds))
    column = kinds[name]
    if column.kind == "ignore" and not (option == "sequence" and isinstance(column, RunningNumber)):
        flag = "--category" if option == "entity" else "--number or --time"
        raise ValueError(f"the {option} {name!r} is not read ({column.why}); name it in {flag} too")
    if option == "sequence" and column.kind == "category":
        raise ValueError(f"the sequence {name!r} holds neither times nor numbers")
    return name


def quantities(schema: Schema) -> dict[str, Number]:
    return {each.column: each for each in schema.numbers if type(each) in (Number, Duration)}


def order_of(schema: Schema, sequence: str) -> Number:
    """What a sequence is read by."""
    dates = {each.column: each for each in schema.numbers if isinstance(each, Date)}
    if number := (quantities(schema) | dates).get(sequence):
        return number
    is_column = any(each.name == sequence for each in schema.columns)
    return Number(sequence, decimals=0) if is_column else ROW_NUMBER


def possible_columns(
    schema: Schema, entity: str | None, sequence: str | None
) -> tuple[list[str], list[str]]:
    """The columns that may name entities, labels first, and those that may order them."""
    times = [each.column for each in schema.numbers if type(each) is Date][:_MOST_TIMES]
    times = times if sequence == AUTO else [sequence] if sequence else []
    keys = [each.column for each in schema.categories if type(each) is Category and each.levels[1:]]
    if times:  # without a time, nothing shows that a number is a name
        keys += [name for name, each in quantities(schema).items() if each.decimals == 0]
    keys = [name for name in keys if name not in times]
    return keys[:_MOST_KEYS] if entity == AUTO else [entity] if entity else [], times


def find_layout(spool: Spool, schema: Schema, entity: str | None, sequence: str | None) -> Layout:
    keys, times = possible_columns(schema, entity, sequence)
    numbers = dict(list(quantities(schema).items())[:_MOST_NUMBERS])
    is_asked, candidates, calendar = entity not in (AUTO, None), [], dict[str | None, list[str]]()
    for name in [*times, None][: max(len(times), 1)]:
        when = spool.times(order_of(schema, name)) if name else np.zeros(spool.total)
        if sequence == AUTO and name and not np.nanmax(np.abs(when), initial=0) > DAY:
            name, when = None, np.zeros(spool.total)  # times of day alone order nothing
        is_dated = name is not None and isinstance(order_of(schema, name), Date)
        calendar[name] = [
            column
            for column, number in numbers.items()
            if is_dated and number.decimals == 0 and _is_calendar(spool.values(number), when)
        ]
        own = [key for key in keys if is_asked or key not in calendar[name]]
        choices = [[key] for key in own] + ([] if is_asked else [[]])
        tried = [
            candidate
            for each in choices
            if (candidate := make_candidate(spool, each, name, when, is_asked))
        ]
        if any(each.regularity > 0.5 and not each.entity for each in tried):
            tried = [each for each in tried if not _is_by_a_flag(each, numbers)]
        if name and not is_asked and not any(each.regularity > 0.5 for each in tried):
            few = sorted((each for each in tried if each.entity), key=lambda each: each.size)
            for first, second in combinations(few[:_MOST_PAIRED], 2):
                pair = make_candidate(spool, first.entity + second.entity, name, when, False)
                tried += [pair] if pair and pair.regularity > 0.5 else []
        candidates += tried
    if not candidates:
        return Layout([], None, {}, [])
    for column, number in numbers.items():
        values = spool.values(number)
        for candidate in candidates:
            if column not in (*candidate.entity, candidate.sequence, *calendar[candidate.sequence]):
                try_column(candidate, column, values, is_asked, sequence not in (AUTO, None))
    for candidate in candidates:
        if len(candidate.entity) == 1 and candidate.entity[0] in numbers:
            candidate.is_graded = has_graded_key(candidate, spool, numbers)
    best = max(candidates, key=lambda each: each.merit)
    if entity == AUTO and best.size >= MANY:
        _leave_explained(best, spool, numbers)
    return Layout(best.entity, best.sequence, best.columns, calendar[best.sequence])


def _is_by_a_flag(candidate: Candidate, numbers: dict[str, Number]) -> bool:
    """Where all rows make one regular series, a number that is 0 or 1 names no one."""
    return candidate.size <= 2 and any(name in numbers for name in candidate.entity)


def _leave_explained(candidate: Candidate, spool: Spool, numbers: dict[str, Number]) -> None:
    """A number that follows one which is not judged here is for the model's own relations."""
    panel, rests = candidate.panel, {}
    if len(candidate.columns) in (0, len(numbers)):
        return
    for name, number in numbers.items():
        values = spool.values(number)[panel.rows]
        rest = np.nan_to_num(values - panel.each(panel.quantile(values, 0.5)))
        rest = rest.clip(*np.quantile(rest, [_STRAYS, 1 - _STRAYS]))
        rests[name] = (rest - rest.mean()) / (np.linalg.norm(rest - rest.mean()) or 1)
    others = [rests[name] for name in numbers if name not in candidate.columns]
    for name in [name for name, how in candidate.columns.items() if how not in (METER, STATE)]:
        if max(abs(rests[name] @ other) for other in others) > _FOLLOWS:
            del candidate.columns[name]


def _is_calendar(values: np.ndarray, clock: np.ndarray) -> bool:
    some = slice(None, None, 1 + len(values) // TRIED_ROWS)
    agrees = repeats_date(values[some], clock[some])
    # A flag that is mostly 1 is not the month, though all rows are from January.
    return bool(agrees.all() or (agrees.mean() > 0.6 and np.ptp(values[some][agrees]) > 0))
