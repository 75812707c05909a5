"""Fits the product's `Network` with PyTorch."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from outvote.checks.cells.context import CONTEXT
from outvote.operators.network import MISSING, Network, standardise
from training.examples import Examples

_UNITS, _BLOCKS, _BATCH, _PHASES = 128, 2, 512, 4
_RATE, _DECAY, _DROPOUT = 3e-3, 0.2, 0.2
_ALONE = 0.35  # the share of the examples that lose their context, as in a first pass


class Model(nn.Module):
    def __init__(self, inputs: int, flagged: np.ndarray) -> None:
        """Inputs that are always missing together need one flag, which the `flagged` ones give."""
        super().__init__()
        self.flagged, self.first = flagged, nn.Linear(2 * inputs + len(flagged), _UNITS)
        self.blocks = nn.ModuleList(nn.Linear(_UNITS, 2 * _UNITS) for _ in range(_BLOCKS))
        self.last = nn.Linear(_UNITS, 2)
        nn.init.constant_(self.last.bias, -3)

    def forward(self, Z: Tensor, kept: Tensor | float = 1.0) -> Tensor:
        """From standardised inputs. `kept` is a dropout mask."""
        known = Z.nan_to_num()
        parts = known.clamp(max=0), known.clamp(min=0), ~Z[:, self.flagged].isnan()
        hidden = self.first(torch.cat(parts, dim=1).mul_(kept)).relu()
        for block in self.blocks:
            values, gates = block(hidden).chunk(2, dim=1)
            hidden = hidden + values * gates.relu()
        return self.last(hidden)

    def exported(self, scaling: np.ndarray) -> Network:
        def joined(layer: nn.Linear) -> np.ndarray:
            return torch.column_stack([layer.weight, layer.bias]).detach().half().numpy()

        inputs, rows = scaling.shape[1], joined(self.first).T
        first = np.zeros((inputs, 3, _UNITS), np.float16)
        first[:, 0], first[:, 1], first[self.flagged, 2] = np.split(rows[:-1], [inputs, 2 * inputs])
        blocks = np.array([*map(joined, self.blocks)])
        return Network(scaling, first, rows[-1].copy(), blocks, joined(self.last))


def scaling_of(values: np.ndarray) -> np.ndarray:
    """Each column's unit is one of its small values, so that most are on a logarithmic scale."""
    scaling = np.tile(np.float32([[1], [0], [1]]), values.shape[1])
    for column, own in enumerate(values.T):
        if (own := own[own > MISSING / 2].clip(-1e8, 1e8)).any():
            unit = max(np.quantile(np.abs(own[own != 0]), 0.1), 1e-4)
            logs = np.sign(own) * np.log1p(np.abs(own) / unit)
            deviation = max(logs.clip(*np.quantile(logs, [0.01, 0.99])).std(), logs.std() / 3, 0.1)
            scaling[:, column] = unit, np.median(logs), deviation
    return scaling


def fit_network(examples: Examples, samples: int, seed: int = 0) -> Network:
    """By AdamW, on so many `samples` of the examples."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    rng, some = np.random.default_rng(seed), examples.values[:: 1 + len(examples.values) // 100_000]
    scaling = scaling_of(some)
    Z, labels = standardise(examples.values, scaling), torch.tensor(examples.labels).float()
    patterns = {np.packbits(own > MISSING / 2).tobytes(): at for at, own in enumerate(some.T)}
    model, steps = Model(Z.shape[1], np.array([*patterns.values()])), samples // _BATCH
    weights = examples.weights / examples.weights[examples.labels[:, 0]].sum()
    # Drawing a mask for each batch would take as long as the rest of its step.
    masks = functional.dropout(torch.ones(16 * _BATCH, model.first.in_features), _DROPOUT)
    optimiser = torch.optim.AdamW(model.parameters(), _RATE, weight_decay=_DECAY, fused=True)
    errors = examples.labels[:, 1] + 0.02
    for phase in np.array_split(np.arange(steps), _PHASES):
        # Importance sampling: an example is drawn as often as it is heavy and hard to get right.
        errors = _errors(model, Z, labels) if phase[0] else errors
        chances = (weights * (errors + 0.003)) ** 0.7
        chances /= chances.sum()
        shares = torch.tensor(0.1 * weights / chances).float()[:, None]
        for step, batch in zip(
            phase, rng.choice(len(Z), (len(phase), _BATCH), p=chances), strict=True
        ):
            optimiser.param_groups[0]["lr"] = _RATE * min(10 * step / steps, 1 - step / steps)
            inputs, start = torch.from_numpy(Z[batch]), rng.integers(len(masks) - _BATCH)
            inputs[: int(_ALONE * _BATCH), -len(CONTEXT) :] = np.nan
            odds = model(inputs, masks[start : start + _BATCH])
            loss = functional.binary_cross_entropy_with_logits(odds, labels[batch], shares[batch])
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimiser.step()
    return model.exported(scaling)


@torch.no_grad()
def _errors(model: Model, Z: np.ndarray, labels: Tensor) -> np.ndarray:
    """Of each example's probabilities, had it no context and were its log odds less sure."""
    odds = []
    for inputs in torch.from_numpy(Z).split(2 * _BATCH):
        (alone := inputs.clone())[:, -len(CONTEXT) :] = np.nan
        odds.append(model(alone))
    return (torch.sigmoid(torch.cat(odds) * 0.75) - labels).abs().amax(dim=1).double().numpy()
