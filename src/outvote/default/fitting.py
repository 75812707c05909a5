"""From raw input to a model. This is the one place that tells tables from images."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from outvote.core.seeds import generator, sample_rows
from outvote.default.checks.cells import Cells
from outvote.default.checks.checklist import Checklist
from outvote.default.embeddings import read_embeddings
from outvote.default.model import Choices, Model, Rows
from outvote.default.table_model import MethodModel, TableModel
from outvote.default.vector_model import VectorModel, as_input
from outvote.detectors.covariance import Mahalanobis
from outvote.images.collections import are_images
from outvote.images.embedder import Vectors
from outvote.neural.base import NeuralDetector
from outvote.table.names import match_names
from outvote.table.table import Table

SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 10_000_000  # the most that the jury learns from
_CHECKED_CELLS = 5_000_000  # the most that the checks learn from
_COMPARED_CELLS = 200_000  # on which they choose their keys and predictors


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
        ignored = match_names([n for n, kind in choices.kinds.items() if kind == "ignore"], names)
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
    own = generator(seed)
    checked = rows.draw(own, max(_CHECKED_CELLS // rows.width, len(sample)))
    compared = rows[checked].draw(own, int(np.clip(_COMPARED_CELLS // rows.width, 2000, 50_000)))
    schema = rows.infer_schema(checked[compared], checked, choices.kinds, choices.spelling)
    table = replace(rows, spelling=None).matched(schema)
    is_whole = len(checked) == len(table)
    values = (table if is_whole else table[checked]).read(schema)
    complete = is_whole and not rows.count_all
    checklist = Checklist.fit(schema.features, values, compared, complete, choices.n_jobs)
    if choices.method is not None:
        cells = Cells(values if is_whole else table.read(schema))
        return MethodModel.fit(schema, checklist, cells, choices, seed)
    if len(sample) < len(table):
        values = [each[sample] for each in values] if is_whole else table[sample].read(schema)
    return TableModel.fit(schema, checklist, Cells(values), rows.total or len(rows), choices, rng)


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
