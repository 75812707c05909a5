"""What `Detector` learns from images or embeddings, which it compares by direction."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from outvote.checks.evidence import WHOLE_VECTOR, Evidence, Scope
from outvote.checks.rows.staged import ROUNDING, StagedEnsemble
from outvote.core.thresholds import tail_threshold
from outvote.default.cutoff import Cutoff
from outvote.default.embeddings import read_embeddings
from outvote.default.model import Choices, Model, method_threshold
from outvote.detectors.covariance import PCAResidual
from outvote.detectors.neighbours.knn import KNN
from outvote.ensembles.members import fit_and_score, member_votes, prepare_copy, raw_scores
from outvote.ensembles.sampling import least_odd_rows
from outvote.images.collections import are_images
from outvote.images.edges import Edges
from outvote.images.embedder import Embedder, Vectors
from outvote.neural.base import NeuralDetector
from outvote.stats.ramp import Ramp
from outvote.stats.tails import rarely_reached
from outvote.table.table import Table, check_width

_EXAMPLES = 1000  # ordinary rows that are kept to put a distance into words
# Of an exponential tail through the bulk. Distances between directions end far sooner than that:
# about one in a hundred images of one kind lies past it, and next to no Gaussian vector.
_TAIL = 0.013


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    rows = vectors.astype(float, order="C")  # one order of summation, whatever came in
    rows /= np.maximum(np.abs(rows).max(axis=1, keepdims=True), np.finfo(float).tiny)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)


@dataclass(frozen=True, eq=False)
class VectorModel(Model[Vectors]):
    embedder: Embedder | None  # None for the user's own embeddings
    names: list[str] | None  # of the columns that those are in
    method: Any  # the ensemble, or the user's choice
    cutoff: Cutoff
    examples: np.ndarray
    isolation: KNN | None = None  # catches a lone stranger where a whole group dulls the ensemble
    ramp: Ramp = field(default_factory=Ramp)
    edges: Edges | None = None  # by which the ensemble compares pixels

    @classmethod
    def fit(cls, rows: Vectors, choices: Choices, seed: int) -> tuple[Self, np.ndarray]:
        """The model, and its scores of the sample."""
        sample, method, clean, n_jobs = rows.data, choices.method, choices.clean, choices.n_jobs
        ensemble = StagedEnsemble("clean vectors" if clean else "vectors")
        judge = prepare_copy(ensemble if method is None else method, seed, n_jobs)
        edges = Edges() if method is None and rows.are_pixels else None
        X = as_input(judge, rows, edges)
        scores, scale = fit_and_score(judge, X), Cutoff(0.0, 1.0)
        if method is None:
            scale = Cutoff.fit(
                scores, rarely_reached(scores) if clean else tail_threshold(scores, _TAIL)
            )
        ordinary = least_odd_rows(scores, 0.8)
        examples = sample[ordinary[:: 1 + len(ordinary) // _EXAMPLES]]
        nearest = KNN(5, tolerance=ROUNDING * rows.width, n_jobs=n_jobs)
        isolation = nearest.fit(unit_rows(sample)) if method is None else None
        model = cls(rows.embedder, rows.names, judge, scale, examples, isolation, Ramp(), edges)
        if isolation is None:
            return model, scores
        return model, model._with_isolation(scores, isolation.outlier_scores_)

    def _with_isolation(self, votes: np.ndarray, distances: np.ndarray) -> np.ndarray:
        assert self.isolation is not None
        limit = max(self.isolation.threshold_, 2 * np.median(self.isolation.outlier_scores_), 0.01)
        return np.maximum(self.cutoff.apply(votes), self.ramp.apply(distances / limit))

    @cached_property
    def _nearest(self) -> KNN:
        return KNN(1, tolerance=ROUNDING * self.examples.shape[1]).fit(unit_rows(self.examples))

    @cached_property
    def _plane(self) -> PCAResidual:
        return PCAResidual().fit(unit_rows(self.examples))

    def read(self, X: Any) -> Vectors:
        if isinstance(X, Vectors):
            return X
        if self.embedder and not are_images(X):
            raise ValueError("this model was fitted on images, and cannot score a table")
        if self.embedder:
            return Vectors.of_images(X, self.embedder)
        if are_images(X):
            raise ValueError("this model was fitted on a table, and cannot score images")
        rows = read_embeddings(Table.of(X), self.names)
        check_width(rows.width, self.examples.shape[1])
        return rows

    def threshold(self, scores: np.ndarray) -> float:
        return 1.0 if self.isolation else method_threshold(self.method, scores)

    def score(self, rows: Vectors) -> np.ndarray:
        votes = raw_scores(self.method, as_input(self.method, rows, self.edges))
        if self.isolation is None:
            return votes
        return self._with_isolation(votes, self.isolation.outlier_score(unit_rows(rows.data)))

    def votes(self, rows: Vectors) -> dict[str, np.ndarray]:
        return member_votes(self.method, as_input(self.method, rows, self.edges))

    def coordinates(self, rows: Vectors) -> np.ndarray:
        return unit_rows(rows.data)

    def error_maps(self, rows: Vectors) -> np.ndarray | None:
        """Where each image differs from what ordinary ones can add up to, if pixels were used."""
        if self.embedder is None or self.embedder.network is not None:
            return None
        errors = self._plane.residuals(unit_rows(rows.data)) ** 2
        return errors.reshape(len(rows), *self.embedder.shape).sum(axis=3)

    def evidence(self, rows: Vectors, threshold: float) -> list[Evidence]:
        per_row = {"distance": self._nearest.outlier_score(unit_rows(rows.data))}
        if (errors := self.error_maps(rows)) is not None:
            per_row["ninth"] = np.array([*map(_busiest_ninth, errors)])
        usual = {"usual": np.median(self._nearest.outlier_scores_)}
        name, places = "image" if self.embedder else "embedding", np.arange(len(rows))
        return [
            Evidence(Scope.ROW, WHOLE_VECTOR, (name,), places, measurements=usual, per_row=per_row)
        ]


def as_input(method: Any, rows: Vectors, edges: Edges | None = None) -> np.ndarray:
    """Neural methods get pixels as images, and prepare them in their own way."""
    if rows.are_pixels and isinstance(method, NeuralDetector):
        return rows.images()
    return unit_rows(edges.apply(rows.images()) if edges else rows.data)


def _busiest_ninth(errors: np.ndarray) -> int:
    """In reading order."""
    sums = [
        [part.sum() for part in np.array_split(band, 3, axis=1)]
        for band in np.array_split(errors, 3)
    ]
    return int(np.argmax(sums))
