"""A detector that was fitted on its own, behind `Detector`'s reading of files and its reasons."""

from copy import copy
from typing import Any

import numpy as np

from outvote.checks.cells.fitting import fit_cells
from outvote.checks.cells.training import Training
from outvote.checks.rows.design import Design
from outvote.core.base import BaseDetector
from outvote.default.cutoff import Cutoff
from outvote.default.detector import Detector
from outvote.default.fitting import SAMPLE_ROWS
from outvote.default.model import Model
from outvote.default.table_fitting import method_model
from outvote.default.vector_model import VectorModel
from outvote.images.collections import Images, are_images
from outvote.images.embedder import Embedder
from outvote.operators.graph import Rows
from outvote.table.schema import Schema
from outvote.table.table import Table


def wrap(method: BaseDetector, X: Any, aside: list[str]) -> Detector:
    """Its scores stay its own. It knows nothing of cells, so reasons compare with this input."""
    shape = getattr(method, "image_shape_", None)
    if bool(shape) != are_images(X):
        kinds = ("images", "a table") if shape else ("a table", "images")
        raise ValueError("this model was fitted on {}, and cannot score {}".format(*kinds))
    detector = Detector(method=method, n_jobs=getattr(method, "n_jobs", None))
    detector.model_ = _of_images(method, X, shape) if shape else _of_table(method, X, aside)
    detector.threshold_, detector.n_features_in_ = method.threshold_, method.n_features_in_
    detector.calibration_, detector.memory_ = None, {}
    detector.crowd_ = detector.feedback_ = None
    return detector


def _of_table(method: BaseDetector, table: Table, aside: list[str]) -> Model:
    others = [name for name in table[:1].frame().columns if name not in aside]
    names = [str(name) for name in getattr(method, "feature_names_in_", others)]
    if len(names) != method.n_features_in_:
        raise ValueError(
            f"the model takes {method.n_features_in_} columns, and the table has {len(names)}"
        )
    schema = Schema.of_numbers(names, np.empty((0, len(names))))
    sample = table[:: 1 + len(table) // SAMPLE_ROWS]
    values = sample.matched(schema).read(schema)
    schema, rows = Schema.of_numbers(names, np.column_stack(values)), Rows(values, {})
    is_whole = len(sample) == len(table) and not table.count_all
    training = Training(schema, rows, np.arange(len(sample)), is_whole)
    cells = fit_cells(training, rows, is_clean=False).model
    design = Design.choose(training, cells.checks, in_groups=False)
    nameless = copy(method)  # the schema matches the names, and hands on an array
    nameless.__dict__.pop("feature_names_in_", None)
    return method_model(training, cells, None, design, design.node, nameless)


def _of_images(method: BaseDetector, images: Images, shape: Any) -> Model:
    examples = next(images.batches(shape)).reshape(-1, int(np.prod(shape)))
    return VectorModel(Embedder(shape), None, method, Cutoff(0.0, 1.0), examples)
