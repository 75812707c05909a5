"""pandas, polars, Dask and Arrow tables as one kind of frame."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from outvote.core.sparse import dense
from outvote.table.arrow import allow_odd_types, with_plain_types
from outvote.table.names import default_names


def is_frame(X: Any) -> bool:
    return isinstance(X, pl.LazyFrame) or hasattr(X, "columns") or hasattr(X, "__arrow_c_stream__")


def is_dask_frame(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and hasattr(type(X), "iloc")


def to_frame(X: Any) -> pl.DataFrame:
    return with_plain_types(with_plain_names(_convert(X)))


def plain_name(name: str) -> str:
    """polars takes `*` and `^...$` for patterns. With a space added, they are only names."""
    return f"{name} " if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def with_plain_names(frame: pl.DataFrame) -> pl.DataFrame:
    if (names := [*map(plain_name, frame.columns)]) != frame.columns:
        frame = frame.clone()
        frame.columns = names
    return frame


def to_array_or_frame(X: Any) -> np.ndarray | pl.DataFrame:
    """An array of float64 if X is an array that holds only numbers, and otherwise a frame."""
    if is_frame(X):
        return to_frame(X)
    if issparse(X):
        X = dense(X)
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


def _convert(X: Any) -> pl.DataFrame:
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if isinstance(X, pl.DataFrame):
        return X
    if is_dask_frame(X):
        X = X.compute()
    if not hasattr(X, "iloc"):
        allow_odd_types()
        return pl.DataFrame(X)
    if X.ndim == 1:
        X = X.to_frame()
    names = [plain_name(str(name)) for name in X.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"more than one column is named {repeated[0]!r}")
    return pl.DataFrame([_from_pandas(name, X.iloc[:, i]) for i, name in enumerate(names)])


def _from_pandas(name: str, column: Any) -> pl.Series:
    """polars' own conversion needs pyarrow, and refuses a column of numbers with a word in it."""
    if (zone := getattr(column.dtype, "tz", None)) is not None:
        if key := "UTC" if str(zone) == "UTC" else getattr(zone, "key", None):
            moments = _from_pandas(name, column.dt.tz_convert(None))
            return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(key)
        column = column.astype(object)  # polars has no fixed offsets, so these become text
    kind = column.dtype.kind
    if kind in "mM":
        unit = "datetime64[us]" if kind == "M" else "timedelta64[us]"
        return pl.Series(name, column.to_numpy(dtype=unit, na_value=np.array("NaT", unit)[()]))
    if kind in "biuf" and isinstance(column.dtype, np.dtype):
        return pl.Series(name, column.to_numpy())
    if kind == "f":
        return pl.Series(name, column.to_numpy(dtype=float, na_value=np.nan))
    cells = column.to_numpy(dtype=object, na_value=None).tolist()
    if kind in "biu":
        return pl.Series(name, cells, pl.Boolean if kind == "b" else pl.Int128)
    text = pl.Series(name, [cell if cell is None else str(cell) for cell in cells], pl.String)
    return text.cast(pl.Categorical) if column.dtype.name == "category" else text
