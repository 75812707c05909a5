"""A Gaussian-process classifier of real and fine rows, whose prior is the model's own score.

Its kernel is a sum, with a term for each way in which rows can be alike. The posterior's mode is
found as in Rasmussen and Williams, Gaussian Processes for Machine Learning, section 3.4.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from outvote.core.record import Record
from outvote.core.seeds import generator
from outvote.core.validation import check_array
from outvote.detectors.isolation import Forest
from outvote.feedback.frame import Framed
from outvote.kernels.jit import kernel

_TREES = 200  # twice the usual, since a row shares its leaf with a mark in few of them
_LEAST_SPREAD = 0.02  # of paths, as a share of their mean, in a crowd that is nearly all alike
_WAVES, _FREQUENCY, _RIPPLE = 8, 20, 0.5  # per deviation; and its own deviation, in log-odds
_MOST_STEPS, _SETTLED = 30, 1e-4  # of Newton's method, and the fall in its loss that ends it


@dataclass(frozen=True, eq=False)
class Prior(Record):
    """The log-odds of being real before any mark, and the variance that each term adds to them."""

    typical: float = -2.5
    slope: float = 0.2  # from a typical row to one at the cut-off
    isolation: float = 0.2  # for each deviation by which the trees find a row easy to set apart
    level: float = 0.5  # all rows
    column: float = 25.0  # rows that are near in one column
    row: float = 5.0  # rows that are near in all
    region: float = 25.0  # rows that a random tree puts in one leaf, as in AAD
    tail: float = 2.0  # rows that are far out on the same side of a column
    member: float = 5.0  # rows that the same members find odd
    fault: float = 10.0  # rows that fail the same check
    sharpness: float = 3.0  # of nearness in a column, per deviation
    reach: float = 2.5  # how much farther nearness in all columns extends
    tail_start: float = 0.5  # in deviations

    def mean(self, rows: Framed) -> np.ndarray:
        return self.typical + self.slope * rows.oddness

    def features(self, rows: Framed) -> np.ndarray:
        """Their inner products are the kernel's linear terms."""
        tails = np.maximum(np.c_[rows.places, -rows.places] - self.tail_start, 0)
        blocks = (
            (np.ones((len(tails), 1)), self.level),
            (tails, self.tail / rows.places.shape[1]),
            (rows.dissent, self.member / rows.dissent.shape[1]),
            (rows.faults, self.fault),
        )
        return np.hstack([block * variance**0.5 for block, variance in blocks])

    def nearness(self, places: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The kernel's terms for single columns and whole rows, laid out (row, other)."""
        rows, columns = (
            np.ascontiguousarray(self.sharpness * each, np.float32) for each in (places, others.T)
        )
        sums = np.zeros((2, len(places), len(others)), np.float32)
        _nearness(rows, columns, *sums)
        singly, distances = sums / places.shape[1]
        return (self.column * singly + self.row / (1 + distances / self.reach) ** 2).astype(float)


@dataclass(frozen=True, eq=False)
class Ripple(Record):
    """A faint random wave, which mixes near ties, lest the next rows to review be all of one kind.

    Like the draw in Thompson sampling, it fades as real rows are found.
    """

    waves: np.ndarray  # (coordinate, wave)
    phases: np.ndarray
    height: float

    @classmethod
    def draw(cls, width: int, found: int, rng: np.random.Generator) -> Self:
        waves = rng.normal(0, _FREQUENCY / width**0.5, (width, _WAVES))
        height = _RIPPLE * (2 / _WAVES / (1 + found)) ** 0.5
        return cls(waves, rng.uniform(0, 2 * np.pi, _WAVES), height)

    def apply(self, places: np.ndarray) -> np.ndarray:
        return self.height * np.sin(places @ self.waves + self.phases).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Classifier(Record):
    prior: Prior
    places: np.ndarray  # of the rows that it learnt from
    pulls: np.ndarray  # of each of those, up or down
    weights: np.ndarray  # of the prior's features
    regions: Forest  # whose leaves hold their part of the prior, and the pulls of their rows
    ripple: Ripple

    def __post_init__(self) -> None:
        check_array("places", self.places, np.float64, len(self.pulls), self.regions.width)

    @classmethod
    def fit(cls, rows: Framed, real: np.ndarray, trust: np.ndarray, crowd: np.ndarray) -> Self:
        """`trust` weighs each row's label, and the `crowd` has the standard places of others."""
        prior, rng = Prior(), generator(len(real))
        forest = _isolating(crowd, prior.isolation, rng)
        leaves, features = _leaves(forest, rows.standard), prior.features(rows)
        shared = sum(own[:, None] == own for own in leaves) / _TREES
        covariance = prior.nearness(rows.places, rows.places) + features @ features.T
        mean = prior.mean(rows) + forest.relative_paths(rows.standard)
        pulls = _mode(covariance + prior.region * shared, mean, real, trust)
        in_leaves = np.array([np.bincount(own, pulls, forest.paths.shape[1]) for own in leaves])
        regions = replace(forest, paths=forest.paths + prior.region * in_leaves)
        ripple = Ripple.draw(forest.width, int(real.sum()), rng)
        return cls(prior, rows.places, pulls, pulls @ features, regions, ripple)

    def log_odds(self, rows: Framed) -> np.ndarray:
        return (
            self.prior.mean(rows)
            + self.prior.features(rows) @ self.weights
            + self.prior.nearness(rows.places, self.places) @ self.pulls
            + self.regions.relative_paths(rows.standard)
            + self.ripple.apply(rows.places)
        )


def _isolating(crowd: np.ndarray, slope: float, rng: np.random.Generator) -> Forest:
    """An isolation forest whose value rises by `slope` for each deviation of the crowd's."""
    forest = Forest.grow(crowd, _TREES, len(crowd), rng, 1)
    usual = forest.relative_paths(crowd)
    return replace(
        forest, paths=slope * (usual.mean() - forest.paths) / max(usual.std(), _LEAST_SPREAD)
    )


def _mode(
    covariance: np.ndarray, mean: np.ndarray, real: np.ndarray, trust: np.ndarray
) -> np.ndarray:
    """The pulls at which the log-odds, `mean + covariance @ pulls`, are likeliest."""

    def loss(pulls: np.ndarray) -> float:
        shift = covariance @ pulls
        misfit = np.logaddexp(0, np.where(real, -1, 1) * (mean + shift))
        return float(trust @ misfit + pulls @ shift / 2)

    pulls = np.zeros(len(mean))
    for _ in range(_MOST_STEPS):
        chance, before = expit(mean + covariance @ pulls), loss(pulls)
        curvature = np.eye(len(mean)) + (trust * chance * (1 - chance))[:, None] * covariance
        step = np.linalg.solve(curvature, trust * (real - chance) - pulls)
        while loss(pulls + step) > before + _SETTLED:  # a whole step can overshoot
            step /= 2
        pulls += step
        if before - loss(pulls) < _SETTLED:
            break
    return pulls


def _leaves(forest: Forest, places: np.ndarray) -> np.ndarray:
    """Laid out (tree, row)."""
    trees, count = forest.paths.shape
    tree, row = np.ogrid[:trees, : len(places)]
    nodes = np.ones((trees, len(places)), int)
    for _ in range(count.bit_length() - 1):
        goes_right = places[row, forest.columns[tree, nodes]] > forest.thresholds[tree, nodes]
        nodes = 2 * nodes + goes_right
    return nodes - count


@kernel
def _nearness(
    rows: np.ndarray, columns: np.ndarray, singly: np.ndarray, distances: np.ndarray
) -> None:
    """Sums over columns. A ratio stands in for exp(-gap), so that the inner loop is vector code."""
    one = np.float32(1)
    for row in range(rows.shape[0]):
        near, far = singly[row], distances[row]
        for column in range(rows.shape[1]):
            value, others = rows[row, column], columns[column]
            for other in range(len(others)):
                gap = abs(value - others[other])
                near[other] += one / ((one + gap) * (one + gap))
                far[other] += gap
