"""GANomaly: Akcay, Atapour-Abarghouei and Breckon, ACCV 2018."""

from typing import Any

import numpy as np

from outvote.core.base import Contamination
from outvote.core.extras import require_extra
from outvote.core.seeds import Seed
from outvote.core.validation import check_count, check_number
from outvote.neural.base import TRAINED_RANGE, NeuralDetector
from outvote.transforms.scaling import Scaling

_BEATEN = 1e-5  # a discriminator with a lower loss teaches nothing, and starts again


class GANomaly(NeuralDetector):
    """How far a row's code moves when the row is rebuilt and encoded again. Needs `torch`.

    The rebuilding is trained against a discriminator. Images pass through convolutions at 32
    pixels. The dense form for tables is this library's own.

    Parameters
    ----------
    latent : int or None
        The code's size. By default 100 for images, and up to 16 for tables.
    adversarial_weight, context_weight, encoder_weight : float
        Of the losses on the discriminator's features, on the rebuilt row and on the second code.
    channels : int
        Of the first convolution.
    standardise : bool
        Map three deviations of a table's columns to the output's range, in place of their extremes,
        and clip them in training. Otherwise a far row can be learnt along with the rest.

    Attributes
    ----------
    loss_ : float
        The generator's mean loss over the last epoch.
    """

    def __init__(
        self,
        latent: int | None = None,
        *,
        adversarial_weight: float = 1.0,
        context_weight: float = 50.0,
        encoder_weight: float = 1.0,
        channels: int = 64,
        standardise: bool = True,
        epochs: int = 15,
        learning_rate: float = 2e-4,
        batch_size: int = 64,
        device: str = "auto",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.latent = latent
        self.adversarial_weight = adversarial_weight
        self.context_weight = context_weight
        self.encoder_weight = encoder_weight
        self.channels = channels
        self.standardise = standardise
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.device = device
        self.contamination = contamination
        self.random_state = random_state

    def _flatten(self, images: np.ndarray) -> np.ndarray:
        return images.reshape(len(images), -1)  # the method has no contrast normalisation

    def _fit(self, X: np.ndarray) -> None:
        require_extra("torch", "GANomaly")
        from torch.nn.functional import softplus

        from outvote.neural.baselines import loop, networks

        for name in ("adversarial_weight", "context_weight", "encoder_weight", "learning_rate"):
            check_number(name, getattr(self, name))
        standardise = self.standardise and not self.image_shape_
        self.standard_ = _usual_range(X) if standardise else None
        inputs = self._inputs(X).clip(-1, 1)
        losses: list[float] = []

        def update(x: Any, epoch: int) -> None:
            code = generator[0](x)
            rebuilt = generator[1](code)
            features = critic[0](x)
            loss = (
                self.adversarial_weight * (features.detach() - critic[0](rebuilt)).square().mean()
                + self.context_weight * (x - rebuilt).abs().mean()
                + self.encoder_weight * (code - generator[2](rebuilt)).square().mean()
            )
            generator_adam.descend(loss)
            mistakes = softplus(-critic[1](features)) + softplus(critic(rebuilt.detach()))
            critic_adam.descend(critic_loss := mistakes.mean() / 2)
            if critic_loss < _BEATEN:
                networks.initialise_gan(critic, session.generator)
            if epoch == self.epochs - 1:
                losses.append(loss.item())

        with loop.training(self, inputs, check_count("epochs", self.epochs)) as session:
            generator = session.start(self._build)
            critic = session.start(lambda: networks.gan_encoder(self._shape(), 1, self.channels))
            for network in (generator, critic):
                networks.initialise_gan(network, session.generator)
            generator_adam = loop.Adam(generator, self.learning_rate, beta=0.5)
            critic_adam = loop.Adam(critic, self.learning_rate, beta=0.5)
            session.train(update, self.epochs, whole_batches=True)
            self.weights_, self.loss_ = loop.weights_of(generator), float(np.mean(losses))

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        return 2 * X - 1 if self.standard_ is None else self.standard_.apply(X)

    def _shape(self) -> Any:
        return self.image_shape_ or self.n_features_in_

    def _build(self) -> Any:
        from torch.nn import Sequential

        from outvote.neural.baselines.networks import gan_decoder, gan_encoder

        usual = 100 if self.image_shape_ else min(16, self.n_features_in_)
        latent = check_count("latent", usual if self.latent is None else self.latent)
        sizes = self._shape(), latent, check_count("channels", self.channels)
        return Sequential(gan_encoder(*sizes), gan_decoder(*sizes), gan_encoder(*sizes))

    def _score(self, X: np.ndarray) -> np.ndarray:
        require_extra("torch", "GANomaly")
        from outvote.neural.baselines.loop import evaluate

        def drift(generator: Any, x: Any) -> Any:
            code = generator[0](x)
            return (code - generator[1:](code)).square().mean(1)

        return evaluate(self._build, self.weights_, self._inputs(X), drift)


def _usual_range(X: np.ndarray) -> Scaling:
    standard = Scaling.standard(X.astype(float))
    return Scaling(standard.centre, TRAINED_RANGE * standard.spread)
