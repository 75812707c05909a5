"""The search for the few other numbers that predict a number: sums, products and trends."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from outvote.default.checks.check import Check, Training
from outvote.default.checks.extremes import best_form
from outvote.default.checks.forms import Form
from outvote.default.checks.regressing import Draft, Target, finish
from outvote.default.checks.regression import Regression, Term
from outvote.default.checks.stepwise import centred_rows, least_gain, regress_last, residuals_of
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date
from outvote.table.times import DAY

_WORTHWHILE = np.log(0.7)  # a relation must leave less than this share of the error without it
_CANDIDATES = 32
_SEARCH_CELLS, _LEAST_SEARCHED = 150_000, 1000  # for each target, on a table that is wide
_BLOCK = 1024  # columns that are compared with one another
_MOST_TARGETS = 100  # of those, the most predictable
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
    forms = Form.candidates(values, target.forms[0].step, as_factor=True)
    for form in forms[: 1 if isinstance(number, Date) else 2]:
        if not form.is_log or values[len(values) // 50] > 0:
            term = Term(target.feature, form, 0.0, 0.0, 0.0, form.step / 2 * (number.decimals != 0))
            shaped = term.shaped(training.sampled)
            if np.count_nonzero(np.isfinite(shaped)) > 2:
                yield _Column(target, term, shaped)


def _fit_block(columns: list[_Column], training: Training) -> list[Check]:
    X = np.array([each.shaped for each in columns])
    filled = centred_rows(X, np.arange(X.shape[1]))[1]
    deviations = np.maximum(np.sqrt(np.vecdot(filled, filled) / X.shape[1]), 1e-30)
    unit = np.divide(filled, deviations[:, None], out=np.empty(X.shape, np.float32))
    signed = unit @ unit.T / X.shape[1]
    correlations = np.abs(signed)
    features = np.array([each.term.feature for each in columns])
    names = np.unique([training.features[own].column for own in features], return_inverse=True)[1]
    correlations[names[:, None] == names] = 0
    errors = _errors_so_far(training)
    decided = {c.target for c in training.checks if isinstance(c, Regression) and c.is_exact}
    is_related = correlations.max(axis=1) ** 2 > least_gain(X.shape[1])

    def fit(feature: int) -> Iterator[Check]:
        drafts = []
        for own in np.flatnonzero(features == feature):
            if is_related[own]:
                others = np.argsort(-correlations[own], kind="stable")[:_CANDIDATES]
                others = others[correlations[own, others] > 0]
                drafts += _draft(columns[own], [columns[i] for i in others], training, len(columns))
        if not drafts:
            return
        best, (alone, grouped) = best_form(drafts), errors.get(feature, (np.inf, np.inf))
        worthwhile = best.error < min(alone + _WORTHWHILE, grouped + _WORTHWHILE / 3)
        if best.choices and feature in decided:  # the terms would only judge groups of one row
            return
        target = columns[int(np.argmax(features == feature))].target
        if worthwhile and (check := finish(best, target, training)):
            yield check

    targets = np.unique(features[is_related]).tolist()
    if len(targets) > _MOST_TARGETS:
        is_log = np.array([each.term.form.is_log for each in columns])
        order = np.argsort(-_predictability(signed, is_log), kind="stable")
        ranked = dict.fromkeys(features[order[is_related[order]]].tolist())
        targets = sorted([*ranked][:_MOST_TARGETS])
    return training.each(fit, targets)


def _predictability(correlations: np.ndarray, is_log: np.ndarray) -> np.ndarray:
    """One over the share of each column's variance that the others of its form leave."""
    found = np.zeros(len(is_log))
    for own in (is_log, ~is_log):
        if own.any():
            ridged = correlations[np.ix_(own, own)] + 1e-3 * np.eye(own.sum())
            found[own] = np.square(dtrtri(np.linalg.cholesky(ridged).T)[0]).sum(axis=1)
    return found


def _errors_so_far(training: Training) -> dict[int, tuple[float, float]]:
    """Of each number by itself, and at best."""
    errors: dict[int, list[float]] = {}
    for check in training.checks:
        if np.isfinite(check.vagueness):
            errors.setdefault(check.target, []).append(check.vagueness)
    return {feature: (max(own), min(own)) for feature, own in errors.items()}


def _draft(own: _Column, others: list[_Column], training: Training, width: int) -> list[Draft]:
    """Numbers first, then keys for what they leave, and then the slopes again within the groups."""
    form, feature = own.term.form, own.term.feature
    actual = form.apply(own.target.varying[training.sample])
    X = np.array([each.shaped for each in others])
    y = np.where(np.isnan(actual), np.nan, own.shaped)
    rows = np.flatnonzero(np.isfinite(y))
    rows = rows[:: 1 + len(rows) // max(_SEARCH_CELLS // width, _LEAST_SEARCHED)]
    if len(rows) < 8:
        return []
    searched = np.empty((len(X) + 1, len(rows)))
    X.take(rows, axis=1, out=searched[:-1], mode="clip")  # any other mode copies twice

    def regress(offsets: np.ndarray) -> Draft | None:
        searched[-1] = (y - offsets)[rows]
        chosen, slopes, centres, deviations, intercept = regress_last(searched)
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
        residuals = residuals_of(actual - intercept, X, chosen, slopes, centres)
        return Draft(form, intercept, terms, [], residuals, actual) if terms else None

    if (plain := regress(np.zeros(len(y)))) is None:
        return []
    grouped = plain.with_keys(feature, training)
    again = grouped.choices and regress(np.nan_to_num(plain.residuals - grouped.residuals))
    return [again.with_keys(feature, training) if again else grouped]
