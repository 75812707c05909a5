"""ROBOD's random choices: where each run starts, and which rows each member sees."""

import math

import numpy as np
from scipy.special import logit

from outvote.neural.engine.architecture import Architecture


def starts(
    shape: Architecture, count: int, means: np.ndarray | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """Initial parameters, in mirrored pairs. A sigmoid starts at the `means`, if given.

    A slow network keeps much of its start, and has the largest errors. Within a pair that luck
    cancels, which halves the spread of the ensemble's AUROC over seeds.
    """
    drawn: list[np.ndarray] = []
    for index in range(count):
        drawn.append(shape.mirrored(drawn[-1]) if index % 2 else shape.initial_parameters(rng))
        hidden = shape.unpack(drawn[-1])
        output = hidden.pop(shape.depth)
        if not shape.sigmoid:  # centred inputs would leave half of the few units dead
            for layer in hidden:
                layer.bias[:] = 1
        elif means is not None:
            output.bias[:] = logit(means.clip(0.01, 0.99))
    return drawn


def member_samples(
    n_rows: int, share: float, members: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """For each run and member, a mask of its rows. Every row is left out by some member.

    Members take turns to leave out the next stretch of one shuffled order, until it is used up.
    """
    count, left_out = math.prod(members), n_rows - max(1, int(share * n_rows))
    if left_out * count < n_rows:
        raise ValueError(
            f"subsample={share} of n_samples={n_rows} leaves some rows in all {count} members; "
            "lower it, or use None"
        )
    seen, turns = np.ones((count, n_rows), bool), math.ceil(n_rows / left_out)
    for member in range(count):
        if member % turns == 0:
            order = rng.permutation(n_rows)
        start = member % turns * left_out
        seen[member, order.take(np.arange(start, start + left_out), mode="wrap")] = False
    return seen.reshape(*members, n_rows)
