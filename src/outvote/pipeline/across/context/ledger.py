"""Each value against its entity's own level and spread, drawn towards the others' where few."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from outvote.default.checks.forms import Form, step_of
from outvote.default.checks.groups import Levels, spread_of, spreads_by_group
from outvote.default.checks.keys import Key
from outvote.default.checks.noise import Noise
from outvote.default.checks.surprise import ORDINARY, limit_of
from outvote.pipeline.across.context.events import UNLIKE, Course, Event, Verdicts
from outvote.pipeline.across.context.memory import Standards
from outvote.pipeline.across.context.panel import Panel

_PERIODS = 64  # in which all entities may move together
_LEAST_SHARED = 0.02  # of the spread: a period's level that explains less is left out
_LEAST_ROWS = 4
_EVEN = 0.05  # forms whose costs for a row differ by about so little both have a say
_SAY = 0.2  # the weight of a form that fits about as well as the other
_ORDINARY = 0.5  # of the limit: a ledger, with its long tails, vouches for nothing larger
_FINEST = 0.1  # of a spread: smaller differences between errors mean nothing
_STRETCHES = 20  # a habit shows in a quarter of them, and an episode does not
_BAND = 0.99  # of the rows lie within the band that is drawn


class _Fit(NamedTuple):
    form: Form
    cost: float  # of a row, in the user's units
    expected: np.ndarray
    spreads: np.ndarray
    errors: np.ndarray  # in spreads; NaN for an entity's only row


def judge_levels(course: Course, judged: np.ndarray, rules: Standards, rivals: float) -> Verdicts:
    """An event holds one entity's odd rows. All rows are learnt from, but only some `judged`."""
    panel, values, counts = course.panel, course.values, course.panel.each(course.panel.counts)
    if (counts > 1).sum() < _LEAST_ROWS:
        return Verdicts.none(panel)
    ordered = np.sort(values)
    forms = Form.candidates(ordered, step_of(ordered, course.number.decimals))
    fits = sorted((_fit(panel, form, values) for form in forms), key=lambda each: each.cost)
    best, weights = fits[0], softmax([-each.cost / _EVEN for each in fits])
    votes = np.array([_surprise(each.errors, rules) for each in fits])
    # Logarithms make much of a value near zero. Where the plain form fits too, both must agree.
    is_slight = (best.errors < 0) & (values > 0)
    surprise = np.where(is_slight, votes[weights > _SAY].min(0), np.prod(votes.T**weights, axis=1))
    # Of two rows that disagree, the one that is less like other entities' is to blame.
    distances = np.abs((shaped := best.form.apply(values)) - np.median(shaped))
    surprise[(counts == 2) & (distances < panel.each(panel.mean(distances)))] = 0
    above, below = (_for_entity(panel, surprise * (side * best.errors > 0)) for side in (1, -1))
    surprise = np.max([*(_in_company(panel, own, rules.company) for own in (above, below))], axis=0)
    ratios = np.where(counts > 1, surprise / limit_of(surprise, rivals), np.nan)
    is_ordinary = (counts > 2) & (ratios < np.where(is_slight, 1, _ORDINARY))
    edges = np.nanquantile(best.errors, [(1 - _BAND) / 2, (1 + _BAND) / 2])
    odd, found = np.flatnonzero((ratios > 1) & judged), []
    for places in np.split(odd, np.flatnonzero(np.diff(panel.owners[odd])) + 1) if len(odd) else ():
        shown = course.around(places[0], places[-1])
        band = (best.form.invert(best.expected[shown] + z * best.spreads[shown]) for z in edges)
        event = _event(course, places, ratios[places])
        found.append(replace(event, trace=course.trace(shown, band, places)))
    return Verdicts(panel.rows, ratios, is_ordinary, found)


def _fit(panel: Panel, form: Form, values: np.ndarray) -> _Fit:
    shaped = form.apply(values)
    size, centre = len(panel.counts), np.median(shaped)

    def offsets(codes: np.ndarray, count: int, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        levels = Levels.fit(Key(0, count), codes, rest)
        own = np.nan_to_num(replace(levels, trust=np.ones(count + 1)).offsets(codes, rest))
        # Efron and Morris's limit: a level far from all others is not drawn further than its doubt.
        reach = levels.doubt[codes] ** 0.5
        return own - np.clip(own * (1 - levels.trust[codes]), -reach, reach), levels.doubt[codes]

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
    spreads = np.maximum(spreads, form.step / form.stretch(expected))
    errors = (errors / spreads).clip(-form.far, form.far)
    costs = np.log(spreads * form.stretch(shaped)) + 2 * np.log1p(errors**2 / 2)  # Student's t
    return _Fit(form, float(np.nanmean(costs)), expected, spreads, errors)


def _surprise(errors: np.ndarray, rules: Standards) -> np.ndarray:
    ordered = np.sort(errors[~np.isnan(errors)])
    draws = min(len(ordered), rules.ledger_draws)
    drawn = ordered[((np.arange(draws) + 0.5) / draws * len(ordered)).astype(int)]
    return Noise.fit(drawn, _FINEST).surprise(errors)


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


def _event(course: Course, places: np.ndarray, ratios: np.ndarray) -> Event:
    spell, values = course.number.spell, course.values[places]
    worst = int(np.abs(values - np.median(course.values[course.panel.span(places[0])])).argmax())
    value, own = spell(values[worst], exact=True), course.panel.span(places[0])
    others = np.delete(course.values[own], places - own.start)
    others = others if len(others) else np.delete(course.values[own], places[worst] - own.start)
    usual = float(np.median(others))
    told = f"is {value} {course.on(places[worst])}".rstrip()
    if len(places) > 1:
        during = course.during(places[0], places[-1])
        told = f"is out of line in {len(places):,} rows {during}".rstrip() + f", such as {value}"
    known = f"the median of its {len(others):,} other rows" if others[1:].size else "its other row"
    told += f", where {known} is {spell(usual)}"
    expected = np.full(len(places), usual)
    return course.event(UNLIKE, places, ratios.max(), told, None, values, expected)
