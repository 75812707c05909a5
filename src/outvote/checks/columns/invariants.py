"""Orders and sums that every row should keep. A saved model holds them as plain lists."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from outvote.checks.columns.fault import LIKELY, Fault, Found
from outvote.checks.columns.parsed import Parsed
from outvote.table.times import DAY

ORDER, SUM = "order", "sum"


def is_breach(table: Parsed, lesser: str, greater: str) -> np.ndarray:
    """For each row, whether the first is the greater by more than rounding could make it."""
    low, high = table.values(lesser), table.values(greater)
    if greater in table.dates:  # a date without a time stands for its whole day
        return low >= high + np.where(high % DAY == 0, DAY, 1)
    ours, theirs = (table.number(name).decimals for name in (lesser, greater))
    coarser = min(each if each >= 0 else np.inf for each in (ours, theirs))
    return low - high > 10.0**-coarser / 2 * (ours != theirs) + 1e-6 * np.abs(high)


def order_fault(lesser: str, greater: str, probability: float = LIKELY) -> Fault:
    def locate(table: Parsed) -> Found:
        return Found(np.flatnonzero(is_breach(table, lesser, greater)))

    facts = {"invariant": [ORDER, lesser, greater, probability]}
    return Fault(ORDER, (lesser, greater), locate, "row", greater, facts, probability)


def sum_fault(total: str, terms: list[str], tolerance: float) -> Fault:
    facts = {"invariant": [SUM, total, terms, tolerance]}
    locate = partial(_broken_sums, total, terms, tolerance)
    return Fault(SUM, (total, *terms), locate, "row", terms[0], facts)


def remembered_faults(invariants: Iterable[list]) -> list[Fault]:
    return [(order_fault if kind == ORDER else sum_fault)(*rest) for kind, *rest in invariants]


def _broken_sums(total: str, terms: list[str], tolerance: float, table: Parsed) -> Found:
    added = np.sum([table.values(name) for name in terms], axis=0)
    rows = np.flatnonzero(np.abs(table.values(total) - added) > tolerance)
    return Found(rows, [*map(table.number(total).replacement, added[rows])])
