"""How much of ROBOD's grid a table gets. The rule reads shapes alone, never the clock."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from outvote.neural.engine.architecture import Architecture, decaying_widths
from outvote.neural.engine.training import Setting

AUTO_BUDGET = 8e11
SMALL_BATCH = 64  # fewer rows would cost the kernel no less
_AXES, _BASE = 32, 64  # behind a projection: the input's width, and whence hidden widths decay
_ENOUGH_STEPS = 1000
_FASTEST_RATE, _FASTEST_PROJECTED_RATE = 1e-2, 3e-3  # beyond these, narrow layers die
_ELEMENTWISE_COST = 8  # a sigmoid and its loss, in multiplications
_LAYER_COST = 16  # even a layer of one unit computes a whole block


class Plan(NamedTuple):
    shape: Architecture
    batch_size: int
    steps: list[int]  # after which a snapshot is taken, one for each number of epochs
    haste: float = 1.0  # how many times fewer steps these are than the full grid's
    narrowing: float = 1.0  # how many times narrower its hidden layers are

    @property
    def is_projected(self) -> bool:
        return self.narrowing > 1

    def adapt(self, setting: Setting) -> Setting:
        """Fewer steps, or steps on fewer weights, are made longer.

        Dropout shrinks with the layers, so that it adds as much noise to their sums as before.
        """
        fastest = _FASTEST_PROJECTED_RATE if self.is_projected else _FASTEST_RATE
        hastened = min(setting.learning_rate * self.haste * self.narrowing, fastest)
        rate, dropout = max(setting.learning_rate, hastened), setting.dropout / self.narrowing
        return setting._replace(learning_rate=rate, dropout=dropout)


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

    Otherwise the steps are cut in proportion. To keep as many of them as possible, batches shrink,
    and wide rows that would still lose half their steps are projected.
    """
    steps = [count * math.ceil(rows / batch_size) for count in sorted(epochs)]
    shape, narrowing = Architecture(decaying_widths(columns, decays, depth)), 1.0
    if budget is None or runs * max(epochs) * rows * _row_cost(shape) <= budget:
        return Plan(shape, batch_size, steps)

    def affordable(batch: int) -> float:
        return budget / (runs * min(batch, rows) * _row_cost(shape))

    project = columns > _BASE and affordable(min(batch_size, SMALL_BATCH)) < steps[-1] / 2
    if project or affordable(batch_size) < _ENOUGH_STEPS:
        batch_size = min(batch_size, SMALL_BATCH)
    if project:
        # A lone unit dies too often, and then its autoencoder has the largest error of all.
        widths = decaying_widths(_BASE, decays, depth).clip(2)
        widths[:, 0] = min(_AXES, rows)
        shape, narrowing = Architecture(widths, sigmoid=False), columns / _BASE
    share = min(1.0, affordable(batch_size) / steps[-1])
    steps = [math.ceil(share * count) for count in steps]
    return Plan(shape, batch_size, steps, 1 / share, narrowing)


def _row_cost(shape: Architecture) -> int:
    outputs = shape.members * shape.depth * shape.columns
    layers = shape.members * shape.depth * (shape.depth + 3) // 2
    return shape.products + _ELEMENTWISE_COST * outputs + _LAYER_COST * layers
