"""Spreading a grid's training runs over threads, or stacking them on a GPU."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from outvote.core.parallel import parallel_map
from outvote.core.progress import progress
from outvote.core.seeds import generator
from outvote.neural.devices import choose_device, has_bfloat16
from outvote.neural.engine.architecture import Architecture
from outvote.neural.engine.cpu import CpuStep
from outvote.neural.engine.training import Batches, Setting, train

_GPU_WORTHY = 2e12  # multiplications: enough to outlast importing PyTorch and starting CUDA


class Run(NamedTuple):
    shape: Architecture
    setting: Setting
    rows: np.ndarray  # (member, row); a single list serves every member
    start: np.ndarray  # the initial parameters
    seed: int


def train_runs(
    X: np.ndarray,
    runs: Sequence[Run],
    batch_size: int,
    steps: Sequence[int],
    device: str,
    n_jobs: int | None,
) -> list[np.ndarray]:
    """For each shape, its runs' parameters after each number of steps, run by run.

    A network of fewer epochs is a snapshot on the way to one of more.
    """
    by_shape = [list(group) for _, group in groupby(runs, lambda run: run.shape)]
    work = sum(run.shape.products * min(batch_size, len(X)) * steps[-1] for run in runs)
    device = choose_device(device, work > _GPU_WORTHY)
    make_step: Any = CpuStep
    stacks = [[run] for run in runs]
    if device != "cpu":
        from outvote.neural.engine.stacked import StackedStep

        make_step = partial(StackedStep, device=device, bfloat16=has_bfloat16(device))
        stacks, n_jobs = by_shape, 1

    def train_stack(stack: list[Run]) -> np.ndarray:
        shape, rngs = stack[0].shape, [generator(run.seed) for run in stack]
        start = np.stack([run.start for run in stack])
        batches = [Batches(run.rows, batch_size, rng) for run, rng in zip(stack, rngs, strict=True)]
        step = make_step(shape, start, [run.setting for run in stack], rngs[0].spawn(1)[0])
        step.set_data(X)
        stretches = np.diff([0, *steps]).tolist()
        return np.stack([train(step, shape, batches, count, advance) for count in stretches], 1)

    with progress("Training ROBOD", len(runs) * steps[-1]) as advance:
        trained = (run for stack in parallel_map(train_stack, stacks, n_jobs) for run in stack)
        return [np.concatenate([next(trained) for _ in group]) for group in by_shape]
