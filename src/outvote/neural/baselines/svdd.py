"""Deep SVDD: Ruff et al., "Deep One-Class Classification", ICML 2018."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from outvote.core.base import Contamination
from outvote.core.extras import require_extra
from outvote.core.seeds import Seed
from outvote.core.validation import check_choice, check_count, check_number
from outvote.neural.base import TRAINED_RANGE, NeuralDetector, encoder_widths
from outvote.neural.baselines.dense import read_setting
from outvote.neural.baselines.lenet import build_lenet, uses_lenet
from outvote.transforms.scaling import Scaling

_WARM_UP_EPOCHS = 10
_LEAST_CENTRE = 0.1  # a centre at zero could be reached by zero weights


class DeepSVDD(NeuralDetector):
    """The squared distance from a fixed centre, under an encoder trained to shrink that distance.

    The encoder has no biases, which would let it map every row to the centre. It starts as half of
    an autoencoder. Needs the `torch` extra.

    Parameters
    ----------
    objective : {"one-class", "soft-boundary"}
        The second pulls in only the share `nu` of rows outside a learnt radius.
    network : {"auto", "dense", "lenet"}
        "auto" takes LeNet for images.
    n_layers, decay, hidden
        The dense encoder, as in `VanillaAE`.
    narrowest : int
        The least width that `decay` leaves. A code of one or two numbers is blind in most
        directions.
    standardise : bool
        Give the dense encoder standard scores, clipped in training. Without biases it sees a row's
        length from the origin, which in the paper's [0, 1] is a corner, not the usual row.
    channels, code_size : int
        LeNet's first channels (by default 8 for grey images, else 16), and its output's size.
    slope : float
        Of the leaky ReLUs.
    squash : bool
        End in a sigmoid and fix the centre at zero, as the ROBOD paper's dense variant does.

    Attributes
    ----------
    loss_ : float
        The training objective at the end.
    """

    def __init__(
        self,
        objective: Literal["one-class", "soft-boundary"] = "one-class",
        *,
        nu: float = 0.1,
        network: Literal["auto", "dense", "lenet"] = "auto",
        n_layers: int = 2,
        decay: float = 2.0,
        hidden: Sequence[int] | None = None,
        narrowest: int = 16,
        standardise: bool = True,
        channels: int | None = None,
        code_size: int = 32,
        slope: float = 0.1,
        squash: bool = False,
        pretrain_epochs: int = 100,
        pretrain_rate: float = 1e-4,
        epochs: int = 250,
        learning_rate: float = 1e-4,
        dropout: float = 0.0,
        weight_decay: float = 1e-6,
        batch_size: int = 300,
        device: str = "auto",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.objective = objective
        self.nu = nu
        self.network = network
        self.n_layers = n_layers
        self.decay = decay
        self.hidden = hidden
        self.narrowest = narrowest
        self.standardise = standardise
        self.channels = channels
        self.code_size = code_size
        self.slope = slope
        self.squash = squash
        self.pretrain_epochs = pretrain_epochs
        self.pretrain_rate = pretrain_rate
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.device = device
        self.contamination = contamination
        self.random_state = random_state

    def _fit(self, X: np.ndarray) -> np.ndarray:
        require_extra("torch", "DeepSVDD")
        from outvote.neural.baselines import loop, networks

        check_choice("objective", self.objective, ("one-class", "soft-boundary"))
        check_number("nu", self.nu, 0, 1, "(]")
        self.lenet_, setting = uses_lenet(self, self.image_shape_ is not None), read_setting(self)
        pretraining = check_count("pretrain_epochs", self.pretrain_epochs, 0)
        standardise = self.standardise and not self.lenet_
        self.standard_ = Scaling.standard(X.astype(float)) if standardise else None

        def rebuild(x: Any, _: int) -> None:
            adam.descend((autoencoder(self._inputs(x)) - x).square().sum(1).mean())

        with loop.training(self, X, pretraining + check_count("epochs", self.epochs)) as session:
            autoencoder = session.start(self._build)
            if self.lenet_:
                networks.initialise_lenet(autoencoder, self.image_shape_, session.generator)
            adam = loop.Adam(autoencoder, self.pretrain_rate, setting.weight_decay)
            session.train(rebuild, pretraining)
            self._contract(session, autoencoder[0])
            self.weights_ = loop.weights_of(autoencoder[0])
        scores = self._score(X)
        self.loss_ = float(self._loss(scores + self.radius_**2))
        if len(X) > 1 and np.ptp(scores) <= 1e-9 * (np.abs(scores).max() + 1e-9):
            warnings.warn("DeepSVDD's scores hardly vary: it maps all rows alike", stacklevel=3)
        return scores

    def _contract(self, session: Any, encoder: Any) -> None:
        from outvote.neural.baselines import loop

        mean = loop.outputs(encoder, map(self._inputs, session.X.split(self.batch_size))).mean(
            axis=0
        )
        self.centre_ = np.copysign(np.maximum(np.abs(mean), _LEAST_CENTRE), mean) * (
            not self.squash
        )
        self.radius_, centre = 0.0, session.X.new_tensor(self.centre_)
        adam = loop.Adam(encoder, self.learning_rate, self.weight_decay)

        def update(x: Any, epoch: int) -> None:
            squares = self._squared_distances(encoder(self._inputs(x)), centre)
            adam.descend(self._loss(squares))
            if self.objective == "soft-boundary" and epoch >= _WARM_UP_EPOCHS:
                self.radius_ = float(squares.detach().sqrt().quantile(1 - self.nu))

        session.train(update, self.epochs)

    def _inputs(self, x: Any, limit: float = TRAINED_RANGE) -> Any:
        if self.standard_ is None:
            return x
        centre, spread = map(x.new_tensor, (self.standard_.centre, self.standard_.spread))
        return ((x - centre) / spread).clip(-limit, limit)

    def _squared_distances(self, codes: Any, centre: Any) -> Any:
        return ((codes.sigmoid() if self.squash else codes) - centre).square().sum(1)

    def _loss(self, squares: Any) -> Any:
        if self.objective == "one-class":
            return squares.mean()
        return self.radius_**2 + (squares - self.radius_**2).clip(min=0).mean() / self.nu

    def _build(self) -> Any:
        from outvote.neural.baselines.networks import dense_autoencoder

        slope = check_number("slope", self.slope)
        if self.lenet_:
            return build_lenet(self, slope)
        widths = encoder_widths(self, self.n_features_in_, check_count("narrowest", self.narrowest))
        return dense_autoencoder(widths, slope, self.dropout)

    def _score(self, X: np.ndarray) -> np.ndarray:
        require_extra("torch", "DeepSVDD")
        from outvote.neural.baselines.loop import evaluate

        def squares(encoder: Any, x: Any) -> Any:
            return self._squared_distances(
                encoder(self._inputs(x, np.inf)), x.new_tensor(self.centre_)
            )

        return evaluate(lambda: self._build()[0], self.weights_, X, squares) - self.radius_**2
