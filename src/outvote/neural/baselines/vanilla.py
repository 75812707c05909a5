"""The plain autoencoder."""

from collections.abc import Sequence

import numpy as np

from outvote.core.base import Contamination
from outvote.core.progress import progress
from outvote.core.seeds import Seed, generator
from outvote.core.validation import check_count
from outvote.neural.base import NeuralDetector
from outvote.neural.baselines.dense import DenseAutoencoder, dense_outputs


class VanillaAE(NeuralDetector):
    """A row's mean squared reconstruction error under one dense autoencoder. It needs no PyTorch.

    Parameters
    ----------
    n_layers, decay : int, float
        The encoder has `n_layers` layers, each narrower by `decay`. The decoder mirrors it.
    hidden : sequence of int or None
        The encoder's widths, in place of those two.

    Attributes
    ----------
    loss_ : float
        The training objective at the end.
    """

    def __init__(
        self,
        n_layers: int = 2,
        decay: float = 2.0,
        *,
        hidden: Sequence[int] | None = None,
        epochs: int = 250,
        learning_rate: float = 1e-3,
        dropout: float = 0.0,
        weight_decay: float = 0.0,
        batch_size: int = 300,
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_layers = n_layers
        self.decay = decay
        self.hidden = hidden
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> np.ndarray:
        epochs = check_count("epochs", self.epochs)
        autoencoder = DenseAutoencoder(self, X, epochs, generator(self.random_state))
        with progress("Training VanillaAE", epochs) as advance:
            self.shape_, self.network_ = autoencoder.shape, autoencoder.train(X, epochs, advance)
        scores = self._score(X)
        self.loss_ = float(scores.mean())
        return scores

    def _score(self, X: np.ndarray) -> np.ndarray:
        return ((dense_outputs(self.shape_, self.network_, X, self.n_jobs) - X) ** 2).mean(axis=1)
