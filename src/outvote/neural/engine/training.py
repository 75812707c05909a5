"""The training loop. Everything here is the same on every device; only the `Step` differs."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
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
        self._stream = self._shuffled(rows.astype(np.int32), rng)

    def take(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The next batches as (step, member, row), and how many rows of each are real."""
        chosen = list(islice(self._stream, steps))
        batches = np.zeros((steps, len(chosen[0]), self.size), np.int32)
        for padded, batch in zip(batches, chosen, strict=True):
            padded[:, : batch.shape[1]] = batch
        return batches, np.array([batch.shape[1] for batch in chosen])

    def _shuffled(self, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        while True:
            order = rows[:, rng.permutation(rows.shape[1])]
            for start in range(0, rows.shape[1], self.size):
                yield order[:, start : start + self.size]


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
