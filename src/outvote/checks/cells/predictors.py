"""The search for the few other numbers that predict a number: sums, products and trends."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from outvote.checks.cells.drafts import Draft, Search
from outvote.checks.cells.training import Numeric
from outvote.operators.regression import Term
from outvote.stats.stepwise import centred_rows, least_gain, regress_last, residuals_of
from outvote.table.times import DAY

_CANDIDATES = 32
_SEARCH_CELLS, _LEAST_SEARCHED = 150_000, 1000  # for each target, on a table that is wide
_BLOCK = 1024  # variables that are compared with one another
_MOST_TARGETS = 100  # of those, the most predictable
_TRUSTED_REACH = 4  # deviations of a predictor, past which its relation is less and less certain
_LONG_SPAN = 5 * 365 * DAY  # shorter dates say when a row was made, and nothing about it
_FITTED = 60.0, 1.5  # a value past so many deviations, or past such a gap, sets no slope


class _Variable(NamedTuple):
    """A number under one of its transforms, in the search's rows."""

    numeric: Numeric
    term: Term
    values: np.ndarray


def linear_drafts(numerics: list[Numeric], search: Search) -> dict[int, Callable[[], list[Draft]]]:
    """For each feature that others may predict, a function that gives its drafts."""
    variables = [each for numeric in numerics for each in _variables(numeric, search)]
    blocks = (variables[start : start + _BLOCK] for start in range(0, len(variables), _BLOCK))
    return {feature: draft for block in blocks for feature, draft in _in_block(block, search)}


def _variables(numeric: Numeric, search: Search) -> Iterator[_Variable]:
    ascending, is_time = numeric.ascending, numeric.role == "time"
    if ascending[0] == ascending[-1] or (is_time and np.ptp(ascending) < _LONG_SPAN):
        return
    values = numeric.values[search.rows]
    low, high = numeric.distribution.bulk(*_FITTED)
    if low < high and (low > ascending[0] or high < ascending[-1]):
        values = np.where((values < low) | (values > high), np.nan, values)
    for transform in numeric.transforms[: 1 if is_time else 2]:
        if not transform.is_log or ascending[len(ascending) // 50] > 0:
            term = Term(
                numeric.node, transform, rounding=transform.step / 2 * (numeric.decimals != 0)
            )
            transformed = transform.apply(values, 0 if transform.is_log else -np.inf)
            if np.count_nonzero(np.isfinite(transformed)) > 2:
                yield _Variable(numeric, term, transformed)


def _in_block(
    variables: list[_Variable], search: Search
) -> Iterator[tuple[int, Callable[[], list[Draft]]]]:
    X = np.array([each.values for each in variables])
    filled = centred_rows(X, np.arange(X.shape[1]))[1]
    deviations = np.maximum(np.sqrt(np.vecdot(filled, filled) / X.shape[1]), 1e-30)
    unit = np.divide(filled, deviations[:, None], out=np.empty(X.shape, np.float32))
    signed = unit @ unit.T / X.shape[1]
    correlations = np.abs(signed)
    features = np.array([each.numeric.feature for each in variables])
    columns = np.unique([*map(search.training.column, features)], return_inverse=True)[1]
    correlations[columns[:, None] == columns] = 0
    is_related = correlations.max(axis=1) ** 2 > least_gain(X.shape[1])
    targets = np.unique(features[is_related]).tolist()
    if len(targets) > _MOST_TARGETS:
        is_log = np.array([each.term.transform.is_log for each in variables])
        order = np.argsort(-predictability(signed, is_log), kind="stable")
        targets = [*dict.fromkeys(features[order[is_related[order]]].tolist())][:_MOST_TARGETS]

    def drafts(feature: int) -> list[Draft]:
        found = []
        for place in np.flatnonzero((features == feature) & is_related):
            others = np.argsort(-correlations[place], kind="stable")[:_CANDIDATES]
            predictors = [variables[other] for other in others if correlations[place, other] > 0]
            found += _regress(variables[place], predictors, search, len(variables))
        return found

    for feature in targets:
        yield feature, partial(drafts, feature)


def predictability(correlations: np.ndarray, is_log: np.ndarray) -> np.ndarray:
    """One over the share of each variable's variance that the others of its transform leave."""
    found = np.zeros(len(is_log))
    for alike in (is_log, ~is_log):
        if alike.any():
            ridged = correlations[np.ix_(alike, alike)] + 1e-3 * np.eye(alike.sum())
            found[alike] = np.square(dtrtri(np.linalg.cholesky(ridged).T)[0]).sum(axis=1)
    return found


def _regress(target: _Variable, others: list[_Variable], search: Search, width: int) -> list[Draft]:
    """Numbers first, then keys for what they leave, and then the slopes again within the groups."""
    transform = target.term.transform
    actual = transform.apply(without_spikes(target.numeric)[search.rows])
    X = np.array([each.values for each in others])
    y = np.where(np.isnan(actual), np.nan, target.values)
    rows = np.flatnonzero(np.isfinite(y))
    rows = rows[:: 1 + len(rows) // max(_SEARCH_CELLS // width, _LEAST_SEARCHED)]
    if len(rows) < 8:
        return []
    searched = np.empty((len(X) + 1, len(rows)))
    X.take(rows, axis=1, out=searched[:-1], mode="clip")  # any other mode copies twice

    def regress(offsets: np.ndarray) -> Draft | None:
        searched[-1] = (y - offsets)[rows]
        chosen, slopes, centres, deviations, intercept = regress_last(searched)
        weights = np.transpose([centres, slopes, 1 / (_TRUSTED_REACH * deviations)]).tolist()
        terms = [
            (
                others[index].numeric.feature,
                others[index].term._replace(centre=c, slope=s, leverage=v),
            )
            for index, (c, s, v) in zip(chosen, weights, strict=True)
        ]
        residuals = residuals_of(actual - intercept, X, chosen, slopes, centres)
        return Draft(transform, intercept, terms, [], residuals, actual) if terms else None

    if (plain := regress(np.zeros(len(y)))) is None:
        return []
    grouped = search.with_keys(plain, target.numeric)
    again = grouped.choices and regress(np.nan_to_num(plain.residuals - grouped.residuals))
    return [search.with_keys(again, target.numeric) if again else grouped]


def without_spikes(numeric: Numeric) -> np.ndarray:
    """NaN for a value that over a quarter of the rows have, such as a tip of 0."""
    knots = numeric.distribution.knots
    spikes = knots[0, knots[2] - knots[1] > max(knots[2, -1] / 4, 2)]
    return (
        np.where(np.isin(numeric.values, spikes), np.nan, numeric.values)
        if len(spikes)
        else numeric.values
    )
