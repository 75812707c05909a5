"""Fitting a `Regression`: the keys that help, the spread of what is left, and its noise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from outvote.default.checks.check import Training
from outvote.default.checks.forms import Form, step_of
from outvote.default.checks.groups import (
    Levels,
    best_key,
    median_of,
    spread_of,
    spreads_by_group,
)
from outvote.default.checks.noise import Noise
from outvote.default.checks.parts import split
from outvote.default.checks.regression import Predictor, Regression, Term
from outvote.default.checks.slips import SCATTER, Residuals, learn_noise
from outvote.default.checks.surprise import minority

_MOST_KEYS = 3
_SPIKE = 0.25  # of the rows
_GROUP = 3  # so many far values with one key are that group's level, and fewer are errors
_BIN_ROWS, _MOST_BINS = 100, 8  # in which the spread is measured along the prediction
_LEAST_SCALE = 0.35  # in spreads: no tail is taken to fall faster than a Gaussian's does
# The share of rows that can break a relation in scattered ways, and still be errors:
_BROKEN_SUMS, _BROKEN_TRENDS = 0.1, 0.04  # where it is otherwise exact, and where it is not
_NO_KNOTS = np.empty((2, 0))


class Target(NamedTuple):
    """A number that is to be predicted."""

    feature: int
    values: np.ndarray
    ordered: np.ndarray  # the finite ones
    forms: list[Form]
    spikes: np.ndarray  # values that so many rows have that they need no explanation

    @classmethod
    def of(cls, feature: int, training: Training) -> Self | None:
        values, known = training.cells[feature], training.targets.get(feature)
        if known and known.values is values:
            return known
        if not len(ordered := np.sort(values[np.isfinite(values)])):
            return None
        decimals = training.features[feature].decimals  # type: ignore[attr-defined]
        marks = ordered[:: 1 + len(ordered) // round(2 / _SPIKE)]
        counts = ordered.searchsorted(marks, "right") - ordered.searchsorted(marks)
        spikes = np.array(sorted({*marks[counts > max(_SPIKE * len(ordered), 2)].tolist()}))
        forms = Form.candidates(ordered, step_of(ordered, decimals))
        training.targets[feature] = target = cls(feature, values, ordered, forms, spikes)
        return target

    @property
    def varying(self) -> np.ndarray:
        """The values, without the spikes."""
        values = self.values
        for spike in self.spikes:
            values = np.where(values == spike, np.nan, values)
        return values


@dataclass(frozen=True)
class Draft:
    """A candidate, as far as it is fitted on the sample."""

    form: Form
    intercept: float
    terms: list[Term]
    choices: list[tuple[int, ...]]  # its keys, by their places
    residuals: np.ndarray
    actual: np.ndarray

    @classmethod
    def alone(cls, form: Form, values: np.ndarray) -> Self:
        actual = form.apply(values)
        middle = median_of(actual)
        return cls(form, middle, [], [], actual - middle, actual)

    @cached_property
    def error(self) -> float:
        """Minus the log likelihood of a row, but for a constant. Far rows count as merely far."""
        known = np.isfinite(self.residuals)
        if not len(distances := np.abs(self.residuals[known])):
            return np.inf
        typical = np.minimum(distances, 5 * (spread_of(distances) or distances.mean())).mean()
        errors = np.hypot(typical * self.form.stretch(self.actual[known]), self.form.step / 4)
        return float(np.log(errors).mean())

    def with_keys(self, target: int, training: Training) -> Self:
        """Each next key is the one that best explains what the earlier ones leave."""
        keys, rows, draft = training.keys, training.sample, self
        name = training.features[target].column
        allowed = [index for index, own in enumerate(training.key_columns) if own != name]
        for _ in range(_MOST_KEYS if allowed else 0):
            if draft.terms and draft.error < np.log(0.26 * draft.form.step):
                break  # what is left is finer than the values are written
            used = [index for choice in draft.choices for index in choice]
            if not (choice := best_key(keys, rows, draft.residuals, allowed, used)):
                break
            draft = draft.with_choices([choice], training)
        return draft

    def with_choices(self, choices: list[tuple[int, ...]], training: Training) -> Self:
        residuals = self.residuals
        for choice in choices:
            key, codes = training.keys.chosen(choice, training.sampled)
            offsets = Levels.fit(key, codes, residuals).offsets(codes, residuals)
            residuals = residuals - np.nan_to_num(offsets)
        return replace(self, choices=[*self.choices, *choices], residuals=residuals)


def finish(
    draft: Draft, target: Target, training: Training, far: np.ndarray | None = None
) -> Regression | None:
    """The draft's levels, spread and noise, from all rows. Some are `far` from the whole column."""
    cells, form = training.cells, draft.form
    often_negative = form.is_log and (target.ordered <= 0).sum() > 2 * minority(len(cells))
    floor = 0.0 if often_negative and target.ordered[0] < 0 else -np.inf
    actual = form.apply(np.where(target.values > floor, target.varying, np.nan))
    predictor = Predictor(form, draft.intercept, draft.terms, [], np.zeros(1), _NO_KNOTS)
    summed = predictor.sum_terms(cells)
    residuals, levels, grouped = actual - summed[0], [], []
    for choice in draft.choices:
        key, codes = training.keys.chosen(choice, cells)
        stray = False if far is None else far & (np.bincount(codes, far)[codes] < _GROUP)
        levels.append(Levels.fit(key, codes, np.where(stray, np.nan, residuals)))
        offsets = levels[-1].offsets(codes, residuals)
        residuals = residuals - np.nan_to_num(offsets)
        grouped.append(np.where(np.isnan(offsets), key.size, codes))
    residuals[training.is_copy] = np.nan  # they would make their group look tighter than it is
    spreads = np.array([spread_of(residuals)])
    relative = residuals / (spreads[0] or 1)
    if levels:
        size = levels[0].key.size
        spreads = spreads_by_group(np.where(grouped[0] < size, residuals, np.nan), grouped[0], size)
        relative = residuals / np.where(spreads > 0, spreads, 1)[grouped[0]]
    widening = _widening(actual - residuals, relative) if draft.terms else _NO_KNOTS
    predictor = replace(predictor, levels=levels, spreads=spreads, widening=widening)
    shaped, spread, is_known = predictor.predict(cells, actual, summed)
    scaled = np.where(is_known | bool(draft.terms), (actual - shaped) / spread, np.nan)
    if not (known := np.isfinite(scaled)).any():
        return None
    predicted = form.invert(shaped)
    # Where values move in whole steps, so does the tail.
    coarseness = median_of((form.step / form.stretch(shaped) / spread)[known])
    measured = Residuals(
        np.where(known, target.values, np.nan),
        predicted,
        lambda own, rows: (form.apply(own) - shaped[rows]) / spread[rows],
        max(_LEAST_SCALE, coarseness),
    )
    is_exact = coarseness > 0.5
    scatter = SCATTER if not draft.terms else _BROKEN_SUMS if is_exact else _BROKEN_TRENDS
    noise, units = learn_noise(measured, training.limit, scatter)
    low, high = target.ordered[[0, -1]].tolist()
    misses = np.where(np.isfinite(scaled), target.values - predicted, np.nan)
    minorities = None if units else _minorities(misses, noise.surprise(scaled), form.step, training)
    check = Regression(
        target.feature,
        predictor,
        noise,
        minorities,
        units,
        draft.error,
        (low, high),
        np.empty(0),
        floor,
        is_exact,
    )
    # A spike that the check predicts as well as any other value is no exception to it.
    own = (np.flatnonzero(target.values == spike)[:2000] for spike in target.spikes)
    worst = np.array([np.quantile(check.surprise(cells.take(rows)), 0.99) for rows in own])
    return replace(check, spikes=target.spikes[worst > 2 * np.log(100)])


def _minorities(
    misses: np.ndarray, surprise: np.ndarray, step: float, training: Training
) -> Noise | None:
    """As when clock times pass midnight: many rows are far off, but all by about as much."""
    if (surprise > training.limit(surprise)).sum() < minority(len(misses)):
        return None
    ordered = np.sort(misses[np.isfinite(misses)])
    apart = [part for part in split(ordered, step) if part.values[0] * part.values[-1] > 0]
    return Noise.of(apart, len(ordered), step) if apart else None


def _widening(predicted: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    known = np.isfinite(residuals)
    predicted, residuals = predicted[known], np.abs(residuals[known])
    if (count := min(len(predicted) // _BIN_ROWS, _MOST_BINS)) < 2 or not spread_of(residuals):
        return _NO_KNOTS
    ordered = np.sort(predicted)
    edges = np.unique(ordered[np.arange(1, count) * (len(ordered) - 1) // count])
    bounds = np.concatenate([[0], ordered.searchsorted(edges, "right"), [len(ordered)]])
    filled = bounds[1:] > bounds[:-1]
    factors = spreads_by_group(residuals, edges.searchsorted(predicted), len(edges))
    return np.array([ordered[(bounds[:-1] + bounds[1:])[filled] // 2], factors[filled]])
