"""Cells as tidy text."""

import json
from contextlib import suppress
from typing import Any

import polars as pl

_BLANKS = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "\\n"]
_BLANKS += ["-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "."]
_TRUTHS = {"t": "true", "yes": "true", "y": "true", "f": "false", "no": "false", "n": "false"}

_STRIPPED = pl.first().str.strip_chars()
_LOWER = _STRIPPED.str.to_lowercase()
_FILLED = pl.when(~pl.first().is_in(_BLANKS)).then(pl.first())
_LEVEL = pl.first().str.normalize("NFC").str.replace(r"^0*(\d+?)(\.0+)?$", "$1").replace(_TRUTHS)


def as_text(column: pl.Series) -> pl.Series:
    """The cells as they would be typed, without surrounding spaces."""
    if column.dtype == pl.Binary:
        return _from_bytes(column)
    if column.dtype.is_nested() or column.dtype == pl.Object:
        spell = str if column.dtype == pl.Object else _as_json
        cells = [cell if cell is None else spell(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    if column.dtype == pl.Duration:
        return column.dt.to_string("polars")
    return column.cast(pl.String).str.strip_chars()


def _from_bytes(column: pl.Series) -> pl.Series:
    """polars reads Parquet's JSON and UUIDs as bytes. Other bytes are written as in PostgreSQL."""
    with suppress(pl.exceptions.PolarsError):
        if not (text := column.cast(pl.String)).str.contains(r"[\x00-\x08]").any():
            return text
    digits = column.bin.encode("hex")
    if (column.bin.size() == 16).all():
        return digits.str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    return ("\\x" + digits).alias(column.name)


def _as_json(cell: Any) -> str:
    def spell(value: Any) -> str:
        return _from_bytes(pl.Series([value]))[0] if isinstance(value, bytes) else str(value)

    return json.dumps(cell, ensure_ascii=False, default=spell)


def tidy(column: pl.Series) -> pl.Series:
    """Text in lower case, with every spelling of "no value" as null."""
    return _select(column, _LOWER, _FILLED)


def as_levels(column: pl.Series) -> pl.Series:
    """Text in which the spellings of one category agree: 7, 07 and 7.0; yes, Y and TRUE.

    So does an accent that is stored apart from its letter, as macOS does in the names of files.
    """
    return _select(column, _LOWER, _FILLED, _LEVEL)


def filled_text(column: pl.Series) -> pl.Series:
    """As `as_text`, with every spelling of "no value" as null."""
    return _select(column, pl.when(~_LOWER.is_in(_BLANKS)).then(_STRIPPED))


def _select(column: pl.Series, *steps: pl.Expr) -> pl.Series:
    """Expressions that are built once, since on a short column that costs more than their work."""
    frame = (column if column.dtype == pl.String else as_text(column)).to_frame()
    for step in steps:
        frame = frame.select(step)
    return frame.to_series()


def shapes(text: pl.Series) -> dict[str, pl.Series]:
    """`AB-1234` has the "exact" shape `aa-9999`, and the shape in "runs" `a-9`."""
    exact = text.str.replace_all(r"[\p{L}\p{M}]", "a").str.replace_all(r"\d", "9")
    return {"exact": exact, "runs": exact.str.replace_all("a+", "a").str.replace_all("9+", "9")}
