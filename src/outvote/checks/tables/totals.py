"""Columns that are totals of another table's lines, and the rows in which they are not."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from outvote.checks.tables.formulas import KEPT, Formula, Groups, find_formulas
from outvote.checks.tables.links import Link, Relations, parent_rows
from outvote.checks.tables.names import is_own_key
from outvote.core.seeds import generator, sample_rows

_PROBED_ROWS, _PROBED_LINES = 300, 30_000  # in which formulas are looked for


class Total(NamedTuple):
    """A `column` of the link's parent, which the `formula` gives from the lines of each row."""

    link: Link
    column: str
    formula: Formula


class Breaches(NamedTuple):
    rows: np.ndarray
    expected: np.ndarray


def find_totals(tables: Relations, links: Sequence[Link]) -> Iterator[tuple[Total, Breaches]]:
    """Each total that holds in nearly all rows, with the others."""
    for link in links:
        owners, parent = parent_rows(link, tables), tables[link.parent]
        counts = np.bincount(owners[owners >= 0], minlength=parent.length)
        own, lines = _amounts(link.parent, tables, links), _of_lines(link, tables, links)
        if not (own and counts.any()):
            continue
        having = np.flatnonzero(counts)
        size = int(np.clip(_PROBED_LINES / counts[having].mean(), 30, _PROBED_ROWS))
        probed = having[sample_rows(generator(0), len(having), size)]
        whole = Groups(
            own, {n: v[owners >= 0] for n, v in lines.items()}, owners[owners >= 0], counts
        )
        # The lines of a key that was entered twice are all with its first row.
        is_first = np.isin(np.arange(parent.length), parent.distinct(link.keys).firsts)
        formulas = find_formulas(_some(whole, probed))
        for column, formula in formulas.items():
            if _follows_from_others(column, formulas):
                continue
            if breaches := _breaches(parent.numbers[column], formula, whole, is_first):
                yield Total(link, column, formula), breaches


def _amounts(name: str, tables: Relations, links: Sequence[Link]) -> dict[str, np.ndarray]:
    """A table's numbers, less its keys. A word is unknown, as is a blank unless those are usual."""
    keys = {column for each in links if each.table == name for column in each.columns}
    keys |= {column for each in links if each.parent == name for column in each.keys}
    return {
        column: np.nan_to_num(
            values, nan=0 if np.isnan(values).mean() > 1 - KEPT else np.nan, posinf=np.nan
        )
        for column, values in tables[name].numbers.items()
        if column not in keys and not is_own_key(column, name)
    }


def _of_lines(link: Link, tables: Relations, links: Sequence[Link]) -> dict[str, np.ndarray]:
    """The lines' amounts, and those of the other rows that they point to, such as prices."""
    found = _amounts(link.table, tables, links)
    for other in (
        each for each in links if each.table == link.table and each.parent != link.parent
    ):
        rows = parent_rows(other, tables)
        for column, values in _amounts(other.parent, tables, links).items():
            found.setdefault(f"{other.parent}.{column}", np.where(rows < 0, np.nan, values[rows]))
    return found


def _some(groups: Groups, rows: np.ndarray) -> Groups:
    is_kept = np.isin(groups.owners, rows)
    return Groups(
        {name: values[rows] for name, values in groups.own.items()},
        {name: values[is_kept] for name, values in groups.lines.items()},
        rows.searchsorted(groups.owners[is_kept]),
        groups.counts[rows],
    )


def _follows_from_others(column: str, formulas: dict[str, Formula]) -> bool:
    """`total = lines + freight` can be solved for the freight too. The first way is enough."""

    def rank(name: str) -> tuple[bool, int, int]:
        formula = formulas[name]
        return formula.scale < 0, formula.adjusted.size, [*formulas].index(name)

    terms = [name for _, name in formulas[column].adjusted.terms if name in formulas]
    return any(
        rank(name) < rank(column) and column in (each for _, each in formulas[name].adjusted.terms)
        for name in terms
    )


def _breaches(
    totals: np.ndarray, formula: Formula, groups: Groups, is_first: np.ndarray
) -> Breaches | None:
    """None if there are too many for the formula to be a rule."""
    expected, has_lines = formula.expected(groups), groups.counts > 0
    is_known = np.isfinite(totals) & np.isfinite(expected) & is_first
    is_off = is_known & (np.abs(totals - expected) > formula.tolerance(totals, groups.counts))
    if (is_off & has_lines).sum() > (1 - KEPT) * (is_known & has_lines).sum():
        return None
    if (is_off & ~has_lines).sum() > (1 - KEPT) / 2 * is_known.sum():
        is_off &= has_lines  # only some rows have their lines in this table
    rows = np.flatnonzero(is_off)
    return Breaches(rows, expected[rows])
