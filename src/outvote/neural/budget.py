"""How much of ROBOD's grid a table gets. The rule reads shapes alone, never the clock."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from outvote.neural.engine.architecture import Architecture, decaying_widths

AUTO_BUDGET = 8e11
SMALL_BATCH = 64  # fewer rows would cost the kernel no less
_NARROW_BASES = (128, 64, 32)
_ENOUGH_STEPS = 1000
_FASTEST_RATE = 1e-2
_ELEMENTWISE_COST = 8  # a sigmoid and its loss, in multiplications
_LAYER_COST = 16  # even a layer of one unit computes a whole block


class Plan(NamedTuple):
    shape: Architecture
    batch_size: int
    steps: list[int]  # after which a snapshot is taken, one for each number of epochs
    haste: float = 1.0  # how many times fewer steps these are than the full grid's


def plan_training(
    rows: int,
    columns: int,
    *,
    decays: Sequence[float],
    depth: int,
    epochs: Sequence[int],
    batch_size: int,
    runs: int,
    budget: float | None,
) -> Plan:
    """The full plan if the forward passes of all runs fit the budget, counted in multiplications.

    Otherwise the steps are cut in proportion. To keep as many of them as possible, batches shrink
    first, and then the hidden widths decay from a smaller base than the number of columns.
    """
    steps = [count * math.ceil(rows / batch_size) for count in sorted(epochs)]
    shape = Architecture(decaying_widths(columns, decays, depth))
    if budget is None or runs * max(epochs) * rows * _row_cost(shape) <= budget:
        return Plan(shape, batch_size, steps)

    def affordable(batch: int) -> float:
        return budget / (runs * min(batch, rows) * _row_cost(shape))

    if affordable(batch_size) < _ENOUGH_STEPS:
        batch_size = min(batch_size, SMALL_BATCH)
    for base in _NARROW_BASES:
        if base < columns and affordable(batch_size) < min(_ENOUGH_STEPS, steps[-1]):
            widths = decaying_widths(base, decays, depth)
            widths[:, 0] = columns
            shape = Architecture(widths)
    share = min(1.0, affordable(batch_size) / steps[-1])
    return Plan(shape, batch_size, [math.ceil(share * count) for count in steps], 1 / share)


def _row_cost(shape: Architecture) -> int:
    outputs = shape.members * shape.depth * shape.columns
    layers = shape.members * shape.depth * (shape.depth + 3) // 2
    return shape.products + _ELEMENTWISE_COST * outputs + _LAYER_COST * layers


def hastened(rate: float, plan: Plan) -> float:
    """Fewer steps are made longer, or a slow network would end much as it began."""
    return max(rate, min(rate * plan.haste, _FASTEST_RATE))
