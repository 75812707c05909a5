"""What other tables show of this one, as evidence for its scan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from outvote.checks.across import Setting, TableCheck
from outvote.checks.columns.fault import Cases, Fault, Found
from outvote.checks.evidence import Evidence
from outvote.checks.tables.links import Link, Relations, find_links, parent_rows, pointing
from outvote.checks.tables.relation import Key
from outvote.checks.tables.totals import Breaches, Total, find_totals
from outvote.table.table import Table
from outvote.table.text import as_text

ORPHAN, TOTAL = "orphan", "total"
_CERTAIN = 0.99  # the probability of a breach of a declared key
_MOST_ORPHANS = 0.1  # of the rows. With more, the parent is a partial list, and no row is flagged.


class Located(NamedTuple):
    """A fault whose rows are already known."""

    fault: Fault
    found: Found

    @classmethod
    def of(cls, found: Found, kind: str, columns: Key, other: str, **facts: Any) -> Self:
        """`other` is the table that shows it."""
        return cls(Fault(kind, columns, lambda _: found, "cell", other, facts), found)

    def evidence(self, rows: pl.DataFrame) -> Evidence:
        """From its rows, as the input has them."""
        fault, found = self
        cells = pl.DataFrame([as_text(rows[name]) for name in fault.columns])
        expected = pl.Series(found.expected or [None] * len(rows), dtype=pl.String)
        chances = np.full(len(rows), fault.probability)
        return fault.evidence([Cases(found.rows, cells, expected, chances)])


class Survey(NamedTuple):
    links: list[Link]
    totals: list[Total]
    faults: dict[str, list[Located]]  # by table


def survey(tables: Relations, declared: Sequence[Link]) -> Survey:
    """How the tables hang together, and where they fail to."""
    links, totals = find_links(tables, declared), []
    faults = {name: list[Located]() for name in tables}
    for link in links:
        faults[link.table].append(_orphans(link, tables))
    with np.errstate(all="ignore"):
        for total, breaches in find_totals(tables, links):
            totals.append(total)
            faults[total.link.parent].append(_wrong_totals(total, breaches))
    kept = {name: [each for each in own if len(each.found.rows)] for name, own in faults.items()}
    return Survey(links, totals, kept)


def _orphans(link: Link, tables: Relations) -> Located:
    is_pointing = pointing(link, tables)
    rows = np.flatnonzero(is_pointing & (parent_rows(link, tables) < 0))
    fault, found = Located.of(Found(rows), ORPHAN, link.columns, link.parent, link=link)
    if link.is_declared:
        fault = replace(fault, probability=_CERTAIN)
    elif len(rows) > _MOST_ORPHANS * is_pointing.sum():
        fault = replace(fault, blames="column", probability=0.0)
    return Located(fault, found)


def _wrong_totals(total: Total, breaches: Breaches) -> Located:
    step = total.formula.step
    decimals = round(-np.log10(step)) if step else 6
    expected = [f"{each:z.{decimals}f}" for each in breaches.expected]
    found = Found(breaches.rows, expected)
    return Located.of(found, TOTAL, (total.column,), total.link.table, total=total)


class Related(TableCheck):
    """`scan_all` has measured beforehand, with all tables at hand. This passes its evidence on."""

    name, options = "tables", ("related",)

    def __init__(self, evidence: list[Evidence]) -> None:
        self._evidence = evidence

    @classmethod
    def begin(cls, setting: Setting) -> Self | None:
        return cls(evidence) if (evidence := setting.options.get("related")) else None

    def see(self, part: Table) -> None:
        pass

    def measure(self) -> list[Evidence]:
        return self._evidence
