"""Whether a table has entities and an order in time, judged by what they predict."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from outvote.pipeline.across.context.calendar import repeats_date
from outvote.pipeline.across.context.memory import METER, Layout
from outvote.pipeline.across.context.spool import Spool
from outvote.pipeline.across.context.trials import (
    MANY,
    TRIED_ROWS,
    WHO,
    Trial,
    begin_trial,
    is_graded,
    try_column,
)
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.time import Date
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
    if name == AUTO:
        return AUTO
    if not isinstance(name, str):
        raise ValueError(f'{option} must be "auto", None or the name of a column; got {name!r}')
    (name,) = match_names([name], list(kinds))
    column = kinds[name]
    if column.kind == "ignore":
        flag = "--category" if option == "entity" else "--number or --time"
        raise ValueError(f"the {option} {name!r} is not read ({column.why}); name it in {flag} too")
    if option == "sequence" and column.kind == "category":
        raise ValueError(f"the sequence {name!r} holds neither times nor numbers")
    return name


def quantities(schema: Schema) -> dict[str, Number]:
    return {each.column: each for each in schema.numbers if type(each) in (Number, Duration)}


def orders(schema: Schema) -> dict[str, Number]:
    """What a sequence can be read by."""
    dates = {each.column: each for each in schema.numbers if isinstance(each, Date)}
    return quantities(schema) | dates


def candidates(
    schema: Schema, entity: str | None, sequence: str | None
) -> tuple[list[str], list[str]]:
    """The columns that may name entities, the likeliest first, and those that may order them."""
    times = [each.column for each in schema.numbers if type(each) is Date][:_MOST_TIMES]
    times = times if sequence == AUTO else [sequence] if sequence else []
    keys = [each.column for each in schema.categories if type(each) is Category and each.levels[1:]]
    if times:  # without a time, nothing shows that a number is a name
        keys += [name for name, each in quantities(schema).items() if each.decimals == 0]
    keys = sorted((name for name in keys if name not in times), key=lambda n: not WHO.search(n))
    return keys[:_MOST_KEYS] if entity == AUTO else [entity] if entity else [], times


def find_layout(spool: Spool, schema: Schema, entity: str | None, sequence: str | None) -> Layout:
    keys, times = candidates(schema, entity, sequence)
    numbers = dict(list(quantities(schema).items())[:_MOST_NUMBERS])
    is_asked, trials, calendar = entity not in (AUTO, None), [], dict[str | None, list[str]]()
    for name in [*times, None][: max(len(times), 1)]:
        when = spool.times(orders(schema)[name]) if name else np.zeros(spool.total)
        if sequence == AUTO and name and not np.nanmax(np.abs(when), initial=0) > DAY:
            name, when = None, np.zeros(spool.total)  # times of day alone order nothing
        is_dated = name is not None and name not in numbers
        calendar[name] = [
            column
            for column, number in numbers.items()
            if is_dated and number.decimals == 0 and _is_calendar(spool.values(number), when)
        ]
        own = [key for key in keys if is_asked or key not in calendar[name]]
        choices = [[key] for key in own] + ([] if is_asked else [[]])
        tried = [
            trial for each in choices if (trial := begin_trial(spool, each, name, when, is_asked))
        ]
        if any(each.regularity > 0.5 and not each.entity for each in tried):
            tried = [each for each in tried if not _is_by_a_flag(each, numbers)]
        if name and not is_asked and not any(each.regularity > 0.5 for each in tried):
            few = sorted((each for each in tried if each.entity), key=lambda each: each.size)
            for first, second in combinations(few[:_MOST_PAIRED], 2):
                pair = begin_trial(spool, first.entity + second.entity, name, when, False)
                tried += [pair] if pair and pair.regularity > 0.5 else []
        trials += tried
    if not trials:
        return Layout([], None, {}, [])
    for column, number in numbers.items():
        values = spool.values(number)
        for trial in trials:
            if column not in (*trial.entity, trial.sequence, *calendar[trial.sequence]):
                try_column(trial, column, values, is_asked, sequence not in (AUTO, None))
    for trial in trials:
        if len(trial.entity) == 1 and trial.entity[0] in numbers:
            trial.is_graded = is_graded(trial, spool, numbers)
    best = max(trials, key=lambda each: each.merit)
    if entity == AUTO and best.size >= MANY:
        _leave_explained(best, spool, numbers)
    return Layout(best.entity, best.sequence, best.columns, calendar[best.sequence])


def _is_by_a_flag(trial: Trial, numbers: dict[str, Number]) -> bool:
    """Where all rows make one regular series, a number that is 0 or 1 names no one."""
    return trial.size <= 2 and any(
        name in numbers and not WHO.search(name) for name in trial.entity
    )


def _leave_explained(trial: Trial, spool: Spool, numbers: dict[str, Number]) -> None:
    """A number that follows one which is not judged here is for the model's own relations."""
    panel, rests = trial.panel, {}
    if len(trial.columns) in (0, len(numbers)):
        return
    for name, number in numbers.items():
        values = spool.values(number)[panel.rows]
        rest = np.nan_to_num(values - panel.each(panel.quantile(values, 0.5)))
        rest = rest.clip(*np.quantile(rest, [_STRAYS, 1 - _STRAYS]))
        rests[name] = (rest - rest.mean()) / (np.linalg.norm(rest - rest.mean()) or 1)
    others = [rests[name] for name in numbers if name not in trial.columns]
    for name in [name for name, how in trial.columns.items() if how != METER]:
        if max(abs(rests[name] @ other) for other in others) > _FOLLOWS:
            del trial.columns[name]


def _is_calendar(values: np.ndarray, clock: np.ndarray) -> bool:
    some = slice(None, None, 1 + len(values) // TRIED_ROWS)
    return bool(repeats_date(values[some], clock[some]).mean() > 0.6)
