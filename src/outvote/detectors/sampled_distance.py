"""Distance to the nearest row of a small sample: Sugiyama and Borgwardt, NeurIPS 2013, bagged."""

import numpy as np

from outvote.core.base import BaseDetector, Contamination
from outvote.core.parallel import map_rows, rows_per_task
from outvote.core.seeds import Seed, draw_samples, generator
from outvote.core.validation import check_array, check_count, check_number
from outvote.kernels.jit import inline, kernel
from outvote.kernels.simd import (
    TILE,
    Pointer,
    Vector,
    address,
    advance,
    fill,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where_less,
)
from outvote.kernels.tiles import BLOCK, to_tiles
from outvote.transforms.scaling import Scaling


class SampledDistance(BaseDetector):
    """The distance to the nearest row of a small sample, averaged over many samples.

    A small sample rarely holds an outlier, so outliers that lie together cannot vouch for each
    other. The cost is linear in the number of rows. One exact match in a sample is skipped.

    Parameters
    ----------
    n_estimators : int
        The number of samples.
    max_samples : int
        The rows in each.
    tolerance : float
        A row this near to a training row counts as an exact match. It is for features that
        another processor may round differently.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_samples: int = 16,
        *,
        tolerance: float = 0.0,
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.tolerance = tolerance
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> None:
        rng, size = generator(self.random_state), check_count("max_samples", self.max_samples)
        count = check_count("n_estimators", self.n_estimators)
        rows = draw_samples(rng, len(X), count, size)
        self.scaling_ = Scaling.uniform(X)
        self.samples_ = self.scaling_.apply(X[rows.ravel()]).reshape(count, -1, X.shape[1])

    def _score(self, X: np.ndarray) -> np.ndarray:
        check_array("samples_", self.samples_, np.float32, None, None, X.shape[1])
        within = min(
            check_number("tolerance", self.tolerance) / float(self.scaling_.spread[0]), 1e18
        )

        def mean_distance(rows: np.ndarray) -> np.ndarray:
            tiles = to_tiles(self.scaling_.apply(rows))
            distances = np.empty(len(tiles) * TILE, np.float32)
            _mean_nearest(tiles, self.samples_, np.float32(within**2), distances)
            return distances[: len(rows)]

        distances = map_rows(mean_distance, X, rows_per_task(self.samples_.size), self.n_jobs)
        with np.errstate(over="ignore"):
            return np.nan_to_num(distances.astype(float) * self.scaling_.spread[0])


@inline
def block_distances(
    points: Pointer, first: int, last: int, tile: Pointer, width: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Squared distances from four points to a tile. Unlike dot products, they keep exact zeros."""
    p, q = advance(points, first * width), advance(points, min(first + 1, last) * width)
    r = advance(points, min(first + 2, last) * width)
    s = advance(points, min(first + 3, last) * width)
    a = b = c = d = fill(0.0)
    for i in range(width):
        x = load(tile, i * TILE)
        to_p, to_q, to_r, to_s = x - p[i], x - q[i], x - r[i], x - s[i]
        a, b, c, d = a + to_p * to_p, b + to_q * to_q, c + to_r * to_r, d + to_s * to_s
    return a, b, c, d


@inline
def two_least(least: Vector, second: Vector, new: Vector) -> tuple[Vector, Vector]:
    return minimum(least, new), minimum(second, maximum(least, new))


@inline
def nearest_unmatched(least: Vector, second: Vector, match: np.float32, size: int) -> Vector:
    """From the two least squared distances to a sample of `size` rows."""
    return sqrt(where_less(fill(match), least, least, second) if size > 1 else least)


@kernel
def _mean_nearest(
    tiles: np.ndarray, samples: np.ndarray, match: np.float32, distances: np.ndarray
) -> None:
    count, size, width = samples.shape
    for tile in range(len(tiles)):
        rows, total = address(tiles, tile * width * TILE), fill(0.0)
        for sample in range(count):
            least = second = fill(np.inf)
            last = (sample + 1) * size - 1
            for first in range(sample * size, last + 1, BLOCK):
                block = block_distances(address(samples, 0), first, last, rows, width)
                least, second = two_least(least, second, block[0])
                if first + 1 <= last:
                    least, second = two_least(least, second, block[1])
                if first + 2 <= last:
                    least, second = two_least(least, second, block[2])
                if first + 3 <= last:
                    least, second = two_least(least, second, block[3])
            total = total + nearest_unmatched(least, second, match, size)
        store(address(distances, 0), tile * TILE, total / count)
