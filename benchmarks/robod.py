"""ROBOD's speed: beside eager PyTorch, beside the processor's limit, and on a GPU with --gpu."""

import argparse
from statistics import geometric_mean

import numba
import numpy as np
from common import blobs, header, row, seconds
from eager_robod import eager_robod
from sklearn.preprocessing import minmax_scale

from outvote import ROBOD
from outvote.core.parallel import count_threads
from outvote.kernels.simd import TILE, address, load, store
from outvote.neural.engine.architecture import Architecture, decaying_widths
from outvote.neural.engine.cpu import CpuStep
from outvote.neural.engine.stacked import StackedStep
from outvote.neural.engine.training import Batches, Setting, train
from outvote.neural.robod import DECAYS

# The time depends on the shape alone, so generated tables stand in for the paper's.
SHAPES = {"Cardio": (1831, 21), "Thyroid": (3772, 6), "Lympho": (148, 18)}
MNIST_4 = 6426, 784
RNG = np.random.default_rng(0)


@numba.njit
def only_multiply(memory, rounds):
    p = address(memory, 0)
    a, b, c, d, m = load(p, 0), load(p, TILE), load(p, 2 * TILE), load(p, 3 * TILE), p[0]
    for _ in range(rounds):
        a, b, c, d = a * m + m, b * m + m, c * m + m, d * m + m
    store(p, 0, a + b + c + d)


def race(name, shape, peak, epochs, timed_epochs):
    """Eager PyTorch runs `timed_epochs`, and its time is scaled up to `epochs`."""
    X, model = minmax_scale(blobs(*shape)), ROBOD(epochs, budget=None, device="cpu")
    ours = seconds(lambda: model.fit(X))
    theirs = seconds(lambda: eager_robod(X, RNG, timed_epochs)) * epochs[0] / timed_epochs[0]
    useful = (3 * 8 * epochs[1] + 16) * len(X) * model.shapes_[0].products
    row(
        f"{name}, {shape[0]:,} x {shape[1]}",
        ours,
        theirs,
        theirs / ours,
        f"{useful / ours / peak:.0%}",
    )
    return theirs / ours


def on_the_cpu():
    memory = np.full(4 * TILE, 0.5, np.float32)
    only_multiply(memory, 1)
    peak = count_threads(None) * 4 * TILE * 1e8 / seconds(lambda: only_multiply(memory, 10**8), 3)
    header("Shape", "outvote, s", "Eager PyTorch, s", "Ratio", "Share of peak")
    ratios = [race(name, shape, peak, (250, 500), (5, 10)) for name, shape in SHAPES.items()]
    race("Wide, 2 and 4 epochs", (300, 784), peak, (2, 4), (2, 4))
    print(f"\nGeometric mean of the first three: {geometric_mean(ratios):.0f}")
    print(f"Peak: {peak / 1e9:.0f} billion multiply-adds a second")
    wide, cardio = (
        seconds(lambda s=s: ROBOD().fit(blobs(*s))) for s in (MNIST_4, SHAPES["Cardio"])
    )
    print(f"ROBOD() on {MNIST_4}: {wide:.1f} s, {wide / cardio:.1f} times Cardio's")
    print(f"A wide step in PyTorch's bfloat16: {bfloat16_ratio():.2f} times the kernel's time")


def bfloat16_ratio():
    """Both on all cores: PyTorch through its own threads, and the kernel with a network on each."""
    shape, X = Architecture(decaying_widths(784, DECAYS, 6)), RNG.random((300, 784), np.float32)
    start, batches = shape.initial_parameters(RNG)[None], [Batches(np.arange(300)[None], 300, RNG)]
    times = []
    for step in (
        CpuStep(shape, start, [Setting(1e-3)], RNG),
        StackedStep(shape, start, [Setting(1e-3)], RNG, bfloat16=True),
    ):
        step.set_data(X)
        times.append(seconds(lambda step=step: train(step, shape, batches, 5, lambda _: None), 3))
    return times[1] / (times[0] / count_threads(None))


def on_the_gpu():
    X = minmax_scale(blobs(*MNIST_4))
    eager_robod(X[:300], RNG, (1,), "cuda")
    ours = seconds(lambda: ROBOD(budget=None, device="cuda").fit(X))
    theirs = 50 * seconds(lambda: eager_robod(X, RNG, (5, 10), "cuda"))
    header("Shape", "outvote, s", "Eager PyTorch, s", "Ratio")
    row("MNIST-4", ours, theirs, theirs / ours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    chosen = on_the_gpu if parser.parse_args().gpu else on_the_cpu
    ROBOD(1).fit(blobs(50, 4))
    eager_robod(minmax_scale(blobs(50, 4)), RNG, (1,))
    chosen()
