"""The members that vote on a series, each as a multiple of what the series itself makes usual."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from outvote.checks.series.events import SHIFT, SPIKE, VARIABILITY
from outvote.checks.series.limits import Limits, find_limits
from outvote.checks.series.memory import SeriesSettings
from outvote.checks.series.panel import Panel

DEPARTURE = "departure"  # from the level; the other members are named for what they find
_PRECEDENTS = 128  # rows that a record must have behind it
_RISE = 16  # rows in which a peak may build up without being its own precedent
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
    settings: SeriesSettings,
    n_tests: int,
) -> Votes:
    """`values` are free of trend and season, and `typical` is each entity's median with them.

    Differences below an entity's `step` mean nothing.
    """
    level, nearby = (
        panel.running_median(values, width) for width in (settings.level, settings.spike)
    )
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
        limits = find_limits(panel, heights, width, deviation, size, settings, n_tests)
        if kind == SPIKE:  # a lull between spikes is no dip
            limits = Limits(*(np.tile(each.max(axis=0), (2, 1)) for each in limits))
        if kind == VARIABILITY:  # few blocks are left to learn from, and the event fills some
            capped = np.minimum(limits.usual, _UNSTEADY * limits.normal)
            limits = limits._replace(usual=np.where(np.isinf(limits.usual), np.inf, capped))
        sides = np.repeat(limits.usual, panel.counts, axis=1)
        if width <= settings.means[0]:
            sides = np.minimum(sides, _records(panel, heights, limits, settings, kind == SPIKE))
        ratios = (heights / np.where(heights > 0, sides[1], -sides[0])).clip(0, _SURE)
        members.append(Member(kind, width, heights.astype(np.float32), ratios.astype(np.float32)))
        return sides

    away = values - level
    bands = {
        kind: add(kind, 1, own, step) for kind, own in ((SPIKE, values - nearby), (DEPARTURE, away))
    }
    for width in settings.means:
        add(DEPARTURE, width, panel.running_mean(away, width), step)
    for width in settings.shifts:
        add(SHIFT, width, _across(panel, panel.running_median(values, width), width), step)
    for width in settings.spreads:
        heights = _across(panel, panel.running_mean(volatility, width), width)
        add(VARIABILITY, width, heights, np.full(len(step), _LEAST_VOLATILITY / width**0.5))
    # Members of one kind see much the same, so each kind has one vote.
    kinds = [
        np.max([each.ratios for each in members if each.kind == kind], axis=0)
        for kind in {each.kind: None for each in members}
    ]
    combined = sum(each**settings.agreement for each in kinds) ** (1 / settings.agreement)
    return Votes(members, combined, level, nearby, volatility, bands)


def _across(panel: Panel, centred: np.ndarray, width: int) -> np.ndarray:
    """The window that begins at each row, less the one that ends before it."""
    return panel.moved(centred, width // 2) - panel.moved(centred, width // 2 - width)


def _records(
    panel: Panel, heights: np.ndarray, limits: Limits, settings: SeriesSettings, is_even: bool
) -> np.ndarray:
    """The first of its kind is news, whatever comes later: well past all that went before."""
    signed = [np.abs(heights)] * 2 if is_even else [-heights, heights]
    earlier = np.array([panel.moved(panel.running_max(each), -_RISE) for each in signed])
    earlier[:, panel.ranks < np.maximum(_PRECEDENTS, panel.each(panel.counts) // 10)] = np.inf
    normal, crowding = (np.repeat(each, panel.counts, axis=1) for each in limits[1:])
    return np.maximum(settings.record_margin * earlier, normal) * crowding
