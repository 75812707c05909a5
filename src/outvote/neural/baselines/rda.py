"""The robust deep autoencoder: Zhou and Paffenroth, KDD 2017."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from outvote.core.base import Contamination
from outvote.core.extras import require_extra
from outvote.core.progress import progress
from outvote.core.seeds import Seed, generator
from outvote.core.validation import check_choice, check_count, check_number
from outvote.neural.base import NeuralDetector
from outvote.neural.baselines.dense import DenseAutoencoder, dense_outputs, read_setting
from outvote.neural.baselines.lenet import build_lenet, uses_lenet


class RDA(NeuralDetector):
    """Splits the data into what an autoencoder reconstructs and a sparse remainder.

    Each round trains on the data less the remainder, then shrinks the residuals into a new one.
    A row's score is the size of the remainder that it would get in a first round.

    Parameters
    ----------
    shrinkage : float
        The paper's lambda: residuals smaller than this stay out of the remainder.
    rounds, epochs : int
        The outer rounds, and the epochs in each.
    sparsity : {"cells", "rows"}
        Shrink each cell, or each row by its length.
    network : {"auto", "dense", "lenet"}
        "auto" takes LeNet for colour images, as in the ROBOD paper. Only LeNet needs PyTorch.
    n_layers, decay, hidden
        The dense network, as in `VanillaAE`.
    channels, code_size
        LeNet, as in `DeepSVDD`.

    Attributes
    ----------
    remainder_scores_ : ndarray of shape (n_rows,)
        The paper's score, from the last round's remainder. It exists only for training rows.
    loss_ : float
        The training objective at the end.
    """

    def __init__(
        self,
        shrinkage: float = 1e-3,
        *,
        rounds: int = 20,
        epochs: int = 20,
        sparsity: Literal["cells", "rows"] = "cells",
        network: Literal["auto", "dense", "lenet"] = "auto",
        n_layers: int = 2,
        decay: float = 2.0,
        hidden: Sequence[int] | None = None,
        channels: int | None = None,
        code_size: int = 32,
        learning_rate: float = 1e-3,
        dropout: float = 0.0,
        weight_decay: float = 0.0,
        batch_size: int = 300,
        device: str = "auto",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.rounds = rounds
        self.epochs = epochs
        self.sparsity = sparsity
        self.network = network
        self.n_layers = n_layers
        self.decay = decay
        self.hidden = hidden
        self.channels = channels
        self.code_size = code_size
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.device = device
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> np.ndarray:
        check_number("shrinkage", self.shrinkage)
        check_choice("sparsity", self.sparsity, ("cells", "rows"))
        total = check_count("rounds", self.rounds) * check_count("epochs", self.epochs)
        colour = self.image_shape_ is not None and self.image_shape_[2] > 1
        self.lenet_ = uses_lenet(self, colour)
        (self._fit_lenet if self.lenet_ else self._fit_dense)(X, total)
        scores = self._score(X)
        if not scores.any():
            warnings.warn("RDA's scores are all 0; lower its shrinkage", stacklevel=3)
        return scores

    def _alternate(self, X: np.ndarray, train_and_rebuild: Callable[[Any], np.ndarray]) -> None:
        remainder = np.zeros(X.shape)
        for _ in range(self.rounds):
            regular = (X - remainder).astype(np.float32)
            rebuilt = train_and_rebuild(regular)
            remainder = self._shrink(X - rebuilt)
        self.remainder_scores_ = np.abs(remainder).sum(axis=1)
        self.loss_ = float(((rebuilt - regular) ** 2).mean())

    def _fit_dense(self, X: np.ndarray, total: int) -> None:
        autoencoder = DenseAutoencoder(self, X, total, generator(self.random_state))

        def train_and_rebuild(regular: np.ndarray) -> np.ndarray:
            self.network_ = autoencoder.train(regular, self.epochs, advance)
            return dense_outputs(self.shape_, self.network_, regular, self.n_jobs)

        with progress("Training RDA", total) as advance:
            self.shape_ = autoencoder.shape
            self._alternate(X, train_and_rebuild)

    def _fit_lenet(self, X: np.ndarray, total: int) -> None:
        require_extra("torch", "RDA with LeNet", ', or pass network="dense"')
        from outvote.neural.baselines import loop, networks

        def update(x: Any, _: int) -> None:
            adam.descend((network(x) - x).square().mean())

        def train_and_rebuild(regular: np.ndarray) -> np.ndarray:
            session.set_data(regular)
            session.train(update, self.epochs)
            return loop.outputs(network, session.X.split(self.batch_size))[: len(X)]

        with loop.training(self, X, total) as session:
            network, setting = session.start(lambda: build_lenet(self, 0.0)), read_setting(self)
            networks.initialise_lenet(network, self.image_shape_, session.generator)
            adam = loop.Adam(network, setting.learning_rate, setting.weight_decay)
            self._alternate(X, train_and_rebuild)
            self.weights_ = loop.weights_of(network)

    def _shrink(self, residuals: np.ndarray) -> np.ndarray:
        by_row = self.sparsity == "rows"
        size = np.linalg.norm(residuals, axis=1, keepdims=True) if by_row else np.abs(residuals)
        return residuals * (np.maximum(size - self.shrinkage, 0) / np.where(size > 0, size, 1))

    def _score(self, X: np.ndarray) -> np.ndarray:
        if self.lenet_:
            require_extra("torch", "RDA with LeNet")
            from outvote.neural.baselines.loop import evaluate

            rebuilt = evaluate(lambda: build_lenet(self, 0.0), self.weights_, X)
        else:
            rebuilt = dense_outputs(self.shape_, self.network_, X, self.n_jobs)
        return np.abs(self._shrink(X - rebuilt)).sum(axis=1)
