"""One column that is never more than another, as a day's low price beside its opening one.

That one is nearly always smaller shows nothing, since it may just be on a smaller scale. A true
bound shows as a cliff: many rows come close to it, and next to none cross it.
"""

import re
from collections.abc import Iterator

import numpy as np
from scipy.special import pdtr

from outvote.checks.columns.fault import LIKELY, Fault
from outvote.checks.columns.invariants import is_breach, order_fault
from outvote.checks.columns.parsed import MOST_PAIRED, Parsed
from outvote.stats.testing import FALSE_SHARE

_EXAMINED = 1000  # rows, that show which pairs are worth testing
_BREACHED = 0.02  # of the rows at most
_CLIFF = 8  # times as many rows would cross, if nothing stopped them
_LEAST_MARGINS = 20  # distinct ones: marks from 1 to 5 have cliffs everywhere
# A part is mostly far below its whole, as deaths are below cases, so the values show less there.
_WHOLE = re.compile(r"(?i)(^|[\W_])(total|cases|confirmed|capacity|limit|max(imum)?)$")


def find(sample: Parsed) -> Iterator[Fault]:
    for names in (sample.quantities, sample.dates):
        pairs = _nearly_ordered(sample, [*names][:MOST_PAIRED])
        for lesser, greater in pairs:
            low, high = sample.values(lesser), sample.values(greater)
            breaches = int(is_breach(sample, lesser, greater).sum())
            telling = ~np.isnan(low + high) & (low > _floor(sample.ascending(lesser)))
            low, high = low[telling], high[telling]
            if breaches > _BREACHED * len(low) or (low < high).sum() < _CLIFF * max(breaches, 1):
                continue
            if lesser in sample.dates:
                expected = _if_shuffled(low, high)
            elif _is_whole_of(greater, lesser):
                expected = _beyond_a_cliff(high - low)
            else:
                margins = high - low, (high - low) / (np.abs(high) + np.abs(low))
                expected = min(map(_beyond_a_cliff, margins)) / 2
            if (
                expected >= _CLIFF * breaches
                and len(pairs) * pdtr(breaches, expected) < FALSE_SHARE
            ):
                yield order_fault(
                    lesser, greater, min(LIKELY, 1 - _CLIFF / 2 * breaches / expected)
                )


def _floor(ascending: np.ndarray) -> float:
    """A least value that many rows have, such as 0, is within any bound and so shows nothing."""
    floor = ascending[len(ascending) // 20]
    return float(floor if floor == ascending[len(ascending) // 5] or floor == 0 else -np.inf)


def _is_whole_of(greater: str, lesser: str) -> bool:
    """By their names, as with `total_acres` and `public_acres`."""
    whole, part = (set(re.findall(r"[^\W_]+", each.lower())) for each in (greater, lesser))
    return bool(_WHOLE.search(greater)) or whole - part == {"total"}


def _nearly_ordered(sample: Parsed, names: list[str]) -> list[tuple[str, str]]:
    """Pairs whose values overlap, and in which the first is hardly ever the greater."""
    if len(names) < 2:
        return []
    values = np.array([sample.values(name)[:: 1 + len(sample) // _EXAMINED] for name in names])
    above = (values[:, None] > values).sum(axis=2)
    tops = np.fmax.reduce(values, axis=1)
    overlap = tops[:, None] > np.array([sample.quartiles(name)[0] for name in names])
    chosen = np.argwhere((above < 2 * _BREACHED * above.T) & overlap)
    return [(names[first], names[second]) for first, second in chosen]


def _beyond_a_cliff(margins: np.ndarray) -> float:
    """The rows that would lie just past the bound, if their density went on falling towards it."""
    margins = np.sort(margins[margins >= 0])
    if len(np.unique(positive := margins[margins > 0])) < _LEAST_MARGINS:
        return 0
    width = positive[min(len(positive) // 4, 4 * int(len(positive) ** 0.5))]
    inner, outer = np.diff(margins.searchsorted([width / 2, width], "right"), prepend=0)
    return float(inner * min(inner / max(outer, 1), 1) ** 3)


def _if_shuffled(low: np.ndarray, high: np.ndarray) -> float:
    """The rows that would cross if the columns had nothing to do with each other."""
    return float(np.sort(high).searchsorted(low).mean())
