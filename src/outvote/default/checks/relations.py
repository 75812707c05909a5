"""The search for the few other numbers that predict a number: sums, products and trends."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from outvote.default.checks.check import Check, Training
from outvote.default.checks.extremes import best_form
from outvote.default.checks.forms import Form
from outvote.default.checks.groups import spread_of
from outvote.default.checks.regressing import Draft, Target, finish
from outvote.default.checks.regression import Term
from outvote.kernels.jit import kernel
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date
from outvote.table.times import DAY

_WORTHWHILE = np.log(0.7)  # a relation must leave less than this share of the error without it
_LEAST_GAIN = 0.05  # the share of the remaining variance that one more predictor must explain
_CHANCE_GAIN = 25  # times the rows: what the best of many useless predictors hardly gains
_CANDIDATES, _MOST_TERMS, _ROUNDS = 32, 16, 4
_SEARCH_CELLS = 150_000  # for each target, on a table that is wide
_BLOCK = 1024  # columns that are compared with one another
_TRUSTED_REACH = 4  # deviations of a predictor, past which its relation is less and less certain
_LONG_SPAN = 5 * 365 * DAY  # shorter dates say when a row was made, and nothing about it


class _Column(NamedTuple):
    """A number in one of its forms, in the sample."""

    target: Target
    term: Term
    shaped: np.ndarray


def fit_relations(training: Training) -> list[Check]:
    targets = [Target.of(feature, training) for feature in training.of_type(Number)]
    columns = [each for target in targets if target for each in _columns(target, training)]
    blocks = (columns[start : start + _BLOCK] for start in range(0, len(columns), _BLOCK))
    return [check for block in blocks for check in _fit_block(block, training)]


def _columns(target: Target, training: Training) -> Iterator[_Column]:
    number, values = training.features[target.feature], target.ordered
    assert isinstance(number, Number)
    if values[0] == values[-1] or (isinstance(number, Date) and np.ptp(values) < _LONG_SPAN):
        return
    forms = Form.candidates(values, number.decimals, distinct=2)  # a count of few can be a factor
    for form in forms[: 1 if isinstance(number, Date) else 2]:
        if not form.is_log or values[len(values) // 50] > 0:
            term = Term(target.feature, form, 0.0, 0.0, 0.0, form.step / 2 * (number.decimals != 0))
            shaped = term.shaped(training.cells.take(training.sample))
            if np.isfinite(shaped).sum() > 2:
                yield _Column(target, term, shaped)


def _fit_block(columns: list[_Column], training: Training) -> list[Check]:
    X = np.array([each.shaped for each in columns])
    centres = np.nanmean(X, axis=1, keepdims=True)
    filled = np.nan_to_num(X - centres)
    deviations = np.maximum(filled.std(axis=1, keepdims=True), 1e-30)
    unit = (filled / deviations).astype(np.float32)
    correlations = np.abs(unit @ unit.T) / X.shape[1]
    features = np.array([each.term.feature for each in columns])
    names = np.array([training.features[feature].column for feature in features])
    correlations[names[:, None] == names] = 0
    errors = _errors_so_far(training)

    def fit(feature: int) -> Iterator[Check]:
        drafts = []
        for own in np.flatnonzero(features == feature):
            others = np.argsort(-correlations[own], kind="stable")[:_CANDIDATES]
            others = others[correlations[own, others] > 0]
            if len(others) and correlations[own].max() ** 2 > _bar(X.shape[1]):
                drafts += _draft(columns[own], [columns[i] for i in others], training, len(columns))
        if not drafts:
            return
        best, (alone, grouped) = best_form(drafts), errors.get(feature, (np.inf, np.inf))
        worthwhile = best.error < min(alone + _WORTHWHILE, grouped + _WORTHWHILE / 3)
        target = columns[int(np.argmax(features == feature))].target
        if worthwhile and (check := finish(best, target, training)):
            yield check

    return training.each(fit, np.unique(features).tolist())


def _errors_so_far(training: Training) -> dict[int, tuple[float, float]]:
    """Of each number by itself, and at best."""
    errors: dict[int, list[float]] = {}
    for check in training.checks:
        if np.isfinite(check.vagueness):
            errors.setdefault(check.target, []).append(check.vagueness)
    return {feature: (max(own), min(own)) for feature, own in errors.items()}


def _bar(rows: int) -> float:
    return max(_LEAST_GAIN, -np.expm1(-_CHANCE_GAIN / rows))


def _draft(own: _Column, others: list[_Column], training: Training, width: int) -> list[Draft]:
    """Numbers first, then keys for what they leave, and then the slopes again within the groups."""
    form, feature = own.term.form, own.term.feature
    actual = form.apply(own.target.varying[training.sample])
    X, y = (
        np.array([each.shaped for each in others]),
        np.where(np.isnan(actual), np.nan, own.shaped),
    )
    rows = np.flatnonzero(np.isfinite(y))
    rows = rows[:: 1 + len(rows) * width // _SEARCH_CELLS // 8]
    if len(rows) < 8:
        return []

    def regress(offsets: np.ndarray) -> Draft | None:
        chosen, slopes, centres, deviations, intercept = _regress(X[:, rows], (y - offsets)[rows])
        terms = [
            replace(
                others[index].term,
                centre=centre,
                slope=slope,
                leverage=1 / (_TRUSTED_REACH * deviation),
            )
            for index, slope, centre, deviation in zip(
                chosen, slopes.tolist(), centres.tolist(), deviations.tolist(), strict=True
            )
        ]
        residuals = actual - intercept - slopes @ (X[chosen] - centres[:, None])
        return Draft(form, intercept, terms, [], residuals, actual) if terms else None

    if (plain := regress(np.zeros(len(y)))) is None:
        return []
    grouped = plain.with_keys(feature, training)
    again = grouped.choices and regress(np.nan_to_num(plain.residuals - grouped.residuals))
    return [again.with_keys(feature, training) if again else grouped]


def _regress(
    X: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Forward selection, refitted without the rows that it fits worst.

    Gives the chosen predictors with their slopes, centres and deviations, and the intercept.
    """
    kept, chosen = np.ones(len(y), bool), np.empty(0, int)
    for _ in range(_ROUNDS):
        data = np.r_[X[:, kept], y[None, kept]]
        gaps = np.isnan(data)
        centres = np.where(gaps, 0, data).sum(axis=1) / np.maximum((~gaps).sum(axis=1), 1)
        centred = np.where(gaps, 0, data - centres[:, None])
        covariance = centred @ centred.T / kept.sum()
        deviations, swept = np.sqrt(np.diag(covariance)), np.zeros(len(data), bool)
        _select(covariance, _bar(int(kept.sum())), min(_MOST_TERMS, int(kept.sum()) // 4), swept)
        chosen = np.flatnonzero(swept)
        slopes = covariance[chosen, -1]
        residuals = y - centres[-1] - slopes @ (X[chosen] - centres[chosen, None])
        residuals -= (
            np.median(residuals[np.isfinite(residuals)]) if np.isfinite(residuals).any() else 0
        )
        fits = np.abs(residuals) <= 3 * spread_of(residuals) + 1e-9 * deviations[-1]
        if not len(chosen) or fits.sum() < 4 or (fits == kept).all():
            break
        kept = fits
    return chosen, slopes, centres[chosen], deviations[chosen], float(centres[-1])


@kernel
def _select(covariance: np.ndarray, bar: float, most: int, swept: np.ndarray) -> None:
    """Stepwise regression of the last variable, by sweeping. Its column ends as the slopes."""
    size, variances = len(covariance) - 1, np.diag(covariance).copy()
    exact = 1e-12 * variances[size]
    for _ in range(3 * most):
        left, best, best_gain = covariance[size, size] + exact, -1, 0.0
        for own in range(size):
            if abs(covariance[own, own]) <= (0 if swept[own] else 1e-9 * variances[own]):
                continue
            change = covariance[own, size] ** 2 / abs(covariance[own, own])
            if swept[own] and change < bar * left:  # later ones have made it needless
                best = own
                break
            if not swept[own] and swept.sum() < most and change > max(bar * left, best_gain):
                best, best_gain = own, change
        if best < 0:
            return
        pivot, sign = covariance[best, best], -1 if swept[best] else 1
        column = covariance[:, best].copy()
        for row in range(size + 1):
            for other in range(size + 1):
                covariance[row, other] -= column[row] * column[other] / pivot
        for row in range(size + 1):
            covariance[row, best] = covariance[best, row] = sign * column[row] / pivot
        covariance[best, best], swept[best] = -1 / pivot, not swept[best]
