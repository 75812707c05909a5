"""What sort of column and table a cell is in. These tell the combiner when rarity means nothing."""

from typing import get_args

from outvote.checks.cells.check import SILENT, Check, constants
from outvote.checks.cells.training import Training
from outvote.table.column import Role


def fit(training: Training) -> list[Check]:
    def describe(index: int) -> Check:
        role = get_args(Role).index(training.role(index))
        known = constants("column", rows=len(training), role=role)
        return Check("column", (index,), constants=known, error=SILENT)

    return [*map(describe, training.main_features)]
