"""Each value against its entity's own level and spread, drawn towards the others' where few."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from outvote.checks.series.events import UNLIKE, Event, Measured, Readings
from outvote.checks.series.panel import Panel
from outvote.operators.groups import GroupMedians
from outvote.operators.tails import ModeTails
from outvote.operators.transform import Transform
from outvote.stats.groups import spreads_by_group
from outvote.stats.robust import spread_of, step_of
from outvote.stats.testing import surprise_limit

ORDINARY = 4.0  # the surprise of a value that needs no comment
_BASELINE_DRAWS = 2000  # quantiles, from which the tail is learnt
_COMPANY = 8  # odd values so near each other for one entity vouch for each other
_PERIODS = 64  # in which all entities may move together
_LEAST_SHARED = 0.02  # of the spread: a period's level that explains less is left out
_LEAST_ROWS = 4
_EVEN = 0.05  # transforms whose costs for a row differ by about so little both have a say
_SAY = 0.2  # the weight of a transform that fits about as well as the other
_ORDINARY = 0.5  # of the limit: a baseline, with its long tails, vouches for nothing larger
_FINEST = 0.1  # of a spread: smaller differences between errors mean nothing
_STRETCHES = 20  # a habit shows in a quarter of them, and an episode does not
_BAND = 0.99  # of the rows lie within the band that is drawn


class _Fit(NamedTuple):
    transform: Transform
    cost: float  # of a row, in the user's units
    expected: np.ndarray
    spreads: np.ndarray
    errors: np.ndarray  # in spreads; NaN for an entity's only row


def judge_levels(readings: Readings, judged: np.ndarray, n_tests: float) -> Measured:
    """An event holds one entity's odd rows. All rows are learnt from, but only some `judged`."""
    panel, values, counts = (
        readings.panel,
        readings.values,
        readings.panel.each(readings.panel.counts),
    )
    if (counts > 1).sum() < _LEAST_ROWS:
        return Measured.none(panel)
    ordered = np.sort(values)
    transforms = Transform.candidates(ordered, step_of(ordered, readings.number.decimals))
    fits = sorted(
        (_fit(panel, transform, values) for transform in transforms), key=lambda each: each.cost
    )
    best, weights = fits[0], softmax([-each.cost / _EVEN for each in fits])
    votes = np.array([_surprise(each.errors) for each in fits])
    # Logarithms make much of a value near zero. Where plain values fit too, both must agree.
    is_slight = (best.errors < 0) & (values > 0)
    surprise = np.where(is_slight, votes[weights > _SAY].min(0), np.prod(votes.T**weights, axis=1))
    # Of two rows that disagree, the one that is less like other entities' is to blame.
    distances = np.abs((shaped := best.transform.apply(values)) - np.median(shaped))
    surprise[(counts == 2) & (distances < panel.each(panel.mean(distances)))] = 0
    above, below = (_for_entity(panel, surprise * (side * best.errors > 0)) for side in (1, -1))
    surprise = np.max([*(_in_company(panel, own, _COMPANY) for own in (above, below))], axis=0)
    ratios = np.where(counts > 1, surprise / surprise_limit(surprise, n_tests), np.nan)
    is_ordinary = (counts > 2) & (ratios < np.where(is_slight, 1, _ORDINARY))
    edges = np.nanquantile(best.errors, [(1 - _BAND) / 2, (1 + _BAND) / 2])
    odd, found = np.flatnonzero((ratios > 1) & judged), []
    for places in np.split(odd, np.flatnonzero(np.diff(panel.owners[odd])) + 1) if len(odd) else ():
        shown = readings.around(places[0], places[-1])
        band = (
            best.transform.invert(best.expected[shown] + z * best.spreads[shown]) for z in edges
        )
        event = _event(readings, places, ratios[places])
        found.append(replace(event, trace=readings.trace(shown, band, places)))
    return Measured(panel.rows, ratios, is_ordinary, found)


def _fit(panel: Panel, transform: Transform, values: np.ndarray) -> _Fit:
    shaped = transform.apply(values)
    size, centre = len(panel.counts), np.median(shaped)

    def offsets(codes: np.ndarray, count: int, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        levels = GroupMedians.fit(codes, count, rest)
        own = np.nan_to_num(replace(levels, weights=np.ones(count + 1)).apply(codes, rest))
        # Efron and Morris's limit: a level far from all others is not drawn further than its doubt.
        reach = levels.variances[codes] ** 0.5
        return own - np.clip(own * (1 - levels.weights[codes]), -reach, reach), levels.variances[
            codes
        ]

    own, doubt = offsets(panel.owners, size, shaped - centre)
    expected = centre + own
    if np.ptp(panel.times):
        edges = np.unique(np.quantile(panel.times, np.linspace(0, 1, _PERIODS), method="lower"))
        shared, _ = offsets(edges.searchsorted(panel.times), len(edges), rest := shaped - expected)
        if spread_of(rest - shared) < (1 - _LEAST_SHARED) * spread_of(rest):
            own, doubt = offsets(panel.owners, size, shaped - centre - shared)
            expected = centre + own + shared
    errors = np.where(panel.each(panel.counts) > 1, shaped - expected, np.nan)
    spreads = np.hypot(spreads_by_group(errors, panel.owners, size)[panel.owners], doubt**0.5)
    spreads = np.maximum(spreads, transform.step / transform.stretch(expected))
    errors = (errors / spreads).clip(-transform.far, transform.far)
    costs = np.log(spreads * transform.stretch(shaped)) + 2 * np.log1p(errors**2 / 2)  # Student's t
    return _Fit(transform, float(np.nanmean(costs)), expected, spreads, errors)


def _surprise(errors: np.ndarray) -> np.ndarray:
    ordered = np.sort(errors[~np.isnan(errors)])
    draws = min(len(ordered), _BASELINE_DRAWS)
    drawn = ordered[((np.arange(draws) + 0.5) / draws * len(ordered)).astype(int)]
    return ModeTails.fit(drawn, _FINEST).apply(errors)


def _for_entity(panel: Panel, surprise: np.ndarray) -> np.ndarray:
    """Less what the entity has in many stretches of its rows, as some have refunds."""
    is_long = panel.counts >= _STRETCHES
    if not is_long.any():
        return surprise
    counts, own = panel.counts[is_long], surprise[panel.each(is_long)]
    within = np.arange(_STRETCHES) * counts[:, None] // _STRETCHES
    firsts = (counts.cumsum() - counts)[:, None] + within
    peaks = np.sort(np.maximum.reduceat(own, firsts.ravel()).reshape(firsts.shape))
    habit = np.zeros(len(is_long))
    habit[is_long] = peaks[:, -_STRETCHES // 4] - np.log(counts / 2)
    return surprise - panel.each(habit.clip(0))


def _in_company(panel: Panel, surprise: np.ndarray, reach: int) -> np.ndarray:
    """Or that of two rows so odd so near each other, given how often mildly odd ones are."""
    best, mild = np.zeros(len(panel)), np.flatnonzero(surprise > np.log(2 * reach))
    for by in (*range(-reach, 0), *range(1, reach + 1)):
        other = (mild + by).clip(0, len(panel) - 1)
        is_own = panel.owners[other] == panel.owners[mild]
        is_apart = is_own & (panel.times[other] != panel.times[mild])
        best[mild] = np.maximum(best[mild], surprise[other] * is_apart)
    both, is_mild = np.minimum(surprise, best), surprise > ORDINARY
    chances = ((both > ORDINARY).sum() + 1) / (is_mild.sum() * is_mild.mean() + 1 / (2 * reach))
    return np.maximum(surprise, 2 * both - np.log(max(chances, 2 * reach)))


def _event(readings: Readings, places: np.ndarray, ratios: np.ndarray) -> Event:
    values, rows = readings.values[places], readings.panel.span(places[0])
    worst = int(np.abs(values - np.median(readings.values[rows])).argmax())
    others = np.delete(readings.values[rows], places - rows.start)
    others = others if len(others) else np.delete(readings.values[rows], places[worst] - rows.start)
    usual = float(np.median(others))
    facts = readings.during(places[0], places[-1]) | {"value": values[worst], "expected": usual}
    facts |= {"count": len(places), "others": len(others)}
    return readings.event(
        UNLIKE, places, ratios.max(), facts, None, values, np.full(len(places), usual)
    )
