"""What `Detector` learns from images or embeddings, which it compares by direction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from outvote.auto.cutoff import Scale, as_score, rarely_reached
from outvote.auto.jury import Jury
from outvote.auto.reasons import Reason
from outvote.core.cutoff import tail_threshold
from outvote.core.record import Record
from outvote.detectors.covariance import PCAResidual
from outvote.detectors.neighbours.knn import KNN
from outvote.ensembles.members import fit_and_score, member_votes, prepare_copy, raw_scores
from outvote.ensembles.sampling import least_odd_rows
from outvote.features.images import Embedder
from outvote.neural.base import NeuralDetector

_EXAMPLES = 1000  # ordinary rows that are kept to put a distance into words
_TAIL = 0.01  # of an exponential tail; distances between directions end far sooner than that
_PLACES = [
    ["top left", "top", "top right"],
    ["left", "centre", "right"],
    ["bottom left", "bottom", "bottom right"],
]


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    rows = vectors.astype(float, order="C")  # one order of summation, whatever came in
    rows /= np.maximum(np.abs(rows).max(axis=1, keepdims=True), np.finfo(float).tiny)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)


@dataclass(frozen=True, eq=False)
class VectorModel(Record):
    embedder: Embedder | None  # None for the user's own embeddings
    method: Any  # the jury, or the user's choice
    scale: Scale
    examples: np.ndarray
    isolation: KNN | None = None  # catches a lone stranger where a whole group dulls the jury

    @classmethod
    def fit(
        cls,
        sample: np.ndarray,
        embedder: Embedder | None,
        method: Any,
        clean: bool,
        seed: int,
        n_jobs: int | None,
    ) -> tuple[Self, np.ndarray]:
        """The model, and its scores of the sample."""
        jury = Jury("clean vectors" if clean else "vectors")
        judge = prepare_copy(jury if method is None else method, seed, n_jobs)
        scores, scale = fit_and_score(judge, as_input(judge, embedder, sample)), Scale(0.0, 1.0)
        if method is None:
            scale = Scale.fit(
                scores, rarely_reached(scores) if clean else tail_threshold(scores, _TAIL)
            )
        ordinary = least_odd_rows(scores, 0.8)
        examples = sample[ordinary[:: 1 + len(ordinary) // _EXAMPLES]]
        isolation = KNN(5, n_jobs=n_jobs).fit(unit_rows(sample)) if method is None else None
        model = cls(embedder, judge, scale, examples, isolation)
        if isolation is None:
            return model, scores
        return model, model._with_isolation(scores, isolation.outlier_scores_)

    def _with_isolation(self, votes: np.ndarray, distances: np.ndarray) -> np.ndarray:
        assert self.isolation is not None
        limit = max(self.isolation.threshold_, 2 * np.median(self.isolation.outlier_scores_), 0.01)
        return np.maximum(self.scale.apply(votes), as_score(distances / limit))

    @cached_property
    def _nearest(self) -> KNN:
        return KNN(1).fit(unit_rows(self.examples))

    @cached_property
    def _plane(self) -> PCAResidual:
        return PCAResidual().fit(unit_rows(self.examples))

    def score(self, vectors: np.ndarray) -> np.ndarray:
        votes = raw_scores(self.method, as_input(self.method, self.embedder, vectors))
        if self.isolation is None:
            return votes
        return self._with_isolation(votes, self.isolation.outlier_score(unit_rows(vectors)))

    def votes(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        return member_votes(self.method, as_input(self.method, self.embedder, vectors))

    def coordinates(self, vectors: np.ndarray) -> np.ndarray:
        return unit_rows(vectors)

    def pixel_errors(self, vectors: np.ndarray) -> np.ndarray | None:
        """Where each image differs from what ordinary ones can add up to, if pixels were used."""
        if self.embedder is None or self.embedder.network is not None:
            return None
        errors = self._plane.residuals(unit_rows(vectors)) ** 2
        return errors.reshape(len(vectors), *self.embedder.shape).sum(axis=3)

    def explain(self, vectors: np.ndarray) -> list[list[Reason]]:
        distances = self._nearest.outlier_score(unit_rows(vectors))
        usual = np.median(self._nearest.outlier_scores_)
        name, errors = "image" if self.embedder else "embedding", self.pixel_errors(vectors)
        reasons = []
        for row, distance in enumerate(distances):
            text = f"the nearest ordinary {name} is {distance:.2f} away; about {usual:.2f} is usual"
            place = (
                "" if errors is None else f"; it differs most at the {_busiest_place(errors[row])}"
            )
            reasons.append([Reason((name,), text + place)])
        return reasons


def as_input(method: Any, embedder: Embedder | None, vectors: np.ndarray) -> np.ndarray:
    """Neural methods get pixels as images, and prepare them in their own way."""
    if embedder and embedder.network is None and isinstance(method, NeuralDetector):
        return vectors.reshape(len(vectors), *embedder.shape)
    return unit_rows(vectors)


def _busiest_place(errors: np.ndarray) -> str:
    sums = [
        [part.sum() for part in np.array_split(band, 3, axis=1)]
        for band in np.array_split(errors, 3)
    ]
    down, across = divmod(int(np.argmax(sums)), 3)
    return _PLACES[down][across]
