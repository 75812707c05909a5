"""The PyTorch networks of the baselines. Each takes and returns flat rows.

Builders make layers without memory or random draws. `loop.Session.start` gives them both.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

ImageShape = Sequence[int]  # height, width, channels


class Dropout(nn.Module):
    """Dropout from the session's generator, since PyTorch's own draws from the global one."""

    generator: torch.Generator

    def __init__(self, chance: float) -> None:
        super().__init__()
        self.chance = chance

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.chance):
            return x
        draws = torch.rand(x.shape, generator=self.generator, device=x.device)
        return x * draws.ge_(self.chance).div_(1 - self.chance)


class Apply(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


def _resize(x: Tensor, size: Sequence[int]) -> Tensor:
    """Bilinear, as two products: on CUDA, the gradient of `interpolate` differs from run to run."""
    if tuple(x.shape[2:]) == tuple(size):
        return x
    down, across = (
        functional.interpolate(torch.eye(old).to(x)[None], new, mode="linear")[0]
        for old, new in zip(x.shape[2:], size, strict=True)
    )
    return down.T @ x @ across


def _to_planes(shape: ImageShape, side: int) -> nn.Module:
    return Apply(lambda x: _resize(x.unflatten(1, tuple(shape)).permute(0, 3, 1, 2), (side, side)))


def _to_rows(shape: ImageShape) -> nn.Module:
    return Apply(lambda x: _resize(x, shape[:2]).permute(0, 2, 3, 1).flatten(1))


def _dense(widths: Sequence[int], after: Callable[[int], list[nn.Module]]) -> nn.Sequential:
    """Linear layers without biases, with `after(width)` following each but the last."""
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(widths):
        layers += [*(after(n_in) if layers else []), nn.Linear(n_in, n_out, bias=False)]
    return nn.Sequential(*layers)


def dense_autoencoder(widths: Sequence[int], slope: float, dropout: float) -> nn.Sequential:
    """An encoder with a linear output, then a decoder that starts with the bottleneck's ReLU."""

    def activation(_: int) -> list[nn.Module]:
        return [nn.LeakyReLU(slope), Dropout(dropout)]

    decoder = nn.Sequential(*activation(0), _dense(widths[::-1], activation), nn.Sigmoid())
    return nn.Sequential(_dense(widths, activation), decoder)


def lenet_autoencoder(shape: ImageShape, channels: int, code: int, slope: float) -> nn.Sequential:
    """Ruff's LeNets: MNIST's for grey images, at 28 pixels, and CIFAR-10's for others, at 32."""
    colours, grey = shape[2], shape[2] == 1
    sizes = [channels, max(channels // 2, 1)] if grey else [channels, 2 * channels, 4 * channels]

    def stage(kind: type, n_in: int, n_out: int, padding: int = 2) -> list[nn.Module]:
        convolution = kind(n_in, n_out, 5, padding=padding, bias=False)
        return [convolution, nn.BatchNorm2d(n_out, 1e-4, affine=False), nn.LeakyReLU(slope)]

    encoder = [_to_planes(shape, 28 if grey else 32)]
    for n_in, n_out in pairwise([colours, *sizes]):
        encoder += [*stage(nn.Conv2d, n_in, n_out), nn.MaxPool2d(2)]
    encoder += [nn.Flatten(), nn.Linear(sizes[-1] * (49 if grey else 16), code, bias=False)]

    square, double = nn.Unflatten(1, (code // 16, 4, 4)), nn.Upsample(scale_factor=2)
    if grey:
        decoder = [square, nn.LeakyReLU(slope), double]
    else:
        decoder = [nn.BatchNorm1d(code, 1e-4, affine=False), square, nn.LeakyReLU(0.01)]
    for index, (n_in, n_out) in enumerate(pairwise([code // 16, *sizes[::-1]])):
        decoder += [*stage(nn.ConvTranspose2d, n_in, n_out, 3 if grey and index else 2), double]
    last = nn.ConvTranspose2d(channels, colours, 5, padding=2, bias=False)
    decoder += [last, nn.Sigmoid(), _to_rows(shape)]
    return nn.Sequential(nn.Sequential(*encoder), nn.Sequential(*decoder))


def initialise_lenet(network: nn.Module, shape: ImageShape, generator: torch.Generator) -> None:
    """The colour network's convolutions start Xavier-uniform."""
    for layer in network.modules():
        if shape[2] > 1 and isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.xavier_uniform_(layer.weight, math.sqrt(2 / (1 + 0.01**2)), generator)


def gan_encoder(shape: ImageShape | int, latent: int, channels: int) -> nn.Sequential:
    """All but the last layer give the features that the discriminator's loss compares."""
    if isinstance(shape, int):
        first = [nn.Linear(shape, 64, bias=False), nn.LeakyReLU(0.2)]
        second = [nn.Linear(64, 32, bias=False), nn.BatchNorm1d(32), nn.LeakyReLU(0.2)]
        return nn.Sequential(nn.Sequential(*first, *second), nn.Linear(32, latent, bias=False))
    layers = [_to_planes(shape, 32)]
    for n_in, n_out in pairwise([shape[2], channels, 2 * channels, 4 * channels]):
        norm = [nn.BatchNorm2d(n_out)] if len(layers) > 1 else []
        layers += [nn.Conv2d(n_in, n_out, 4, 2, 1, bias=False), *norm, nn.LeakyReLU(0.2)]
    last = nn.Sequential(nn.Conv2d(4 * channels, latent, 4, bias=False), nn.Flatten())
    return nn.Sequential(nn.Sequential(*layers), last)


def gan_decoder(shape: ImageShape | int, latent: int, channels: int) -> nn.Sequential:
    if isinstance(shape, int):
        layers = _dense([latent, 32, 64, shape], lambda width: [nn.BatchNorm1d(width), nn.ReLU()])
        return nn.Sequential(layers, nn.Tanh())
    layers = [
        nn.Unflatten(1, (latent, 1, 1)),
        nn.ConvTranspose2d(latent, 4 * channels, 4, bias=False),
    ]
    for n_in, n_out in pairwise([4 * channels, 2 * channels, channels, shape[2]]):
        layers += [
            nn.BatchNorm2d(n_in),
            nn.ReLU(),
            nn.ConvTranspose2d(n_in, n_out, 4, 2, 1, bias=False),
        ]
    return nn.Sequential(*layers, nn.Tanh(), _to_rows(shape))


def initialise_gan(network: nn.Module, generator: torch.Generator) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            nn.init.normal_(layer.weight, 0, 0.02, generator)
        elif isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            nn.init.normal_(layer.weight, 1, 0.02, generator)
            nn.init.zeros_(layer.bias)


class SparseLinear(nn.Module):
    """A layer for each member, with a fixed mask. Rows are laid out (member, row, unit)."""

    def __init__(self, members: int, n_in: int, n_out: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(members, n_in, n_out))
        self.bias = nn.Parameter(torch.empty(members, 1, n_out))
        self.register_buffer("mask", torch.empty(members, n_in, n_out))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight * self.mask)


class SparseAutoencoders(nn.Module):
    """RandNet's members, trained side by side."""

    def __init__(self, members: int, widths: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.members, self.drop = members, Dropout(dropout)
        self.encoder = nn.ModuleList(SparseLinear(members, a, b) for a, b in pairwise(widths))
        self.decoder = nn.ModuleList(SparseLinear(members, b, a) for a, b in pairwise(widths))

    def forward(self, x: Tensor, pretraining_depth: int | None = None) -> Tensor:
        """Each member's squared error, laid out (row, member). `x` may have a member axis."""
        depth = pretraining_depth or len(self.encoder)
        hidden = self.encoder[0](x.expand(self.members, -1, -1)).sigmoid()
        hidden = hidden if pretraining_depth else self.drop(hidden)
        for layer in [*self.encoder[1:depth], *reversed(self.decoder[1:depth])]:
            hidden = self.drop(layer(hidden).relu())
        return (self.decoder[0](hidden).sigmoid() - x).square().sum(2).T
