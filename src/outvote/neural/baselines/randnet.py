"""RandNet: Chen, Sathe, Aggarwal and Turaga, SDM 2017."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from outvote.core.base import Contamination
from outvote.core.extras import require_extra
from outvote.core.seeds import Seed
from outvote.core.validation import check_choice, check_count, check_number
from outvote.neural.base import NeuralDetector, encoder_widths
from outvote.neural.baselines.dense import read_setting

_NARROWEST = 3


class RandNet(NeuralDetector):
    """The median error of autoencoders with random connections missing. Needs the `torch` extra.

    Members are pretrained a pair of layers at a time, from the outside in. They train side by side
    on the same batches, and each one's errors are divided by their deviation.

    Parameters
    ----------
    n_layers, decay, hidden
        As in `VanillaAE`, with no layer narrower than 3.
    drawn : {"removed", "kept"}
        What happens to the positions drawn, with replacement, from each matrix. About 37% or 63%
        of the connections survive.
    growth : float
        Adaptive sampling: each epoch's sample is so many times the last one's, ending at all rows.

    Attributes
    ----------
    loss_ : float
        The training objective at the end.
    """

    def __init__(
        self,
        n_members: int = 50,
        *,
        n_layers: int = 3,
        decay: float = 2.0,
        hidden: Sequence[int] | None = None,
        drawn: Literal["removed", "kept"] = "removed",
        growth: float = 1.0,
        pretrain_epochs: int = 100,
        epochs: int = 300,
        learning_rate: float = 1e-2,
        dropout: float = 0.0,
        weight_decay: float = 0.0,
        batch_size: int = 300,
        device: str = "auto",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.n_members = n_members
        self.n_layers = n_layers
        self.decay = decay
        self.hidden = hidden
        self.drawn = drawn
        self.growth = growth
        self.pretrain_epochs = pretrain_epochs
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.device = device
        self.contamination = contamination
        self.random_state = random_state

    def _fit(self, X: np.ndarray) -> np.ndarray:
        require_extra("torch", "RandNet")
        from outvote.neural.baselines import loop

        read_setting(self)
        self.narrowest_ = _NARROWEST
        growth, epochs = check_number("growth", self.growth, 1), check_count("epochs", self.epochs)
        pretraining = check_count("pretrain_epochs", self.pretrain_epochs, 0)
        depth = len(encoder_widths(self, X.shape[1])) - 1

        def rows_in(epoch: int) -> int:
            return max(2, math.ceil(len(X) * growth ** (epoch + 1 - epochs)))

        with loop.training(self, X, depth * pretraining + epochs) as session:
            network = session.start(self._build)
            for layer in [*network.encoder, *network.decoder]:
                layer.mask.copy_(layer.mask.new_tensor(self._masks(layer.mask.shape, session.rng)))
            for stage, pair in enumerate(zip(network.encoder, network.decoder, strict=True), 1):
                session.train(self._update(network, pair, stage), pretraining)
            session.train(self._update(network, [network], None), epochs, rows_in)
            self.weights_ = loop.weights_of(network)
        errors = self._errors(X)
        self.loss_ = float(errors.mean() / X.shape[1])
        self.deviations_ = np.where(np.ptp(errors, axis=0) > 0, errors.std(axis=0), 1.0)
        return np.median(errors / self.deviations_, axis=1)

    def _update(self, network: Any, trained: Sequence[Any], stage: int | None) -> Any:
        from torch.optim import RMSprop

        parameters = [each for layer in trained for each in layer.parameters()]
        rmsprop = RMSprop(
            parameters, self.learning_rate, weight_decay=self.weight_decay, foreach=True
        )

        def update(x: Any, _: int) -> None:
            rmsprop.zero_grad()
            (network(x, stage).sum() / x.numel()).backward(inputs=parameters)
            rmsprop.step()

        return update

    def _masks(self, shape: Sequence[int], rng: np.random.Generator) -> np.ndarray:
        kept = check_choice("drawn", self.drawn, ("removed", "kept")) == "kept"
        masks = np.zeros((shape[0], shape[1] * shape[2]), bool)
        for mask in masks:
            mask[rng.integers(len(mask), size=len(mask))] = True
            mask ^= not kept
            if not mask.any():
                mask[rng.integers(len(mask))] = True
        return masks.reshape(shape)

    def _build(self) -> Any:
        from outvote.neural.baselines.networks import SparseAutoencoders

        widths = encoder_widths(self, self.n_features_in_, self.narrowest_)
        return SparseAutoencoders(check_count("n_members", self.n_members), widths, self.dropout)

    def _errors(self, X: np.ndarray) -> np.ndarray:
        require_extra("torch", "RandNet")
        from outvote.neural.baselines.loop import evaluate

        return evaluate(self._build, self.weights_, X)

    def _score(self, X: np.ndarray) -> np.ndarray:
        return np.median(self._errors(X) / self.deviations_, axis=1)
