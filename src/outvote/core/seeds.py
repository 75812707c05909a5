"""Random streams. Members get their seeds before dispatch, so threads cannot change a result."""

import numpy as np

from outvote.core.validation import check_count
from outvote.kernels.jit import kernel

_OWN_STREAM = int.from_bytes(b"outvote")
Seed = int | np.random.RandomState | np.random.Generator | None


def generator(random_state: Seed) -> np.random.Generator:
    """A generator from anything that scikit-learn or NumPy takes as a seed."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    if isinstance(random_state, int | np.integer):
        # Data made with the same seed would otherwise share its draws, and bias every sample.
        return np.random.default_rng([_OWN_STREAM, check_count("random_state", random_state, 0)])
    return np.random.default_rng(random_state)


def draw_seeds(rng: np.random.Generator, count: int) -> list[int]:
    """One seed for each member, small enough for any library."""
    return rng.integers(2**31, size=count).tolist()


def sample_rows(rng: np.random.Generator, n_rows: int, most: int) -> np.ndarray:
    """Sorted indices of a uniform sample of `most` rows, or of all rows if there are no more."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, most, replace=False))


def draw_samples(rng: np.random.Generator, n_rows: int, count: int, size: int) -> np.ndarray:
    """Many small samples of the rows, each without replacement, laid out (sample, row)."""
    samples = np.empty((count, min(size, n_rows)), np.int64)
    _shuffle_fronts(np.arange(n_rows), rng.random(samples.shape), samples)
    return samples


@kernel
def _shuffle_fronts(order: np.ndarray, draws: np.ndarray, samples: np.ndarray) -> None:
    """The first steps of a Fisher-Yates shuffle, once for each sample."""
    for sample in range(len(samples)):
        for place in range(samples.shape[1]):
            other = np.uint64(place + draws[sample, place] * (len(order) - place))
            other = min(other, np.uint64(len(order) - 1))  # the sum can round up
            order[place], order[other] = order[other], order[place]
            samples[sample, place] = order[place]
