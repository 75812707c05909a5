"""A file of rules from what a scan has learnt. Each holds in the rows that were not flagged."""

import json
import math
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from outvote.checks.columns.check import MEMORY
from outvote.checks.columns.invariants import SUM
from outvote.checks.columns.parsed import Parsed
from outvote.default.detector import Detector
from outvote.scanning.collector import Held
from outvote.scanning.rules.checking import Cells
from outvote.scanning.rules.conditions import Condition, quoted_name
from outvote.table.column import Column
from outvote.table.kinds.category import Category, CategoryColumn
from outvote.table.kinds.number import Number, NumberColumn
from outvote.table.kinds.time import TimeColumn
from outvote.table.text import as_levels
from outvote.wording.words import counted, listed

_LEAST_ROWS = 20  # that show a range or a key, and for each allowed value
_MOST_VALUES, _LONGEST_VALUE, _MOST_RULES = 12, 60, 12
_HEAD = """\
# Proposed by outvote from {rows} of {name} that were not flagged.
# Keep what is true of your data, change the rest, and pass the file with --rules.

# These only warn. Set fails = true here, or under one column or rule, to fail the batch.
fails = false"""


def proposed_rules(name: str, model: Detector, ordinary: Held) -> str:
    if not (model.schema_ and model.cells_):
        raise ValueError(f"{name}: rules are for tables")
    table = Parsed(ordinary.rows, model.schema_)
    blocks = [_HEAD.format(rows=counted(len(table), "row"), name=_comment(name))]
    for column in (each for each in model.columns_ if each.name in table.roles):
        if lines := [*_of_column(column, table, model)]:
            key = (
                column.name
                if re.fullmatch(r"[\w-]+", column.name, re.ASCII)
                else _text(column.name)
            )
            blocks.append("\n".join([f"[columns.{key}]", *lines]))
    cells = Cells(table.frame, model.schema_, table.table.spelling)
    holding = (
        (said, sql) for said, sql in dict(_conditions(table, model)).items() if _holds(sql, cells)
    )
    for said, sql in islice(holding, _MOST_RULES):
        blocks.append(f"[[rules]]\nname = {_text(said)}\nholds = {_text(sql)}")
    return "\n\n".join(blocks) + "\n"


def _of_column(column: Column, table: Parsed, model: Detector) -> Iterator[str]:
    """To state the role of a code or an identifier would cost it the checks of its form."""
    name, text = column.name, table.text(column.name).drop_nulls()
    if type(column) in (NumberColumn, CategoryColumn, TimeColumn):
        yield f'role = "{column.kind}"'
    if len(text) < _LEAST_ROWS:
        return
    if column.names_rows and text.str.to_lowercase().is_unique().all():
        yield "unique = true"
    if type(table.quantities.get(name)) is Number:
        yield from _range(table, name)
    for each in table.schema.categories:
        if each.column == name and type(each) is Category and not each.running:
            yield from _allowed(table, name)
            yield from islice(_dependencies(table, name, model), 1)


def _range(table: Parsed, name: str) -> Iterator[str]:
    """As wide again as what was seen, on each side, but not past 0 or a whole share."""
    ascending, values = table.ascending(name), table.values(name)
    if len(ascending) < _LEAST_ROWS or not 0 < (span := ascending[-1] - ascending[0]) < 1e15:
        return
    low, high, step = ascending[0], ascending[-1], 10.0 ** math.floor(math.log10(span))
    least, most = math.floor((low - span) / step) * step, math.ceil((high + span) / step) * step
    if low >= 0:
        least = max(least, 0)
        most = next((whole for whole in (1, 100) if high == whole and low < high / 2), most)
    seen = " to ".join(table.number(name).spell(each, exact=True) for each in (low, high))
    steps = np.diff(values[~np.isnan(values)])
    if (steps >= 0).all() or (steps <= 0).all():  # later rows would go on from there
        yield from ["min = 0"] * bool(low >= 0)
    else:
        yield from (f"min = {least:z.15g}", f"max = {most:z.15g}  # {_comment(seen)} was seen")


def _allowed(table: Parsed, name: str) -> Iterator[str]:
    """Only where no value is so rare that others like it are to be expected."""
    text = table.text(name).drop_nulls()
    levels = as_levels(text).rename("level").to_frame().with_columns(text=text)
    counts = levels["level"].value_counts()["count"]
    if len(counts) <= min(_MOST_VALUES, len(text) / _LEAST_ROWS) and (counts > 2).all():
        labels = levels.unique("level", keep="first")["text"].sort().to_list()
        if max(map(len, labels)) <= _LONGEST_VALUE:
            yield f"allowed = [{', '.join(map(_text, labels))}]"


def _dependencies(table: Parsed, name: str, model: Detector) -> Iterator[str]:
    assert model.cells_
    for check in (each for each in model.cells_.ties if each.kind == "dependency"):
        target, *keys = (table.schema.features[index] for index in check.features)
        if target.column != name or type(keys[0]) is not Category:
            continue
        pairs = table.text(name).str.to_lowercase().rename("value").to_frame()
        pairs = pairs.with_columns(key=table.text(keys[0].column).str.to_lowercase()).drop_nulls()
        groups = pairs["key"].n_unique()
        if pairs.n_unique() == groups <= len(pairs) / 4 and pairs["value"].n_unique() > 1:
            yield f"depends_on = {_text(keys[0].column)}"


def _conditions(table: Parsed, model: Detector) -> Iterator[tuple[str, str]]:
    """Names and conditions that may hold: sums, products and orders."""
    assert model.cells_
    invariants = model.memory_.get(MEMORY, [])
    for _, total, terms, tolerance in (each for each in invariants if each[0] == SUM):
        added = " + ".join(map(quoted_name, terms))
        yield f"{total} is the sum of {listed(terms)}", _near(total, f"({added})", tolerance)
    for check in (each for each in model.cells_.ties if each.kind == "relation"):
        names = [table.schema.features[index].column for index in check.features]
        if len(names) == 3 and {*names} <= {*table.quantities}:
            decimals, product = (
                table.number(names[0]).decimals,
                " * ".join(map(quoted_name, names[1:])),
            )
            if decimals >= 0 and len(np.unique(table.ascending(names[0]))) >= _LEAST_ROWS:
                yield (
                    "{} is {} times {}".format(*names),
                    _near(names[0], product, 0.5 / 10**decimals),
                )
    for _, lesser, greater, _ in (each for each in invariants if each[0] != SUM):
        words = "not after" if lesser in table.dates else "at most"
        yield f"{lesser} is {words} {greater}", f"{quoted_name(lesser)} <= {quoted_name(greater)}"


def _near(name: str, other: str, tolerance: float) -> str:
    """A little more than the tolerance, since floats do not add up exactly."""
    limit = np.format_float_positional(1.2 * tolerance, 2, fractional=False, trim="-")
    return f"abs({quoted_name(name)} - {other}) < {limit}"


def _holds(sql: str, cells: Cells) -> bool:
    try:
        condition = Condition.parse(sql, cells.sample.columns)
        return not cells.breaches(condition)(cells.sample).any()
    except ValueError:  # too long, or between a date and a time of day
        return False


def _text(text: str) -> str:
    """As TOML writes it."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)
