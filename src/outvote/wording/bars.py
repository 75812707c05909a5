"""A column before and after, in a few bars."""

from collections import defaultdict

import numpy as np

from outvote.checks.batches.comparing import BLANK, UNKNOWN, Comparison
from outvote.checks.evidence import Shift
from outvote.table.column import Feature
from outvote.table.kinds.category import Category

_BARS = 8
Bars = dict[str, list[int]]  # each one's label, and its bins


def picture(feature: Feature, compared: Comparison) -> Shift:
    before, after = (own / own.sum() for own in (compared.before, compared.after))
    if isinstance(feature, Category):
        bars = _of_levels(feature, np.maximum(before, after))
    else:
        bars = _of_ranges(feature, compared.histogram.edges, before)
    bars["blank"] = [BLANK]
    shares = {name: (before[bins].sum(), after[bins].sum()) for name, bins in bars.items()}
    shown = {name: pair for name, pair in shares.items() if any(pair)}
    return Shift([*shown], *([float(pair[side]) for pair in shown.values()] for side in (0, 1)))


def _of_levels(category: Category, shares: np.ndarray) -> Bars:
    own = shares[: min(len(category.levels), len(shares) - 3)]
    codes = sorted(np.argsort(-own, kind="stable")[:_BARS].tolist())
    others = [each for each in range(len(shares) + UNKNOWN) if each not in codes]
    bars = {category.spell(code): [code] for code in codes}
    return bars | {"others": others, "new values": [UNKNOWN]}


def _of_ranges(number: Feature, edges: np.ndarray, shares: np.ndarray) -> Bars:
    running = shares[:UNKNOWN].cumsum()
    cuts = np.unique(running.searchsorted(np.linspace(0.02, 0.98, _BARS) * running[-1]))
    cuts = cuts[cuts < len(edges)]
    ends = [number.spell(edges[cut]) for cut in cuts]
    names = [*(f"up to {end}" for end in ends), f"over {ends[-1]}" if ends else "filled"]
    bars = defaultdict(list)
    for place in range(len(running)):
        bars[names[cuts.searchsorted(place)]].append(place)
    return {**bars, "words": [UNKNOWN]}
