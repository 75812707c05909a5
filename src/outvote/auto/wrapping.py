"""A detector that was fitted on its own, behind `Detector`'s reading of files and its reasons."""

from copy import copy

import numpy as np
import polars as pl

from outvote.auto.cells.model import CellModel
from outvote.auto.cutoff import Scale
from outvote.auto.detector import Detector
from outvote.auto.method_model import MethodModel
from outvote.auto.vector_model import VectorModel
from outvote.core.base import BaseDetector
from outvote.features.images import Embedder, Images
from outvote.features.table.schema import Schema
from outvote.features.table.source import Table


def wrap_for_table(method: BaseDetector, table: Table, aside: list[str]) -> Detector:
    """Its scores stay its own. It knows nothing of cells, so reasons compare with this table."""
    assert isinstance(table.data, pl.DataFrame)
    if getattr(method, "image_shape_", None):
        raise ValueError("this model was fitted on images, and cannot score a table")
    others = [name for name in table.data.columns if name not in aside]
    names = [str(name) for name in getattr(method, "feature_names_in_", others)]
    if len(names) != method.n_features_in_:
        raise ValueError(
            f"the model takes {method.n_features_in_} columns, and the table has {len(names)}"
        )
    matched, schema = table.matched(Schema.of_numbers(names))
    cells = CellModel.fit(schema, matched[:: 1 + len(table) // 10_000].read(schema), None)
    nameless = copy(method)  # the schema matches the names, and hands on an array
    nameless.__dict__.pop("feature_names_in_", None)
    return _around(method, MethodModel(schema, cells, None, nameless))


def wrap_for_images(method: BaseDetector, images: Images) -> Detector:
    if not (shape := getattr(method, "image_shape_", None)):
        raise ValueError("this model was fitted on a table, and cannot score images")
    embedder = Embedder(shape)
    examples = next(images.batches(shape)).reshape(-1, int(np.prod(shape)))
    return _around(method, VectorModel(embedder, method, Scale(0.0, 1.0), examples))


def _around(method: BaseDetector, model: MethodModel | VectorModel) -> Detector:
    detector = Detector(method=method)
    detector.model_, detector.calibration_ = model, None
    detector.threshold_, detector.n_features_in_ = method.threshold_, method.n_features_in_
    return detector
