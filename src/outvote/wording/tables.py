"""What is said of keys and totals that involve another table."""

from typing import TYPE_CHECKING

from outvote.checks.tables.formulas import Expression
from outvote.checks.tables.links import Link
from outvote.checks.tables.totals import Total
from outvote.wording.cells import Remark
from outvote.wording.words import listed

if TYPE_CHECKING:
    from outvote.wording.columns import Case


def link_text(link: Link) -> str:
    """Such as `invoices.buyer points to customers.id (inferred)`."""
    how = "declared" if link.is_declared else "inferred"
    return f"{_key(link.table, link.columns)} points to {_key(link.parent, link.keys)} ({how})"


def total_text(total: Total) -> str:
    """Such as `invoices.total is the sum of price * quantity in lines`."""
    return f"{total.link.parent}.{total.column} is {_formula(total)}"


def orphan_remark(case: "Case") -> Remark:
    link: Link = case.facts["link"]
    key, others = _key(link.parent, link.keys), listed([*link.columns[1:]] or [""])
    cells = listed([case.phrase(place) for place in range(len(link.columns))])
    topic = f"with {others} " * bool(others) + f"is missing from {key}"
    return Remark(f"{cells}, which is missing from {key}", topic, " / ".join(case.cells)[:60])


def total_remark(case: "Case") -> Remark:
    formula = _formula(case.facts["total"])
    text = f"{case.phrase()}, but {formula} is {case.expected}"
    return Remark(text, f"is not {formula}", f"{case.shown} for {case.expected}")


def _key(table: str, columns: tuple[str, ...]) -> str:
    return f"{table}.({', '.join(columns)})" if columns[1:] else f"{table}.{columns[0]}"


def _formula(total: Total) -> str:
    formula, table = total.formula, total.link.table
    text = f"the number of its rows in {table}"
    if formula.line.factors:
        text = f"the sum of {_expression(formula.line)} in {table}"
    scales = [f"{formula.scale:g}"] * (formula.scale != 1)
    steps = [f"times {each}" for each in [*scales, *formula.adjusted.rates]]
    steps += [f"{'plus' if sign > 0 else 'less'} {name}" for sign, name in formula.adjusted.terms]
    return " ".join([text, *steps])


def _expression(line: Expression) -> str:
    terms = (f" {'+' if sign > 0 else '-'} {name}" for sign, name in line.terms)
    return " * ".join(map(str, [*line.factors, *line.rates])) + "".join(terms)
