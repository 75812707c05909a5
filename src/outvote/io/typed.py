"""Files whose cells have types: Parquet, Excel, JSON and NumPy's arrays."""

import io
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from outvote.io.files import PART_CELLS, TableFile, in_parts
from outvote.io.settings import check_archive, check_whole
from outvote.io.streams import blocks, find_encoding, open_text
from outvote.table.names import default_names


class ParquetFile(TableFile):
    def parts(self) -> Iterator[pl.DataFrame]:
        table = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        rows, size = (
            table.select(pl.len()).collect().item(),
            2 * PART_CELLS // len(table.collect_schema()),
        )
        for start in range(0, rows, size):
            yield table.slice(start, size).collect()


class JsonFile(TableFile):
    """One object on each line, or one array of objects."""

    def parts(self) -> Iterator[pl.DataFrame]:
        text = io.BytesIO()
        with open_text(self.path, self.options.encoding or find_encoding(self.path)) as stream:
            for block in blocks(self.path, stream):
                text.write(block.encode())
                check_whole(text.tell())
        data = text.getvalue().strip()
        if not data:
            raise ValueError("it is empty")
        is_array = data.startswith(b"[")
        read = pl.read_json if is_array else pl.read_ndjson
        try:
            frame = read(data, infer_schema_length=None)
        except pl.exceptions.PolarsError:
            lines = enumerate([data] if is_array else text.getvalue().split(b"\n"))
            strict = "\n".join(_strict_json(line, above) for above, line in lines if line.strip())
            frame = read(strict.encode(), infer_schema_length=None)
        yield from in_parts(frame)


def _strict_json(text: bytes, lines_above: int) -> str:
    """Python writes NaN and Infinity, which polars refuses; and its errors say where they are."""
    try:
        return json.dumps(json.loads(text, parse_constant=lambda c: None if c == "NaN" else c))
    except json.JSONDecodeError as error:
        raise ValueError(f"line {lines_above + error.lineno:,} is not JSON: {error.msg}") from error


def read_arrays(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The features, and the labels if there are any."""
    check_archive(path)
    with path.open("rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise ValueError("it is not a NumPy file")
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return loaded, None
    with loaded:
        names = {name.lower(): name for name in loaded.files}
        if "x" not in names and len(names) != 1:
            raise ValueError(
                f"it should hold one array, or X and y; it holds {', '.join(names) or 'none'}"
            )
        X = loaded[names.get("x", loaded.files[0])]
        y = loaded[names["y"]].ravel() if {"x", "y"} <= set(names) else None
    if y is not None and y.shape != X.shape[:1]:
        raise ValueError(f"X has shape {X.shape}, but y has {len(y):,} labels")
    return X, y


class ArrayFile(TableFile):
    def parts(self) -> Iterator[pl.DataFrame]:
        X, y = read_arrays(self.path)
        if X.ndim not in (1, 2) or X.dtype.kind == "c":
            raise ValueError(f"its array of {X.dtype} and shape {X.shape} is not a table")
        size = max(1, PART_CELLS // max(X[:1].size, 1))
        for start in range(0, len(X), size):
            rows = np.array(X[start : start + size], X.dtype.newbyteorder("="))
            if rows.dtype.names:
                frame = pl.DataFrame(rows)
            else:
                columns = rows.reshape(len(rows), -1).T
                frame = pl.DataFrame(dict(zip(default_names(len(columns)), columns, strict=True)))
            yield frame if y is None else frame.with_columns(y=y[start : start + size])
