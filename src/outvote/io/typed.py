"""Files whose cells have types: Parquet, Arrow, JSON and NumPy's arrays."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from tokenize import TokenError
from typing import Any, Self

import numpy as np
import polars as pl

from outvote.io.cells import as_series
from outvote.io.files import TableFile, in_parts, part_rows
from outvote.io.settings import check_archive, check_whole
from outvote.io.streams import find_encoding, open_text
from outvote.table.arrow import allow_odd_types, far_dates, with_plain_types
from outvote.table.frames import plain_name, with_plain_names
from outvote.table.names import default_names

_NOT_SPACE = re.compile(r"\S")


class ParquetFile(TableFile):
    _start: int | None = None  # of the only part, if it is one of the `slices`

    def _scan(self) -> pl.LazyFrame:
        scan = partial(pl.scan_parquet, self.path, glob=False, hive_partitioning=False)
        # polars reads Spark's INT96 in nanoseconds, and a year before 1677 as the last there is.
        table, last = scan(), np.iinfo(np.int64).max
        for name, dtype in table.collect_schema().items():
            if isinstance(dtype, pl.Struct) and [*dtype.to_schema()][:2] == ["months", "days"]:
                try:
                    table.select(pl.selectors.by_name(name)).head(1).collect()
                except pl.exceptions.PolarsError:
                    raise ValueError(
                        f"column {name!r} holds intervals; export them as text"
                    ) from None
        latest = table.select(pl.selectors.datetime("ns").to_physical().max()).collect()
        if clipped := [own.name for own in latest if own.item() == last]:
            schema = table.collect_schema()
            wider = {name: pl.Datetime("us", schema[name].time_zone) for name in clipped}  # type: ignore[attr-defined]
            with suppress(pl.exceptions.PolarsError):  # then it is no INT96
                (widened := scan(schema=schema | wider)).head(1).collect()
                return widened
        return table

    @cached_property
    def _table(self) -> tuple[pl.LazyFrame, list[str]]:
        """The rows, and the columns with far dates."""
        allow_odd_types()
        table = self._scan()
        return table, [*map(plain_name, far_dates(table))]

    def _rows(self, start: int, count: int) -> pl.DataFrame:
        allow_odd_types()  # also on a worker that was sent the table
        table, far = self._table
        return with_plain_types(with_plain_names(table.slice(start, count).collect()), far)

    def schema(self) -> pl.Schema:
        return self._rows(0, 0).schema

    def parts(self) -> Iterator[pl.DataFrame]:
        for start in self._starts if self._start is None else [self._start]:
            yield self._rows(start, self._starts.step)

    def slices(self) -> list[Self]:
        found = [copy(self) for _ in self._starts]
        for each, start in zip(found, self._starts, strict=True):
            each._start = start
        return found or [self]

    @cached_property
    def _starts(self) -> range:
        size = 2 * part_rows(len(self.schema()))
        return range(0, self._table[0].select(pl.len()).collect().item(), size)


class ArrowFile(ParquetFile):
    """Feather, which is Arrow's file format; or Arrow's stream format, which is read whole."""

    def portable(self) -> TableFile | None:
        with self.path.open("rb") as file:
            return super().portable() if file.read(6) == b"ARROW1" else None

    def _scan(self) -> pl.LazyFrame:
        with self.path.open("rb") as file:
            start = file.read(6)
        if start == b"ARROW1":
            return pl.scan_ipc(self.path, glob=False, hive_partitioning=False)
        if not start.startswith(b"\xff" * 4):
            raise ValueError("it is not an Arrow file, or a Feather file of version 2")
        check_whole(self.path.stat().st_size)
        return pl.read_ipc_stream(self.path).lazy()


class JsonFile(TableFile):
    """One object on each line, or one array of objects."""

    def parts(self) -> Iterator[pl.DataFrame]:
        text = io.BytesIO()
        with open_text(self.path, self.options.encoding or find_encoding(self.path)) as stream:
            while block := stream.read(2**23):
                text.write(block.encode())
                check_whole(text.tell())
        if not (start := (data := text.getvalue()).lstrip()[:1]):
            raise ValueError("it is empty")
        frame, read = None, pl.read_json if start == b"[" else pl.read_ndjson
        with suppress(pl.exceptions.PolarsError):
            frame = with_plain_names(read(data, infer_schema_length=None))
        if frame is None or _has_changed_values(frame, data):
            frame = _read_any_json(data.decode())
        yield from in_parts(frame)


def _has_changed_values(frame: pl.DataFrame, data: bytes) -> bool:
    """Whether polars may have made a number of `true`, or a float of a long whole number."""
    text = pl.Series([data]).cast(pl.String)

    def names_before(value: str) -> set[str]:
        pairs = text.str.extract_all(rf'"(?:[^"\\]|\\.)*"\s*:\s*{value}').explode().drop_nulls()
        names = pairs.str.extract(r'^(".*")\s*:').unique()
        return {plain_name(json.loads(name, strict=False)) for name in names}

    numeric = {name for name, dtype in frame.schema.items() if dtype.is_numeric()}
    floats = {name for name in numeric if frame.schema[name].is_float()}
    return bool(numeric & names_before("(true|false)") or floats & names_before(r"-?\d{16,}[\s,}]"))


def _read_any_json(text: str) -> pl.DataFrame:
    """Slower than polars, which refuses NaN and columns of mixed types, and does not say where."""
    decoder = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name))
    rows: list[Any] = []
    try:
        end = 0
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            rows += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno:,} is not JSON: {error.msg}") from error
    except RecursionError as error:
        raise ValueError("its values are nested too deeply") from error
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError("it should hold one object on each line, or one array of objects")
    names = dict.fromkeys(name for row in rows for name in row)
    return pl.DataFrame([as_series(plain_name(n), [row.get(n) for row in rows]) for n in names])


def read_arrays(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The features, and the labels if there are any."""
    check_archive(path)
    with path.open("rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise ValueError("it is not a NumPy file")
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    except TokenError as error:
        raise ValueError("its header is damaged") from error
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
        size = part_rows(X[:1].size)
        for start in range(0, len(X), size):
            rows = np.array(X[start : start + size], X.dtype.newbyteorder("="))
            if rows.dtype.names:
                frame = pl.DataFrame(rows)
            else:
                columns = rows.reshape(len(rows), -1).T
                frame = pl.DataFrame(dict(zip(default_names(len(columns)), columns, strict=True)))
            yield frame if y is None else frame.with_columns(y=y[start : start + size])
