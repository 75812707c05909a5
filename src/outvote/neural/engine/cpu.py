"""The CPU's training step and forward pass: what guards and feeds the compiled network."""

from collections.abc import Sequence

import numpy as np

from outvote.core.parallel import checkpoint, count_threads, parallel_map
from outvote.core.validation import check_array, check_indices
from outvote.kernels.bfloat16 import NATIVE
from outvote.kernels.simd import TILE
from outvote.kernels.tiles import aligned_zeros
from outvote.neural.engine.architecture import Architecture
from outvote.neural.engine.layers import MASK_POOL
from outvote.neural.engine.network import add_errors, train_steps
from outvote.neural.engine.training import Setting
from outvote.neural.engine.workspace import Workspace

_KEEP_ALL = np.full(MASK_POOL, -1)
_SCORING_BATCH = 256
_THREADED_WORK = 1e8  # multiplications


class CpuStep:
    """The `Step` of the compiled kernel. It takes its networks one after another."""

    def __init__(
        self,
        shape: Architecture,
        parameters: np.ndarray,
        settings: Sequence[Setting],
        rng: np.random.Generator,
        bfloat16: bool = NATIVE,
    ) -> None:
        self._shape, self._settings, self._rng, self._bfloat16 = shape, settings, rng, bfloat16
        self._masks = [_dropout_masks(setting.dropout, rng) for setting in settings]
        self._spaces: list[Workspace] = []
        self._steps_done = 0
        self.state = np.zeros((len(settings), 4, shape.size), np.float32)
        self.state[:, 0] = parameters

    def set_data(self, X: np.ndarray) -> None:
        check_array("X", X, np.float32, None, self._shape.columns)
        self._X = X

    def run(self, batches: np.ndarray, sizes: np.ndarray) -> None:
        check_indices("batches", batches, len(self._X))
        self._spaces = self._spaces or [
            Workspace.create(
                self._shape, batches.shape[-1], masks, 1 / (1 - setting.dropout), self._bfloat16
            )
            for masks, setting in zip(self._masks, self._settings, strict=True)
        ]
        for network, setting in enumerate(self._settings):
            train_steps(
                self._spaces[network],
                self._X,
                batches[network],
                sizes,
                self._rng.integers(MASK_POOL, size=len(sizes)),
                self.state[network],
                self._shape.learnt,
                float(setting.loss_weight),
                float(setting.learning_rate),
                float(setting.weight_decay),
                self._steps_done,
            )
        self._steps_done += len(sizes)

    def parameters(self) -> np.ndarray:
        return self.state[:, 0].copy()


def _dropout_masks(dropout: float, rng: np.random.Generator) -> np.ndarray:
    if not dropout:
        return _KEEP_ALL
    return np.packbits(rng.random(64 * MASK_POOL, np.float32) >= dropout).view(np.int64)


def member_errors(
    shape: Architecture, networks: np.ndarray, X: np.ndarray, n_jobs: int | None = 1
) -> np.ndarray:
    """Squared errors averaged over depths, laid out (network, member, row)."""
    is_heavy = len(networks) * len(X) * shape.products > _THREADED_WORK
    parts = np.array_split(networks, min(count_threads(n_jobs), len(networks)) if is_heavy else 1)
    errors = parallel_map(lambda own: _forward(shape, own, X, np.zeros((2, 0, 0))), parts, n_jobs)
    return np.concatenate(errors) / len(shape.bottlenecks)


def reconstruct(shape: Architecture, networks: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Each cell's output and its squared error, both averaged over all the autoencoders."""
    cells = np.zeros((2, *X.shape))
    _forward(shape, networks, X, cells)
    return cells / (len(networks) * shape.members * len(shape.bottlenecks))


def _forward(
    shape: Architecture, networks: np.ndarray, X: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    check_array("networks", networks, np.float32, None, shape.size)
    check_array("X", X, np.float32, None, shape.columns)
    order = np.arange(min(len(X), _SCORING_BATCH), dtype=np.int32)
    space = Workspace.create(shape, len(order), _KEEP_ALL, 1.0)
    errors = aligned_zeros(len(networks), shape.members, -(-len(X) // TILE) * TILE)
    for parameters, own_errors in zip(np.require(networks, requirements="W"), errors, strict=True):
        checkpoint()
        add_errors(space, X, order, parameters, own_errors, cells)
    return errors[..., : len(X)].astype(float)
