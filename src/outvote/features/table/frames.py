"""pandas, polars and Arrow tables as one kind of frame."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") or hasattr(X, "__arrow_c_stream__")


def plain_name(name: str) -> str:
    """polars takes `*` and `^...$` for patterns. With a space added, they are only names."""
    return f"{name} " if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def with_plain_names(frame: pl.DataFrame) -> pl.DataFrame:
    if (names := [*map(plain_name, frame.columns)]) != frame.columns:
        frame = frame.clone()
        frame.columns = names
    return frame


def to_frame(X: Any) -> pl.DataFrame:
    return with_plain_names(_convert(X))


def _convert(X: Any) -> pl.DataFrame:
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if isinstance(X, pl.DataFrame):
        return X
    if not hasattr(X, "iloc"):
        return pl.DataFrame(X)
    if X.ndim == 1:
        X = X.to_frame()
    names = [plain_name(str(name)) for name in X.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"more than one column is named {repeated[0]!r}")
    return pl.DataFrame([_from_pandas(name, X.iloc[:, i]) for i, name in enumerate(names)])


def _from_pandas(name: str, column: Any) -> pl.Series:
    """polars' own conversion needs pyarrow, and refuses a column of numbers with a word in it."""
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_localize(None)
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
