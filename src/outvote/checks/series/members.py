"""The members that vote on a series, each as a multiple of what the series itself makes usual."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from outvote.checks.series.events import SHIFT, SPIKE, VARIABILITY
from outvote.checks.series.limits import Limits, find_limits
from outvote.checks.series.panel import Panel
from outvote.checks.series.settings import LEVEL_ROWS, NEARBY, SHIFTS

DEPARTURE = "departure"  # from the level; the other members are named for what they find
_SPREADS = (32, 96)  # rows on each side of a change in variability
_AGREEMENT = 8.0  # members' votes add up as a norm of this order
_LEAST_VOLATILITY = (
    0.9  # the deviation that normal noise gives to a change in volatility over one row
)
_OWN_PULL = 1.15  # an ordinary row draws the median of a few towards itself, and a spike cannot
_UNSTEADY = 1.25  # times normal noise's limit is all that a series' own peaks may ask of volatility
_SURE = 1e4  # times the limit: no vote counts for more


class Member(NamedTuple):
    kind: str
    width: int
    heights: np.ndarray  # signed
    ratios: np.ndarray  # of the heights to the limit on their side


class Votes(NamedTuple):
    members: list[Member]
    combined: np.ndarray
    level: np.ndarray
    nearby: np.ndarray  # the median of the few rows around each
    volatility: np.ndarray  # the logarithm of each row's distance from the last
    bands: dict[str, np.ndarray]  # (below, above): how far one row may lie from those two


def vote(
    panel: Panel,
    values: np.ndarray,
    typical: np.ndarray,
    step: np.ndarray,
    n_tests: int,
) -> Votes:
    """`values` are free of trend and season, and `typical` is each entity's median with them.

    Differences below an entity's `step` mean nothing.
    """
    level, nearby = (panel.running_median(values, width) for width in (LEVEL_ROWS, NEARBY))
    moves = np.abs(np.nan_to_num(panel.changes(values)))
    slight = panel.each(np.maximum(panel.quantile(moves, 0.25), step))
    volatility, members = np.log(moves + slight), []

    def add(kind: str, width: int, heights: np.ndarray, least: np.ndarray) -> np.ndarray:
        # Logarithms have no long tails, so their core tells all, and a long event cannot move it.
        share = 0.5 if kind == VARIABILITY else 0.9
        deviation = np.maximum(
            panel.quantile(np.abs(heights), share) / ndtri(0.5 + share / 2), least
        )
        if kind == SPIKE:
            deviation *= _OWN_PULL
        size = typical if kind in (SPIKE, DEPARTURE) else None
        limits = find_limits(panel, heights, width, deviation, size, n_tests)
        if kind == SPIKE:  # a lull between spikes is no dip
            limits = Limits(*(np.tile(each.max(axis=0), (2, 1)) for each in limits))
        if kind == VARIABILITY:  # few blocks are left to learn from, and the event fills some
            capped = np.minimum(limits.usual, _UNSTEADY * limits.normal)
            limits = limits._replace(usual=np.where(np.isinf(limits.usual), np.inf, capped))
        sides = np.repeat(limits.usual, panel.counts, axis=1)
        ratios = (heights / np.where(heights > 0, sides[1], -sides[0])).clip(0, _SURE)
        members.append(Member(kind, width, heights.astype(np.float32), ratios.astype(np.float32)))
        return sides

    spikes = (values - nearby) * _trust_at_ends(panel, values, nearby)
    bands = {SPIKE: add(SPIKE, 1, spikes, step), DEPARTURE: add(DEPARTURE, 1, values - level, step)}
    for width in SHIFTS:
        add(SHIFT, width, _across(panel, panel.running_median(values, width), width), step)
    for width in _SPREADS:
        heights = _across(panel, panel.running_mean(volatility, width), width)
        add(VARIABILITY, width, heights, np.full(len(step), _LEAST_VOLATILITY / width**0.5))
    # Members of one kind see much the same, so each kind has one vote.
    kinds = [
        np.max([each.ratios for each in members if each.kind == kind], axis=0)
        for kind in {each.kind: None for each in members}
    ]
    combined = sum(each**_AGREEMENT for each in kinds) ** (1 / _AGREEMENT)
    return Votes(members, combined, level, nearby, volatility, bands)


def _trust_at_ends(panel: Panel, values: np.ndarray, nearby: np.ndarray) -> np.ndarray:
    """The first and last rows have neighbours on one side only, which predict them less well."""
    reach = NEARBY // 2
    centred, lagging = (
        panel.quantile(np.abs(values - each), 0.99)
        for each in (nearby, panel.moved(nearby, -reach))
    )
    is_end = (panel.ranks < reach) | (panel.ranks >= panel.each(panel.counts) - reach)
    return np.where(is_end, panel.each((centred + 1e-300) / (lagging + 1e-300)).clip(max=1), 1)


def _across(panel: Panel, centred: np.ndarray, width: int) -> np.ndarray:
    """The window that begins at each row, less the one that ends before it."""
    return panel.moved(centred, width // 2) - panel.moved(centred, width // 2 - width)
