"""From raw input to a model. This is the one place that tells tables from images."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from outvote.checks.cells.training import Training
from outvote.core.seeds import generator, sample_rows
from outvote.default.embeddings import read_embeddings
from outvote.default.model import Choices, Model, Rows
from outvote.default.table_fitting import fit_default, fit_method
from outvote.default.vector_model import VectorModel, as_input
from outvote.detectors.covariance import Mahalanobis
from outvote.feedback.traits import Traits
from outvote.images.collections import are_images
from outvote.images.embedder import Vectors
from outvote.neural.base import NeuralDetector
from outvote.operators.graph import Rows as GraphRows
from outvote.table.names import match_names
from outvote.table.table import Table

SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 10_000_000  # the most that the ensemble learns from
_CROWD_ROWS, _CROWD_CELLS = (32, 256), 50_000  # fewer rows of a wide table keep its file small


def read_training(X: Any, embedding: str, choices: Choices) -> Rows:
    if isinstance(X, Vectors):
        return X
    if are_images(X):
        if embedding == "precomputed":
            raise ValueError('embedding="precomputed" takes a table, with one vector in each row')
        return Vectors.of_images(X, embedding)
    table = Table.of(X)
    if embedding == "auto":
        return table
    if embedding != "precomputed":
        raise ValueError(f"embedding={embedding!r} is for images, and this is a table")
    if names := table.names:
        ignored = match_names(
            [n for n, kind in choices.kinds.items() if kind in ("ignore", "id")], names
        )
        names = [name for name in names if name not in ignored]
    return read_embeddings(replace(table, spelling=choices.spelling), names)


def draw_sample(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    return sample_rows(rng, len(rows), int(np.clip(_SAMPLE_CELLS // rows.width, 1000, SAMPLE_ROWS)))


@singledispatch
def fit_model(
    rows: Any, sample: np.ndarray, choices: Choices, seed: int, rng: np.random.Generator
) -> tuple[Model, np.ndarray]:
    """The model, and its scores of the rows that it learnt from: the sample, or all."""
    raise NotImplementedError


@fit_model.register
def _(
    rows: Vectors, sample: np.ndarray, choices: Choices, seed: int, rng: np.random.Generator
) -> tuple[Model, np.ndarray]:
    return VectorModel.fit(rows[sample] if choices.method is None else rows, choices, seed)


@fit_model.register
def _(
    rows: Table, sample: np.ndarray, choices: Choices, seed: int, rng: np.random.Generator
) -> tuple[Model, np.ndarray]:
    training, table = Training.of(rows, choices.kinds, choices.spelling, seed, choices.n_jobs)
    is_read = len(training) == len(table)

    def read(chosen: np.ndarray | None) -> GraphRows:
        if is_read:
            return training.rows.take(chosen)
        return GraphRows(*(table if chosen is None else table[chosen]).as_rows(training.schema))

    some = read(sample if len(sample) < len(table) else None)
    if choices.method is not None:
        return fit_method(training, some, read(None), choices, seed)
    return fit_default(training, some, rows.total or len(rows), choices, rng)


def method_input(method: Any, X: Any, choices: Choices) -> np.ndarray:
    """The array that `Detector(method=method)` would fit the method on."""
    if are_images(X):
        embedding = "pixels" if isinstance(method, NeuralDetector) else "auto"
        return as_input(method, Vectors.of_images(X, embedding))
    table, rng = Table.of(X), generator(0)
    model, _ = fit_model(
        table, draw_sample(table, rng), choices._replace(method=Mahalanobis()), 0, rng
    )
    return model.coordinates(model.read(table))


def draw_crowd(model: Model, rows: Rows) -> Traits:
    """Some training rows, in a random order, to stand for those that will not be marked."""
    size = min(int(np.clip(_CROWD_CELLS // rows.width, *_CROWD_ROWS)), len(rows))
    drawn = generator(0).choice(len(rows), size, replace=False)
    return model.ordinary_traits(model.read(rows[drawn]))
