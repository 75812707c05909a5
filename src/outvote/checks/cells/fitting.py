"""Fitting every check of cells to a table."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from outvote.checks.cells import measures
from outvote.checks.cells.check import Check
from outvote.checks.cells.combiner import Combiner
from outvote.checks.cells.context import BANDS
from outvote.checks.cells.model import CellModel
from outvote.checks.cells.training import Training
from outvote.checks.cells.weights import FLOOR, Weights, learnt_weights
from outvote.core.faults import reporting_bugs
from outvote.core.modules import modules_of
from outvote.operators.graph import Rows, call, feature
from outvote.stats.robust import nearest_slip
from outvote.stats.tails import rarely_reached
from outvote.stats.testing import minority
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number

WIDEST = 20  # columns, of the tables that the weights are learnt from
_QUANTILES = np.linspace(0, 1, 21)


def fit_checks(training: Training) -> list[Check]:
    checks = []
    for module in modules_of(measures):
        with reporting_bugs(module.__name__.rpartition(".")[2]), np.errstate(all="ignore"):
            checks += module.fit(training)
    return checks


def combine(checks: list[Check], training: Training, weights: Weights) -> Combiner:
    """A combiner that can make its first pass."""
    places = training.schema.column_places
    sound = {int(places[each.features[0]]): each.sound for each in checks if each.sound is not None}
    return Combiner(weights, checks, places, BANDS, np.empty(0), sound)


class Fitted(NamedTuple):
    model: CellModel
    of_row: Any  # a node for the log odds that a row has a wrong cell
    seen: np.ndarray  # its values in the sample


def fit_cells(training: Training, sample: Rows, is_clean: bool) -> Fitted:
    """The checks learn from all training rows, and the combiner's context from a sample of them."""
    checks = fit_checks(training)
    combiner = combine(checks, training, learnt_weights())
    first, kept = combiner.first_pass(sample, training.map)
    combiner = combiner.knowing(first, training.strata.of(sample))
    odds = combiner.second_pass(sample, first, kept, training.map)
    node = replace(
        combiner, ordinary=_ordinary_levels(training, sample, first) | combiner.ordinary
    )()
    # A table has errors in a few columns, however many it has. A clean one shows its false alarms.
    lowered = float(np.log(first.shape[1] / WIDEST))
    if (lowered := max(lowered, rarely_reached(odds.max(axis=1)) * is_clean)) > 0:
        node, odds = np.maximum(node - lowered, FLOOR), np.maximum(odds - lowered, FLOOR)
    usual, units = dict[int, np.ndarray](), dict[int, list[float]]()
    for index in training.of_type(Number):
        values, is_wrong = sample[feature(index)], odds[:, training.schema.column_places[index]] > 0
        right, wrong = (
            np.sort(values[np.isfinite(values) & each]) for each in (~is_wrong, is_wrong)
        )
        if len(right := right if len(right) else wrong):
            usual[index] = right[(_QUANTILES * (len(right) - 1)).round().astype(int)]
            units |= {index: found} if (found := _units(wrong, right)) else {}
    of_cells = call("columns", node, np.arange(first.shape[1]))
    return Fitted(
        CellModel(checks, of_cells, usual, units), call("row_max", node), odds.max(axis=1)
    )


def _ordinary_levels(training: Training, sample: Rows, odds: np.ndarray) -> dict[int, Any]:
    """A label that was never doubted needs measuring only where its row speaks against it."""
    found = {}
    for index in set(training.main_features) & set(training.of_type(Category)):
        column, codes = int(training.schema.column_places[index]), sample[feature(index)]
        size = len(training.schema.features[index].counts)  # type: ignore[attr-defined]
        seen, doubted = (
            np.bincount(codes, minlength=size),
            np.bincount(codes, odds[:, column] > FLOOR, size),
        )
        found[column] = call(
            "take", np.r_[((seen > 0) & (doubted == 0))[:-1], False], feature(index)
        )
    return found


def _units(wrong: np.ndarray, right: np.ndarray) -> list[float]:
    """The powers of ten that would make a whole cluster of the wrong values like the right ones."""
    middle, found = right[len(right) // 2], []
    for side in np.split(wrong, [wrong.searchsorted(middle)]) if len(wrong) else ():
        if len(np.unique(side)) >= minority(len(right)):
            factor = float(nearest_slip(side[len(side) // 2], middle))
            mended = side / factor
            is_alike = np.mean((right[0] <= mended) & (mended <= right[-1])) > 0.8
            found += [factor] if 0 < factor != 1 and is_alike else []
    return found
