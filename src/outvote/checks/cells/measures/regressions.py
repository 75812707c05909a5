"""A number beside the median of its groups, and beside what its row's other numbers predict."""

from collections.abc import Iterator

import numpy as np

from outvote.checks.cells.check import Check
from outvote.checks.cells.drafts import Draft, Search, best_of
from outvote.checks.cells.predictors import linear_drafts, without_spikes
from outvote.checks.cells.residuals import residual_check
from outvote.checks.cells.training import Numeric, Training
from outvote.operators.graph import call
from outvote.operators.groups import GroupMedians
from outvote.operators.regression import predict, sum_terms
from outvote.stats.groups import spreads_by_group
from outvote.stats.robust import spread_of
from outvote.table.kinds.number import Number

_WORTHWHILE = np.log(0.8)  # a relation must leave less than this share of the error without it
_BIN_ROWS, _MOST_BINS = 100, 8  # in which the spread is measured along the prediction


def fit(training: Training) -> list[Check]:
    numbers = set(training.of_type(Number))
    numerics = [each for each in training.numerics if each.feature in numbers]
    search = Search(training)
    related = linear_drafts(numerics, search)

    def fit_column(target: Numeric) -> Iterator[Check]:
        if not (search.keys or target.feature in related):
            return
        values = without_spikes(target)[search.rows]
        medians = [Draft.of_median(each, values) for each in target.transforms]
        alone, drafts = best_of(medians), []
        if target.role != "time":
            found = [search.with_keys(each, target) for each in medians]
            # Where one transform shows no key, it may still fit better with the other's.
            if choices := max((each.choices for each in found), key=len):
                drafts.append(
                    best_of([d if d.choices else search.with_choices(d, choices) for d in found])
                )
        if linear := related.get(target.feature, list)():
            least = min(
                alone.error + _WORTHWHILE, *(d.error + _WORTHWHILE / 3 for d in [alone, *drafts])
            )
            drafts += [best] if (best := best_of(linear)).error < least else []
        for draft in drafts:
            yield from filter(
                None, [_finish(draft, target, search, np.exp(min(draft.error - alone.error, 1)))]
            )

    # A time's distance from another has only its column to report to, which its date does already.
    main = set(training.main_features)
    return training.each(fit_column, [each for each in numerics if each.feature in main])


def _finish(draft: Draft, target: Numeric, search: Search, error: float) -> Check | None:
    """The draft's medians and spreads, from all rows."""
    training, transform = search.training, draft.transform
    summed = sum_terms(draft.intercept, [term for _, term in draft.terms])
    actual = transform.apply(without_spikes(target))
    residuals, groups, given = (
        actual - training.evaluate(summed[0]),
        [],
        [each for each, _ in draft.terms],
    )
    keys = [*map(search.key, draft.choices)]
    for key in keys:
        medians = GroupMedians.fit(key.codes, key.size, residuals)
        residuals = residuals - np.nan_to_num(medians.apply(key.codes, residuals))
        groups.append((key.node, medians))
        given += key.features
    residuals[training.is_copy] = np.nan  # they would make their group look tighter than it is
    spreads = np.array([spread_of(residuals)])
    relative, more = residuals / (spreads[0] or 1), {"terms": len(draft.terms), "keys": len(keys)}
    if keys:
        first = keys[0]
        sizes = np.bincount(first.codes, np.isfinite(actual), first.size + 1)
        grouped = np.where((sizes[first.codes] > 1) & (first.codes < first.size), residuals, np.nan)
        spreads = spreads_by_group(grouped, first.codes, first.size)
        relative = residuals / np.where(spreads > 0, spreads, 1)[first.codes]
        more |= {
            "size": call("take", sizes, first.node),
            "by_cycle": any(map(training.is_cycle, keys)),
        }
    widening = _widening(actual - residuals, relative) if draft.terms else np.empty((2, 0))
    prediction = predict(transform(target.node), transform, summed, groups, spreads, widening)
    more["error_in_steps"] = np.exp(min(draft.error - np.log(transform.step), 50))
    slot, features = "relation" if draft.terms else "group", tuple(dict.fromkeys(given))
    is_dense = without_spikes(target) is target.values
    return residual_check(
        slot, target, features, transform, prediction, error, training, more, is_dense
    )


def _widening(predicted: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Predictions, over the factor on the spread at each."""
    known = np.isfinite(residuals)
    predicted, residuals = predicted[known], np.abs(residuals[known])
    if (count := min(len(predicted) // _BIN_ROWS, _MOST_BINS)) < 2 or not spread_of(residuals):
        return np.empty((2, 0))
    ordered = np.sort(predicted)
    edges = np.unique(ordered[np.arange(1, count) * (len(ordered) - 1) // count])
    bounds = np.concatenate([[0], ordered.searchsorted(edges, "right"), [len(ordered)]])
    filled = bounds[1:] > bounds[:-1]
    factors = spreads_by_group(residuals, edges.searchsorted(predicted), len(edges))
    return np.array([ordered[(bounds[:-1] + bounds[1:])[filled] // 2], factors[filled]])
