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
from outvote.default.feedback.frame import Framed
from outvote.detectors.isolation import Forest
from outvote.kernels.jit import kernel

_TREES, _TREE_ROWS = 100, 128
_MOST_STEPS, _SETTLED = 30, 1e-4  # of Newton's method, and the fall in its loss that ends it


@dataclass(frozen=True, eq=False)
class Prior(Record):
    """The log-odds of being real before any mark, and the variance that each term adds to them."""

    typical: float = -1.5
    slope: float = 0.55  # from a typical row to one at the cut-off
    level: float = 1.0  # all rows
    column: float = 10.0  # rows that are near in one column
    region: float = 25.0  # rows that a random tree puts in one leaf, as in AAD
    tail: float = 3.0  # rows that are far out on the same side of a column
    member: float = 6.0  # rows that the same members find odd
    fault: float = 10.0  # rows that fail the same check
    sharpness: float = 1.8  # of nearness in a column, per deviation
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
        """The kernel's term for single columns, laid out (row, other)."""
        rows, columns = (
            np.ascontiguousarray(self.sharpness * each, np.float32) for each in (places, others.T)
        )
        totals = np.zeros((len(places), len(others)), np.float32)
        _add_nearness(rows, columns, totals)
        return totals.astype(float) * (self.column / places.shape[1])


@dataclass(frozen=True, eq=False)
class Classifier(Record):
    prior: Prior
    places: np.ndarray  # of the rows that it learnt from
    pulls: np.ndarray  # of each of those, up or down
    weights: np.ndarray  # of the prior's features
    regions: Forest  # whose leaves hold the pulls of their rows

    def __post_init__(self) -> None:
        check_array("places", self.places, np.float64, len(self.pulls), self.regions.width)

    @classmethod
    def fit(cls, rows: Framed, real: np.ndarray, trust: np.ndarray, crowd: np.ndarray) -> Self:
        """`trust` weighs each row's label. Trees grow on the rows' places and the `crowd`'s."""
        prior, grown_on = Prior(), np.vstack([rows.places, crowd])
        forest = Forest.grow(grown_on, _TREES, min(_TREE_ROWS, len(grown_on)), generator(0), 1)
        leaves, features = _leaves(forest, rows.places), prior.features(rows)
        shared = sum(own[:, None] == own for own in leaves) / _TREES
        covariance = prior.nearness(rows.places, rows.places) + features @ features.T
        pulls = _mode(covariance + prior.region * shared, prior.mean(rows), real, trust)
        in_leaves = np.array([np.bincount(own, pulls, forest.paths.shape[1]) for own in leaves])
        regions = replace(forest, paths=prior.region * in_leaves)
        return cls(prior, rows.places, pulls, pulls @ features, regions)

    def log_odds(self, rows: Framed) -> np.ndarray:
        return (
            self.prior.mean(rows)
            + self.prior.features(rows) @ self.weights
            + self.prior.nearness(rows.places, self.places) @ self.pulls
            + self.regions.relative_paths(rows.places)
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
        nodes = 2 * nodes + (
            places[row, forest.columns[tree, nodes]] > forest.thresholds[tree, nodes]
        )
    return nodes - count


@kernel
def _add_nearness(rows: np.ndarray, columns: np.ndarray, totals: np.ndarray) -> None:
    """Like exp(-gap), but a ratio, so that the inner loop is vector code."""
    one = np.float32(1)
    for row in range(rows.shape[0]):
        own = totals[row]
        for column in range(rows.shape[1]):
            value, others = rows[row, column], columns[column]
            for other in range(len(others)):
                gap = one + abs(value - others[other])
                own[other] += one / (gap * gap)
