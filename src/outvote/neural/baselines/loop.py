"""The one PyTorch training loop of the baselines, and their way of scoring."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from outvote.core.cudnn import exact_convolutions
from outvote.core.limits import refuse_excess
from outvote.core.parallel import checkpoint
from outvote.core.progress import progress
from outvote.core.seeds import generator
from outvote.core.validation import check_count
from outvote.neural.baselines.networks import Dropout, SparseLinear
from outvote.neural.devices import choose_device
from outvote.neural.engine.training import BETA2, EPSILON
from outvote.transforms.distinct import distinct_rows

Weights = dict[str, np.ndarray]
_SCORING_BATCH = 256
_GPU_WORTHY_COLUMNS = 256


@contextmanager
def _one_thread() -> Iterator[None]:
    """PyTorch's sums depend on its thread count, and small layers gain nothing from threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Session:
    """One fit's data, device and random streams."""

    def __init__(
        self, model: Any, X: np.ndarray, epochs: int, advance: Callable[[float], None]
    ) -> None:
        self.device = choose_device(model.device, X.shape[1] >= _GPU_WORTHY_COLUMNS)
        self.rng = generator(model.random_state)
        self.generator = torch.Generator(self.device).manual_seed(int(self.rng.integers(2**63)))
        self._batch_size = check_count("batch_size", model.batch_size, 2)
        self._work, self._advance = 3.0 * epochs * len(X), advance
        self.set_data(X)

    def set_data(self, X: np.ndarray) -> None:
        # Batch normalisation cannot train on a single row.
        self.X = torch.from_numpy(X if len(X) > 1 else X.repeat(2, axis=0)).to(self.device)

    def start(self, build: Callable[[], nn.Module]) -> Any:
        """The built network on the device, with PyTorch's usual uniform initial weights."""
        with torch.device("meta"):
            network = build()
        count = sum(each.numel() for each in network.parameters())
        work = self._work * count * (10 if self.device == "cpu" else 0.01)
        refuse_excess("Training", "use fewer epochs, rows or units", size=20 * count, products=work)
        for layer in network.to_empty(device=self.device).modules():
            if isinstance(layer, Dropout):
                layer.generator = self.generator
            elif isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.reset_parameters()
            elif hasattr(layer, "weight"):
                inputs = (
                    layer.weight[0, :, 0] if isinstance(layer, SparseLinear) else layer.weight[0]
                )
                for each in layer.parameters():
                    bound = inputs.numel() ** -0.5
                    nn.init.uniform_(each, -bound, bound, self.generator)
        return network

    def train(
        self,
        update: Callable[[Tensor, int], None],
        epochs: int,
        rows_in: Callable[[int], int] | None = None,
        whole_batches: bool = False,
    ) -> None:
        """Call `update(batch, epoch)` on freshly shuffled batches, from all rows or `rows_in`."""
        for epoch in range(epochs):
            order = self.rng.permutation(len(self.X))[: rows_in(epoch) if rows_in else None]
            size = min(self._batch_size, len(order))
            if whole_batches:
                order = order[: len(order) // size * size]
            # A last row on its own joins the batch before it.
            for rows in torch.from_numpy(order).tensor_split([*range(size, len(order) - 1, size)]):
                checkpoint()
                update(self.X.index_select(0, rows.to(self.device)), epoch)
            self._advance(1)


@contextmanager
def training(model: Any, X: np.ndarray, epochs: int) -> Iterator[Session]:
    """A session for a fit of so many epochs in all."""
    with _one_thread(), progress(f"Training {type(model).__name__}", epochs) as advance:
        session = Session(model, X, epochs, advance)
        with exact_convolutions(session.device):
            yield session


class Adam:
    """PyTorch's fused Adam. On small layers its optimiser class costs more than the arithmetic."""

    def __init__(
        self, network: nn.Module, rate: float, decay: float = 0, beta: float = 0.9
    ) -> None:
        self._parameters = own = list(network.parameters())
        self._moments = [[torch.zeros_like(each) for each in own] for _ in range(2)]
        self._steps = [each.new_zeros(()) for each in own]
        self._settings = {
            "lr": rate,
            "weight_decay": decay,
            "beta1": beta,
            "beta2": BETA2,
            "eps": EPSILON,
        }

    def descend(self, loss: Tensor) -> None:
        gradients = [each.contiguous() for each in torch.autograd.grad(loss, self._parameters)]
        state = self._parameters, gradients, *self._moments, [], self._steps
        with torch.no_grad():
            adam(*state, fused=True, amsgrad=False, maximize=False, **self._settings)


def weights_of(network: nn.Module) -> Weights:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def evaluate(
    build: Callable[[], nn.Module],
    weights: Weights,
    X: np.ndarray,
    function: Callable[[Any, Tensor], Tensor] = lambda network, x: network(x),
) -> np.ndarray:
    """The network's output for each row.

    In float64, with each distinct row computed once, the batch has no visible effect on a row.
    """
    with torch.device("meta"):
        network = build()
    network.load_state_dict(
        {name: torch.tensor(each) for name, each in weights.items()}, assign=True
    )
    first, inverse = distinct_rows(X)
    batches = (rows.double() for rows in torch.from_numpy(X[first]).split(_SCORING_BATCH))
    with _one_thread():
        return outputs(network.double(), batches, function)[inverse]


def outputs(
    network: nn.Module,
    batches: Iterable[Tensor],
    function: Callable[[Any, Tensor], Tensor] = lambda network, x: network(x),
) -> np.ndarray:
    """A forward pass in evaluation mode, after which the network can go on training."""
    results = []
    network.eval()
    with torch.no_grad():
        for batch in batches:
            checkpoint()
            results.append(function(network, batch).cpu().numpy())
    network.train()
    return np.concatenate(results)
