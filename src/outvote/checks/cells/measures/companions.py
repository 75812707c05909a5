"""How far out a number's row is in the numbers that go with it. A large town is large in many."""

from collections.abc import Iterator

import numpy as np

from outvote.checks.cells.check import SILENT, Check, constants, named
from outvote.checks.cells.training import Numeric, Training
from outvote.operators.graph import call
from outvote.operators.position import COMPANY, Company

_COMPANIONS = 5


def fit(training: Training) -> list[Check]:
    if len(training.numerics) < 2:
        return []
    correlations, main = training.correlations, set(training.main_features)
    numerics = training.numerics[: len(correlations)]

    def fit_column(target: Numeric) -> Iterator[Check]:
        own = correlations[numerics.index(target)]
        nearest = np.argsort(-np.abs(own), kind="stable")[:_COMPANIONS]
        if len(nearest := nearest[own[nearest] != 0]):
            ranks = call("stack", target.rank, *(numerics[each].rank for each in nearest))
            measured = [named("company", COMPANY, Company(own[nearest])(ranks))]
            known = constants("company", correlation=abs(own[nearest[0]]), size=len(nearest))
            yield Check("company", (target.feature,), None, measured, known, error=SILENT)

    return training.each(fit_column, [each for each in numerics if each.feature in main])
