"""How high a member's statistic must be, learnt from the peaks that each series usually has."""

from typing import NamedTuple

import numpy as np

from outvote.checks.series.panel import Panel, quantiles
from outvote.checks.series.settings import HABIT, HABIT_ENTITIES, HEAVINESS
from outvote.stats.tails import exponential_scale
from outvote.stats.testing import FALSE_SHARE

_BLOCKS = 200  # a series' usual peaks are those of so many stretches
_SHOULDER = 0.7  # their tail is drawn through the median and this quantile
_HABIT_SHARE = 0.0025  # of the rows, that a habit's peaks must also be
_HABIT_MARGIN = 1.5  # times a habit's height is news
_SKEW = 1.0  # the most that noise is taken to spread in logarithms
_LEAST_BLOCK = 4
_LEAST_WINDOWS = 6  # a member needs so many of its windows to know what is usual
_NORMAL_EDGE = 1.645  # deviations: about where the tail of normal peaks begins
_DECILE = 1.28  # deviations
_NORMAL_HABIT = 6  # tail scales that normal noise reaches again and again
_OCCASIONS = 64  # stretches of time, in each of which all entities' peaks count as one


class Limits(NamedTuple):
    """Each is laid out (below or above, entity)."""

    usual: np.ndarray
    normal: np.ndarray  # if the noise were normal or lognormal, which is the least that it takes


def find_limits(
    panel: Panel,
    heights: np.ndarray,
    width: int,
    deviation: np.ndarray,
    typical: np.ndarray | None,
    n_tests: int,
) -> Limits:
    """An exponential tail through the peaks of blocks, which hardly depend on each other.

    `deviation` is that of each entity's heights, and `typical` its median value if they may be
    skewed. `n_tests` series share the table's false alarms.
    """
    sizes = np.maximum(panel.counts // _BLOCKS, max(_LEAST_BLOCK, width // 2))
    blocks = np.maximum(panel.counts // sizes, 1)
    starts, owners = np.r_[0, blocks.cumsum()], np.repeat(np.arange(len(blocks)), blocks)
    firsts = panel.starts[owners] + (np.arange(starts[-1]) - starts[owners]) * sizes[owners]
    # The scale of normal peaks, and more as far as few windows may understate it.
    gentle = deviation / 2 * (1 + np.sqrt(width / panel.counts))
    odds = np.log(np.maximum(blocks, _BLOCKS / 4) * (1 - _SHOULDER) / FALSE_SHARE)
    is_long = panel.counts >= _LEAST_WINDOWS * width
    shares = np.array([0.5, _SHOULDER])
    sides = []
    for sign, extreme in ((-1, np.minimum), (1, np.maximum)):
        peaks = sign * extreme.reduceat(heights, firsts)
        middle, shoulder = quantiles(peaks, starts, shares, 2 * _BLOCKS)
        scale = np.maximum(exponential_scale(middle, shoulder, _SHOULDER), gentle)
        edge = np.maximum(shoulder, _NORMAL_EDGE * deviation) + gentle * np.log(n_tests) / 2
        habit = _habit(panel, peaks, starts, owners)
        # The less like normal noise the peaks are, the heavier is the tail beyond them.
        likeness = np.minimum(gentle / scale, _NORMAL_HABIT * gentle / habit.clip(gentle))
        crowding = n_tests ** (HEAVINESS * (1 - likeness))
        usual = np.maximum(edge + scale * odds, _HABIT_MARGIN * habit) * crowding
        normal = edge + gentle * odds
        if sign > 0 and typical is not None:
            multiplied = _multiplied(panel, heights, width, typical, _NORMAL_EDGE + odds / 2)
            usual, normal = np.maximum(usual, multiplied), np.maximum(normal, multiplied)
        usual[~is_long] = np.inf
        more = _shared_habit(peaks / usual[owners], starts, panel.times[firsts], is_long)
        sides.append((usual * more, normal))
    return Limits(*np.swapaxes(sides, 0, 1))


def _multiplied(
    panel: Panel,
    heights: np.ndarray,
    width: int,
    typical: np.ndarray,
    deviations: np.ndarray,
) -> np.ndarray:
    """The height at so many deviations of lognormal noise, as in sales or waiting times, or 0.

    Two things show its skew: the upper decile against the lower, and against the level. The lesser
    counts, and no event can move either.
    """
    low, middle, high = panel.quantile(heights, [0.1, 0.5, 0.9])
    with np.errstate(all="ignore"):
        leaning = np.log((high - middle) / (middle - low)) - 2 * np.sqrt(width / panel.counts)
        skew = np.minimum(leaning, np.log1p((high - middle) / typical)) / _DECILE
        skew = np.minimum(skew, _SKEW)
        reach = np.expm1(skew * deviations) / np.expm1(skew * _DECILE)
        return np.where((low < middle) & (skew > 0), middle + (high - middle) * reach, 0)


def _habit(
    panel: Panel,
    peaks: np.ndarray,
    starts: np.ndarray,
    owners: np.ndarray,
) -> np.ndarray:
    """The height that each entity reaches again and again, on separate occasions."""
    padded = np.pad(peaks, 2, constant_values=-np.inf)
    before, after = np.maximum(padded[:-4], padded[1:-3]), np.maximum(padded[3:-1], padded[4:])
    places = np.flatnonzero((peaks > before) & (peaks >= after) & (peaks > 0))
    ranked = np.r_[peaks[places][np.lexsort((-peaks[places], owners[places]))], 0]
    times = np.clip(_HABIT_SHARE * panel.counts, HABIT, _BLOCKS // 8).astype(int)
    edges = places.searchsorted(starts)
    return ranked[np.where(edges[:-1] + times <= edges[1:], edges[:-1] + times - 1, -1)]


def _shared_habit(
    ratios: np.ndarray,
    starts: np.ndarray,
    times: np.ndarray,
    is_long: np.ndarray,
) -> float:
    """The factor for what many entities do at different times, which no short series can show."""
    many = max(HABIT, int(HABIT_ENTITIES * is_long.sum()))
    if is_long.sum() < 2 * many or not np.ptp(times):
        return 1.0
    highest = np.zeros(_OCCASIONS + 1)
    np.maximum.at(highest, ((times - times.min()) / np.ptp(times) * _OCCASIONS).astype(int), ratios)
    of_entities = np.sort(np.maximum.reduceat(ratios, starts[:-1]))
    factor = max(_HABIT_MARGIN * min(of_entities[-many], np.sort(highest)[-HABIT]), 1)
    # The further past their limits they go, the heavier is the tail in which the worst of them lie.
    return float(factor * many ** (HEAVINESS * min(factor - 1, 1)))
