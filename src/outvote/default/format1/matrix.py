"""Cells as the finite table of numbers that members take."""

import numpy as np

from outvote.default.format1.cell_model import CellModel
from outvote.default.format1.evidence import Evidence
from outvote.default.format1.groups import NumberInGroup
from outvote.table.kinds.time import Cycle, Date
from outvote.table.schema import Schema

_FLAGS_EACH, _FLAGS_IN_ALL = 12, 400


def measured_features(schema: Schema) -> list[int]:
    """Dates are left out: tomorrow's rows are later than today's, and that is not odd."""
    return [index for index, number in enumerate(schema.numbers) if not isinstance(number, Date)]


def flagged_categories(schema: Schema) -> list[int]:
    """Hours and weekdays count only where there is nothing else."""
    plain = [
        index
        for index, each in enumerate(schema.categories)
        if not isinstance(each, Cycle) and not each.running
    ]
    return plain if plain or measured_features(schema) else list(range(len(schema.categories)))


def measurements(schema: Schema, cells: CellModel, rows: Evidence, in_groups: bool) -> np.ndarray:
    """The numbers, with gaps filled.

    With `in_groups`, a number that a category explains is measured from its group's median, so that
    a whole group is not odd for being dearer or larger than the others.
    """
    numbers = cells.filled(rows)
    for test in cells.tests if in_groups else []:
        if (
            isinstance(test, NumberInGroup)
            and (own := test.given_features >= len(schema.numbers)).any()
        ):
            gaps = test.departures(test.shaping.apply(numbers), rows)
            numbers = numbers.copy()
            numbers[:, test.targets[own]] = gaps[:, own]
    features = measured_features(schema)
    return numbers if len(features) == numbers.shape[1] else numbers[:, features]


def level_flags(schema: Schema, rows: Evidence) -> np.ndarray:
    """For each category, a 0 or 1 for each of its commonest levels, and one for all the rest."""
    chosen, flags = flagged_categories(schema), [np.empty((len(rows.shaped), 0))]
    for index in chosen:
        category = schema.categories[index]
        most = np.clip(_FLAGS_IN_ALL // len(chosen), 2, _FLAGS_EACH)
        count = (
            len(category.levels) if isinstance(category, Cycle) else min(len(category.levels), most)
        )
        flags.append(np.minimum(rows.cells.codes[:, [index]], count) == np.arange(count + 1))
    return np.hstack(flags)
