"""Outliers as rows outside large clusters: Müller, Assent, Iglesias, Mülle and Böhm, ICDM 2012."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from outvote.core.base import BaseDetector, Contamination
from outvote.core.parallel import parallel_map
from outvote.core.seeds import Seed, draw_seeds, generator
from outvote.core.validation import check_choice, check_count, check_number
from outvote.detectors.neighbours.index import NeighbourIndex
from outvote.ensembles.members import blaming, prepare_copy
from outvote.ensembles.subspace.proclus import PROCLUS
from outvote.scores import HarmonicMean, Sum
from outvote.transforms.distinct import distinct_rows
from outvote.transforms.scaling import Scaling

_COMBINERS = {"harmonic": HarmonicMean(floor=0.01), "sum": Sum()}


class _ClusterRanking(BaseDetector):
    """A row is regular if it lies in large clusters of many columns. Its score is the negative.

    Weights are relative to the largest cluster of all clusterings together, which is why the
    clusterings are not independent members of an `Ensemble`.
    """

    size_weight: float
    combiner: str
    random_state: Seed
    n_jobs: int | None

    @abstractmethod
    def _clusterers(self, width: int, rng: np.random.Generator) -> Sequence[Any]: ...

    def member_scores(self, X: Any) -> np.ndarray:
        """Each row's negated regularity in each clustering, laid out (row, clustering)."""
        check_is_fitted(self)
        return -self._regularity(self._prepare(X, fitting=False))

    def _fit(self, X: np.ndarray) -> None:
        check_choice("combiner", self.combiner, _COMBINERS)
        share = check_number("size_weight", self.size_weight, 0, 1, "[]")
        rng, self.scaling_ = generator(self.random_state), Scaling.min_max(X)
        scaled, clusterers = self.scaling_.apply(X, np.float64), self._clusterers(X.shape[1], rng)

        def cluster(job: tuple[Any, int]) -> Any:
            with blaming(job[0]):
                return prepare_copy(*job, self.n_jobs).fit(scaled)

        jobs = zip(clusterers, draw_seeds(rng, len(clusterers)), strict=True)
        self.clusterers_ = parallel_map(cluster, jobs, self.n_jobs)
        if not all(hasattr(each, "predict") for each in self.clusterers_):
            self.index_ = NeighbourIndex.build(scaled)[0]
            self.first_rows_ = distinct_rows(scaled)[0]
        sizes = [np.bincount(each.labels_ + 1)[1:] for each in self.clusterers_]
        widths = [_widths(each, X.shape[1]) for each in self.clusterers_]
        largest = max(size.max(initial=1) for size in sizes)
        widest = max(width.max(initial=1) for width in widths)
        # A far row is often drawn as a medoid, and is then a cluster of its own.
        self.weights_ = [
            (share * size / largest + (1 - share) * width / widest) * (size > 1)
            for size, width in zip(sizes, widths, strict=True)
        ]

    def _score(self, X: np.ndarray) -> np.ndarray:
        return -_COMBINERS[self.combiner].combine(self._regularity(X))

    def _regularity(self, X: np.ndarray) -> np.ndarray:
        scaled = self.scaling_.apply(X, np.float64)

        def weigh(index: int) -> np.ndarray:
            clusterer, weights = self.clusterers_[index], self.weights_[index]
            if hasattr(clusterer, "predict"):
                labels = clusterer.predict(scaled)
            else:
                nearest = self.index_.query(scaled, 1, self.n_jobs).indices[:, 0]
                labels = clusterer.labels_[self.first_rows_[nearest]]
            return np.r_[weights, 0][np.minimum(labels, len(weights))]  # -1 gets the zero too

        return np.column_stack(parallel_map(weigh, range(len(self.weights_)), self.n_jobs))


def _widths(clusterer: Any, width: int) -> np.ndarray:
    count = clusterer.labels_.max() + 1
    subspaces = getattr(clusterer, "subspaces_", np.ones((count, width)))
    return subspaces[:count].sum(axis=1)


class OutRank(_ClusterRanking):
    """Ranks rows by the size and dimension of the clusters that hold them, over any clusterings.

    Parameters
    ----------
    clusterers : sequence of scikit-learn clusterers
        They see columns scaled to [0, 1], and label unclustered rows -1. One with `subspaces_`, a
        mask of (cluster, column), is a subspace clustering. For one without `predict`, a new row
        joins its nearest training row. By default, PROCLUS over a grid of sizes.
    size_weight : float
        The part of a cluster's weight that comes from its rows; the rest comes from its columns.
    combiner : {"harmonic", "sum"}
        The harmonic mean is a reconstruction.
    """

    def __init__(
        self,
        clusterers: Sequence[Any] | None = None,
        *,
        size_weight: float = 0.5,
        combiner: Literal["harmonic", "sum"] = "harmonic",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.clusterers = clusterers
        self.size_weight = size_weight
        self.combiner = combiner
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _clusterers(self, width: int, rng: np.random.Generator) -> Sequence[Any]:
        if self.clusterers is not None:
            return self.clusterers
        dimensions = [max(2, width // part) for part in (8, 4, 2, 1)]
        return [PROCLUS(k, each) for k in (2, 3, 5, 8, 12) for each in dimensions]


class MultipleProclus(_ClusterRanking):
    """`OutRank` over PROCLUS runs of 2 to 10 clusters in 2 to half of the columns, at random."""

    def __init__(
        self,
        n_members: int = 50,
        *,
        size_weight: float = 0.5,
        combiner: Literal["harmonic", "sum"] = "harmonic",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_members = n_members
        self.size_weight = size_weight
        self.combiner = combiner
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _clusterers(self, width: int, rng: np.random.Generator) -> Sequence[Any]:
        count = check_count("n_members", self.n_members)
        sizes = rng.integers(2, [10, max(2, width // 2)], (count, 2), endpoint=True)
        return [PROCLUS(*size) for size in sizes.tolist()]
