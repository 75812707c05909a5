"""Whatever `Detector` is given, as a table or as vectors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_array

from outvote.features.images import Embedder, ImageArray, Images, choose_embedder
from outvote.features.pixels import is_image_array
from outvote.features.table.frames import is_frame, to_frame
from outvote.features.table.numbers import find_decimal, parse_numbers
from outvote.features.table.schema import default_names, match_names
from outvote.features.table.source import Table


@dataclass(frozen=True)
class Embedded:
    """Vectors, with what made them. Passing these on spares a second pass through a network."""

    vectors: np.ndarray
    embedder: Embedder | None

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: np.ndarray | slice) -> "Embedded":
        return Embedded(self.vectors[rows], self.embedder)

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    def read(self, _: object) -> np.ndarray:
        return self.vectors


def embed(X: Any, embedding: str | Embedder) -> Embedded:
    """Images as vectors, by a fitted model's embedder or by the one that suits them."""
    if isinstance(embedding, str):
        images = X if isinstance(X, Images) else ImageArray(X)
        embedding = choose_embedder(images, embedding)
    else:
        images = X if isinstance(X, Images) else ImageArray(X, embedding.levels)
    return Embedded(embedding.embed(images), embedding)


def read_input(detector: Any, X: Any, model: Any) -> Table | Embedded:
    """`model` is None while fitting, when this also records the number and names of the columns."""
    embedder = getattr(model, "embedder", None)
    are_images = isinstance(X, Images) or is_image_array(X)
    if not isinstance(X, Embedded) and model is not None and are_images != bool(embedder):
        kinds = ("a table", "images") if are_images else ("images", "a table")
        raise ValueError("this model was fitted on {}, and cannot score {}".format(*kinds))
    if are_images:
        if detector.embedding == "precomputed":
            raise ValueError('embedding="precomputed" takes a table, with one vector in each row')
        X = embed(X, embedder or detector.embedding)
    elif not isinstance(X, Embedded):
        X = X if isinstance(X, Table) else Table(_table_data(X))
        if not len(X):
            raise ValueError("the table has no rows")
        if detector.embedding == "precomputed":
            X = _own_embeddings(detector, X, model is None)
        elif detector.embedding != "auto":
            raise ValueError(f"embedding={detector.embedding!r} is for images, and this is a table")
    named = isinstance(X, Table) and isinstance(X.data, pl.DataFrame)
    if model is None:
        detector.n_features_in_ = X.width
        if named:
            detector.feature_names_in_ = np.array(X.data.columns, object)
    elif not named and X.width != detector.n_features_in_:
        raise ValueError(
            f"X has {X.width} features, but Detector is expecting {detector.n_features_in_} "
            "features as input"
        )
    return X


def _table_data(X: Any) -> np.ndarray | pl.DataFrame:
    if is_frame(X):
        return to_frame(X)
    if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
        return X
    cells = check_array(
        np.array(X, object) if isinstance(X, list) else X, dtype=None, ensure_all_finite=False
    )
    if cells.dtype.kind == "O":
        try:
            return cells.astype(float)
        except (TypeError, ValueError):
            cells = np.where(np.equal(cells, None), "", cells).astype(str)  # type: ignore[call-overload]
    if cells.dtype.kind in "biuf":
        return cells.astype(float)
    return pl.DataFrame(dict(zip(default_names(cells.shape[1]), cells.T, strict=True)))


def _own_embeddings(detector: Any, table: Table, fitting: bool) -> Embedded:
    data = table.data
    if isinstance(data, pl.DataFrame):
        if fitting:
            ignored = [name for name, kind in (detector.columns or {}).items() if kind == "ignore"]
            used = data.drop(match_names(ignored, data.columns)).columns
            detector.feature_names_in_ = np.array(used, object)
        names = list(getattr(detector, "feature_names_in_", data.columns))
        data = data[match_names(names, data.columns)]
        if data.width == 1 and data.dtypes[0].is_nested():
            return Embedded(check_array(data.to_series().to_list(), input_name="embeddings"), None)
        decimal = detector.decimal or find_decimal(data.head(100), None)
        data = np.column_stack([parse_numbers(column, decimal) for column in data])
        if (gaps := ~np.isfinite(data).all(axis=0)).any():
            name = names[gaps.argmax()]
            raise ValueError(f"column {name!r} of the embeddings has a blank or a word")
    return Embedded(check_array(data, input_name="embeddings"), None)
