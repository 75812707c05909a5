"""The training step in PyTorch, for GPUs. Its autograd is also the check on the CPU's gradient.

Networks are a leading axis of every tensor, and on CUDA a whole step is replayed as one graph,
because steps this small are bound by kernel launches.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.autograd import grad

from outvote.neural.engine.architecture import SOURCE, TARGET, Architecture, Layer
from outvote.neural.engine.training import BETA1, BETA2, EPSILON, Setting

_WARM_UP_STEPS = 3


def member_error(
    shape: Architecture,
    layers: Sequence[Layer],
    member: int,
    x: Tensor,
    drop: Callable[[Tensor], Tensor] = lambda hidden: hidden,
) -> Tensor:
    """One member's squared error summed over depths. `x` is laid out (network, row, column)."""

    def affine(index: int, inputs: Tensor) -> Tensor:
        n_in, n_out = shape.widths[member, shape.layers[index, [SOURCE, TARGET]]].tolist()
        matrix, bias, s, r = layers[index]
        folded = matrix[:, :n_out, :n_in] * s[:, member, None, :n_in] * r[:, member, :n_out, None]
        return torch.baddbmm(bias[:, member, None, :n_out], inputs, folded.mT)

    codes = [x]
    for level in range(shape.depth):
        codes.append(drop(affine(level, codes[-1]).relu()))
    hidden = codes[-1]
    for level in range(shape.depth - 1, 0, -1):
        hidden = drop(affine(shape.depth + level, hidden).relu())
        if shape.nested:  # each depth joins the decoder as more rows
            hidden = torch.cat([hidden, codes[level]], dim=1)
    outputs = affine(shape.depth, hidden).to(x.dtype).unflatten(1, (-1, x.shape[1]))
    outputs = outputs.sigmoid() if shape.sigmoid else outputs
    return (outputs - x[:, None]).square().sum((1, 3))


class StackedStep:
    """The `Step` of PyTorch."""

    def __init__(
        self,
        shape: Architecture,
        parameters: np.ndarray,
        settings: Sequence[Setting],
        rng: np.random.Generator,
        device: str = "cpu",
        bfloat16: bool = False,
    ) -> None:
        self._shape, self._device, self._bfloat16 = shape, torch.device(device), bfloat16
        self._generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
        self._drops = any(setting.dropout for setting in settings)
        columns = torch.tensor(settings, dtype=torch.float32, device=device).T[..., None]
        self._rate, self._dropout, self._decay, self._loss_weight = columns
        # The parameters, their gradient and Adam's two moments, each laid out (network, parameter).
        self.state = [torch.tensor(parameters, device=device)]
        self.state += [torch.zeros_like(self.state[0]) for _ in range(3)]
        self._steps_done = torch.zeros((), device=device)
        # Leaves that alias the flat state, so that Adam is a few operations on it.
        self._layers = [Layer(*map(Tensor.detach, each)) for each in shape.unpack(self.state[0])]
        self._leaves = [Tensor.requires_grad_(leaf) for layer in self._layers for leaf in layer]
        self._gradients = [each for layer in shape.unpack(self.state[1]) for each in layer]

    def set_data(self, X: np.ndarray) -> None:
        self._X = torch.from_numpy(X).to(self._device)
        self._take_step: Callable[[], None] | None = None

    def run(self, batches: np.ndarray, sizes: np.ndarray) -> None:
        rows = torch.from_numpy(batches).to(self._device)
        real = np.arange(batches.shape[-1]) < sizes[:, None]
        weights = torch.from_numpy(real / sizes[:, None]).float().to(self._device)
        if self._take_step is None:
            self._rows, self._row_weights = rows[:, 0].clone(), weights[0].clone()
            self._take_step = self._captured() if self._device.type == "cuda" else self._step
        for step in range(len(sizes)):
            self._rows.copy_(rows[:, step])
            self._row_weights.copy_(weights[step])
            self._take_step()

    def parameters(self) -> np.ndarray:
        return self.state[0].cpu().numpy().copy()

    def _drop(self, hidden: Tensor) -> Tensor:
        if not self._drops:
            return hidden
        chance = self._dropout[..., None]
        draws = torch.rand(hidden.shape, generator=self._generator, device=self._device)
        return hidden * ((draws >= chance) / (1 - chance)).to(hidden.dtype)

    def _step(self) -> None:
        shape, batch = self._shape, self._X[self._rows]
        self.state[1].zero_()
        for member in range(shape.members):
            x = batch[:, member % batch.shape[1]]
            with torch.autocast(self._device.type, torch.bfloat16, self._bfloat16, False):
                error = member_error(shape, self._layers, member, x, self._drop)
            loss = (error * self._row_weights * self._loss_weight / shape.members).sum()
            for total, own in zip(self._gradients, grad(loss, self._leaves), strict=True):
                total += own
        weights, gradient, means, squares = (each[:, : shape.learnt] for each in self.state)
        t = self._steps_done.add_(1)
        gradient = gradient + self._decay * weights
        means.lerp_(gradient, 1 - BETA1)
        squares.lerp_(gradient.square(), 1 - BETA2)
        scale = (squares / (1 - BETA2**t)).sqrt() + EPSILON
        weights -= self._rate / (1 - BETA1**t) * means / scale

    def _captured(self) -> Callable[[], None]:
        """Capturing needs a few steps on a side stream first. Their effect is undone."""
        saved = [(each, each.clone()) for each in (*self.state, self._steps_done)]
        with torch.cuda.device(self._device):
            stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for _ in range(_WARM_UP_STEPS):
                    self._step()
            torch.cuda.current_stream().wait_stream(stream)
            if torch.__version__ < "2.14":  # later ones find the generator themselves
                graph.register_generator_state(self._generator)
            with torch.cuda.graph(graph, stream=stream):
                self._step()
        for tensor, value in saved:
            tensor.copy_(value)
        return graph.replay
