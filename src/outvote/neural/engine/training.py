"""The training loop. Everything here is the same on every device; only the `Step` differs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from outvote.core.parallel import checkpoint
from outvote.neural.engine.architecture import Architecture

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # Adam's usual constants
_WORK_PER_CALL = 1e9  # multiplications between two looks at Ctrl-C


class Setting(NamedTuple):
    """How one network is optimised."""

    learning_rate: float
    dropout: float = 0.0
    weight_decay: float = 0.0
    loss_weight: float = 1.0  # times the squared error of a row, summed over columns and depths


class Step(Protocol):
    """Adam on a stack of networks, each with its own setting."""

    def set_data(self, X: np.ndarray) -> None:
        """The float32 rows that batches refer to."""

    def run(self, batches: np.ndarray, sizes: np.ndarray) -> None:
        """Take steps. `batches` is (network, step, member or 1, row); `sizes` counts real rows."""

    def parameters(self) -> np.ndarray:
        """A copy, laid out (network, parameter)."""


class Batches:
    """Endless epochs over each member's own rows, shuffled afresh every time."""

    def __init__(self, rows: np.ndarray, batch_size: int, rng: np.random.Generator) -> None:
        self.size = min(batch_size, rows.shape[1])
        self.per_epoch = -(-rows.shape[1] // self.size)
        self._rows, self._rng = rows.astype(np.int32), rng
        self._waiting = np.empty((0, len(rows), self.size), np.int32)
        self._taken = 0

    def take(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The next batches as (step, member, row), and how many rows of each are real."""
        count = self._rows.shape[1]
        if (epochs := -((len(self._waiting) - steps) // self.per_epoch)) > 0:
            orders = np.zeros((epochs, self.per_epoch * self.size), int)
            orders[:, :count] = self._rng.permuted(np.tile(np.arange(count), (epochs, 1)), axis=1)
            fresh = self._rows[:, orders.reshape(-1, self.size)].swapaxes(0, 1)
            self._waiting = np.concatenate([self._waiting, fresh])
        batches, self._waiting = self._waiting[:steps], self._waiting[steps:]
        starts = (self._taken + np.arange(steps)) % self.per_epoch * self.size
        self._taken += steps
        return np.ascontiguousarray(batches), np.minimum(self.size, count - starts)


def train(
    step: Step,
    shape: Architecture,
    batches: Sequence[Batches],
    steps: int,
    advance: Callable[[float], None],
) -> np.ndarray:
    """Take `steps` more steps with every network of the stack, and return the parameters."""
    per_call = int(np.clip(_WORK_PER_CALL / (shape.products * batches[0].size), 1, 256))
    for done in range(0, steps, per_call):
        checkpoint()
        count = min(per_call, steps - done)
        rows, sizes = zip(*(network.take(count) for network in batches), strict=True)
        step.run(np.stack(rows), sizes[0])
        advance(count * len(batches))
    return step.parameters()
