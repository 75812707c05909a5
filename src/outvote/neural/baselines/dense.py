"""An ordinary dense autoencoder: ROBOD's engine with one member and one depth."""

from collections.abc import Callable
from typing import Any

import numpy as np

from outvote.core.limits import refuse_excess
from outvote.core.parallel import map_rows, rows_per_task
from outvote.core.validation import check_count, check_number
from outvote.neural.base import encoder_widths
from outvote.neural.engine import cpu
from outvote.neural.engine.architecture import Architecture
from outvote.neural.engine.training import Batches, Setting, train


def read_setting(model: Any, loss_weight: float = 1.0) -> Setting:
    return Setting(
        check_number("learning_rate", model.learning_rate, 0, 1, "(]"),
        check_number("dropout", model.dropout, 0, 1),
        check_number("weight_decay", model.weight_decay),
        loss_weight,
    )


class DenseAutoencoder:
    """Trains on the mean squared error, keeping its optimiser's state between calls."""

    def __init__(self, model: Any, X: np.ndarray, epochs: int, rng: np.random.Generator) -> None:
        self.shape = Architecture(np.array([encoder_widths(model, X.shape[1])]), nested=False)
        size, work = 40 * self.shape.size, 3.0 * epochs * len(X) * self.shape.products
        refuse_excess("Training", "use fewer epochs, rows or units", size=size, products=work)
        start, setting = self.shape.initial_parameters(rng), read_setting(model, 1 / X.shape[1])
        batch_size = check_count("batch_size", model.batch_size)
        self._batches = Batches(np.arange(len(X))[None], batch_size, rng)
        self._step = cpu.CpuStep(self.shape, start[None], [setting], rng.spawn(1)[0])

    def train(self, X: np.ndarray, epochs: int, advance: Callable[[float], None]) -> np.ndarray:
        """Train for some more epochs, and return the parameters."""
        per_epoch, batches = self._batches.per_epoch, [self._batches]
        self._step.set_data(X)
        steps = epochs * per_epoch
        return train(self._step, self.shape, batches, steps, lambda done: advance(done / per_epoch))


def dense_outputs(
    shape: Architecture, network: np.ndarray, X: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    size = max(256, rows_per_task(shape.products))
    return map_rows(lambda rows: cpu.reconstruct(shape, network, rows)[0], X, size, n_jobs)
