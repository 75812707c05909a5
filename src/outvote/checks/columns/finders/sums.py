"""A column that is exactly the sum of some others in nearly all rows."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np

from outvote.checks.columns.fault import Fault
from outvote.checks.columns.invariants import sum_fault
from outvote.checks.columns.parsed import MOST_PAIRED, Parsed

_PROBES, _MOST_TRIED = 12, 60  # rows in which sums are looked for, and sums that are then tested
_MOST_MATCHES = 200  # a row with more is too plain to show anything
_KEPT = 0.95  # of the rows
_LEAST_TELLING = 20  # distinct totals, of rows in which at least two terms count


def find(sample: Parsed) -> Iterator[Fault]:
    names = [name for name, each in sample.quantities.items() if each.decimals >= 0][:MOST_PAIRED]
    if len(names) < 3:
        return
    values = np.array([sample.values(name) for name in names])
    steps = np.array([10.0 ** -sample.number(name).decimals for name in names])
    found: list[set[int]] = []
    for total, *terms in _candidates(values, steps.min()):
        if any(len(earlier & {total, *terms}) > 2 for earlier in found):
            continue  # it follows from a shorter one
        if tolerance := _tolerance(values[total], values[terms], steps[[total, *terms]]):
            found.append({total, *terms})
            yield sum_fault(names[total], [names[each] for each in terms], tolerance)


def _candidates(values: np.ndarray, step: float) -> list[tuple[int, ...]]:
    """Sums that hold in several of the fullest rows, each as its total and then its terms."""
    filled = (np.nan_to_num(values) != 0).sum(axis=0)
    fullest = np.flatnonzero(filled >= np.quantile(filled, 0.8))
    sets, members = _sets_of_terms(len(values))
    seen = Counter[tuple[int, ...]]()
    for row in fullest[np.linspace(0, len(fullest) - 1, _PROBES).astype(int)]:
        cells = np.rint(values[:, row] / step)
        sums = np.nan_to_num(cells) @ members + np.where(np.isnan(cells) @ members, np.nan, 0)
        some = np.flatnonzero(np.isin(sums, cells[cells != 0]))
        for index in some if len(some) <= _MOST_MATCHES else ():
            totals = np.flatnonzero(cells == sums[index]).tolist()
            seen.update((total, *sets[index]) for total in totals if total not in sets[index])
    return sorted((each for each, count in seen.most_common(_MOST_TRIED) if count > 2), key=len)


@cache
def _sets_of_terms(width: int) -> tuple[list[tuple[int, ...]], np.ndarray]:
    """Any two or three columns, and any run of neighbours; also as a matrix, laid (column, set)."""
    sets = [*combinations(range(width), 2), *combinations(range(width), 3)]
    sets += [tuple(range(a, b)) for a, b in combinations(range(width + 1), 2) if b - a > 3]
    members = np.zeros((width, len(sets)), bool)
    for index, each in enumerate(sets):
        members[each, index] = True
    return sets, members


def _tolerance(total: np.ndarray, terms: np.ndarray, steps: np.ndarray) -> float | None:
    """How far off the sum may be for rounding, or None if it does not hold."""
    errors = np.abs(total - terms.sum(axis=0))
    telling = ~np.isnan(errors) & ((terms != 0).sum(axis=0) > 1)
    if len(np.unique(total[telling])) < _LEAST_TELLING:
        return None
    # Whole counts add up exactly, but amounts that were rounded one by one need not.
    errors, exact, rounded = errors[telling], steps.min() / 2, steps.sum() / 2 * (1 + 1e-6)
    is_rounded = steps.min() < 1 or np.mean((exact < errors) & (errors <= rounded)) > 1 - _KEPT
    tolerance = (rounded if is_rounded else exact) + 1e-12 * np.abs(total[telling]).max()
    is_needed = np.mean(np.abs(terms[:, telling]) > tolerance, axis=1) > 1 - _KEPT
    return float(tolerance) if np.mean(errors <= tolerance) >= _KEPT and is_needed.all() else None
