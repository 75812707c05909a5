"""What else the rows have in common that share a cell's value."""

from collections.abc import Iterator

import numpy as np

from outvote.checks.cells.check import SILENT, Check, constants, named
from outvote.checks.cells.strata import COHESION, divergence
from outvote.checks.cells.training import Training
from outvote.operators.graph import call

_MOST_VALUES, _MOST_TESTED = 20_000, 100


def fit(training: Training) -> list[Check]:
    main = set(training.main_features)
    keys = {k.features[0]: k for k in training.keys if k.size <= _MOST_VALUES}
    if not (indices := [index for index in keys if index in main]):
        return []
    classes, rows = training.classes, np.arange(len(training))

    def fit_column(index: int) -> Iterator[Check]:
        key, column = keys[index], training.schema.column_places[index]
        found = classes.cohesion(rows, key.codes, key.size + 1, column).round(2)
        counts, tested = np.bincount(key.codes, minlength=key.size + 1), np.full(len(found), np.nan)
        order = np.argsort(-counts, kind="stable")
        common = order[: min(np.count_nonzero(counts > 3), _MOST_TESTED)]
        tallies = classes.tally(
            order.argsort().clip(max=len(common))[key.codes], len(common) + 1, column
        )
        tested[common] = divergence(tallies, tallies.sum(axis=0) - tallies)[:-1]
        found = np.column_stack([found, tested]).astype(np.float32)
        found[-1] = np.nan
        if len(known := found[~np.isnan(found[:, 0])]):
            measured = [named("cohesion", [*COHESION, "divergence"], call("take", found, key.node))]
            usual = dict(zip(COHESION, np.median(known[:, :2], axis=0), strict=True))
            usual = constants("usual_cohesion", **usual)
            yield Check("cohesion", (index,), None, measured, usual, error=SILENT)

    return training.each(fit_column, indices)
