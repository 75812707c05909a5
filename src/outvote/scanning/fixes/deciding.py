"""Which repair of each wrong cell is sure enough to be made, if any."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from functools import partial

from outvote.core.faults import reporting_bugs
from outvote.scanning.fixes import faults, spellings
from outvote.scanning.fixes.keys import Keys
from outvote.scanning.fixes.numbers import Numbers
from outvote.scanning.fixes.reference import Reference, Repair

_WRONG = 0.8  # the least chance that a cell is wrong, unless two sources agree on its value
_SURE = 0.9  # the least chance that the new value is the right one
_MOST_ODDS = 1000


def sure_repairs(
    reference: Reference, left_out: Container[str] = ()
) -> Iterator[tuple[str, list[Repair]]]:
    """By column. A filler that nothing decides gets an empty text."""
    sources: list[Callable[[str], Iterator[Repair]]] = [
        partial(faults.repairs, reference),
        partial(spellings.repairs, reference),
        Numbers(reference).repairs,
        Keys(reference).repairs,
    ]
    for name, probabilities in reference.probabilities.items():
        # An orphan may be in a column that no model reads, such as one of bytes.
        if name in left_out or name not in reference.table.roles or not len(reference.wrong(name)):
            continue
        accounts, found = defaultdict[int, list[tuple[int, Repair]]](list), {}
        with reporting_bugs("fixes", name):
            for source, repairs in enumerate(sources):
                for each in repairs(name):
                    accounts[each.place].append((source, each))
            for place in faults.fillers(reference, name):
                if probabilities[place] >= _WRONG:
                    found[place] = Repair(place, "", 1, "filler")
        for place, own in accounts.items():
            best, chance, agreeing = _likeliest(own)
            if chance >= _SURE and (probabilities[place] >= _WRONG or agreeing > 1):
                found[place] = best
        old = reference.table.text(name)
        if changed := [each for each in found.values() if each.new != old[each.place]]:
            yield name, changed


def _likeliest(accounts: list[tuple[int, Repair]]) -> tuple[Repair, float, int]:
    """Its first account, its chance among its rivals, and the number of sources that give it.

    The odds of different sources multiply. One source's accounts are alike, so one counts.
    """
    by_value = defaultdict[str, dict[int, Repair]](dict)
    for source, each in sorted(accounts, key=lambda pair: (pair[0], -pair[1].chance)):
        by_value[each.new.lower()].setdefault(source, each)
    odds = {new: math.prod(map(_odds, own.values())) for new, own in by_value.items()}
    best = max(odds, key=odds.__getitem__)
    # A repair that cannot stand alone must not be taken for one that holds in any row.
    own = [*by_value[best].values()]
    first = next((each for each in own if each.chance >= _SURE), own[-1])
    return first, odds[best] / (1 + sum(odds.values())), len(own)


def _odds(repair: Repair) -> float:
    return repair.chance / max(1 - repair.chance, 1 / _MOST_ODDS)
