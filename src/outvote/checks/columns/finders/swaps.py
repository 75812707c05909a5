"""Two cells of a row that changed places, as a latitude and a longitude do."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np

from outvote.checks.columns.fault import Fault, Found
from outvote.checks.columns.parsed import MOST_PAIRED, Parsed
from outvote.stats.robust import fences

KIND = "swap"
_COMMONER = 10  # times, in the column that a label belongs to
_TOGETHER = 0.7  # of the rows in which either cell is like the other column's, both are
_MOST_ROWS = 0.12  # more are another sort of row, such as return journeys
_MOST_LEVELS = 2000
Test = Callable[[Parsed], tuple[np.ndarray, np.ndarray]]  # of each cell, whether it is the other's


def find(sample: Parsed) -> Iterator[Fault]:
    for first, second, test in [*_numbers(sample), *_labels(sample)]:
        of_first, of_second = test(sample)
        both, either = (of_first & of_second).mean(), (of_first | of_second).mean()
        if _TOGETHER * either < both < _MOST_ROWS:
            for name, other in ((first, second), (second, first)):
                locate, facts = partial(_swapped, other, test), {"subject": first}
                yield Fault(KIND, (name, other), locate, variant=second, facts=facts)


def _numbers(sample: Parsed) -> Iterator[tuple[str, str, Test]]:
    """Pairs of columns that are far apart, and that each reach into the other's range."""
    names = [name for name in [*sample.quantities][:MOST_PAIRED] if len(sample.ascending(name))]
    ranges = {name: fences(*sample.quartiles(name), 3) for name in names}

    def reaches(name: str, other: str) -> bool:
        start, stop = sample.ascending(name).searchsorted(ranges[other])
        return bool(start < stop)

    def test(first: str, second: str, table: Parsed) -> tuple[np.ndarray, np.ndarray]:
        (low, high), (other_low, other_high) = ranges[first], ranges[second]
        one, other = table.values(first), table.values(second)
        return (other_low <= one) & (one <= other_high), (low <= other) & (other <= high)

    for first, second in combinations(names, 2):
        lower, upper = sorted([ranges[first], ranges[second]])
        if not (lower[1] < upper[0] and reaches(first, second) and reaches(second, first)):
            continue
        between = np.diff(sample.ascending(first).searchsorted([lower[1], upper[0]]))[0]
        if between < (1 - _TOGETHER) * test(first, second, sample)[0].sum():  # no mere long tail
            yield first, second, partial(test, first, second)


def _labels(sample: Parsed) -> Iterator[tuple[str, str, Test]]:
    """Pairs of columns whose shared labels each plainly belong to one of them."""
    names = sample.with_role("label")[:MOST_PAIRED]
    counts = {name: sample.counts(name) for name in names if len(names) > 1}
    counts = {name: each for name, each in counts.items() if 2 < len(each) <= _MOST_LEVELS}

    def test(strays: dict[str, list[str]], table: Parsed) -> tuple[np.ndarray, np.ndarray]:
        one, other = (table.text(name).is_in(texts) for name, texts in strays.items())
        return one.fill_null(False).to_numpy(), other.fill_null(False).to_numpy()

    for (first, one), (second, other) in combinations(counts.items(), 2):
        shared = one.keys() & other.keys()
        strays = {
            first: [each for each in shared if other[each] >= _COMMONER * one[each]],
            second: [each for each in shared if one[each] >= _COMMONER * other[each]],
        }
        if all(strays.values()) and sum(map(len, strays.values())) > 2:
            yield first, second, partial(test, strays)


def _swapped(other: str, test: Test, table: Parsed) -> Found:
    rows = np.flatnonzero(np.logical_and(*test(table)))
    return Found(rows, table.text(other)[rows].to_list())
