"""The operators that have no fitted state. Each works on every row by itself."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from outvote.kernels.lookup import interpolated
from outvote.kernels.tiles import project, project_tiles, to_tiles, weighted_squares
from outvote.table.numbers import parse_numbers
from outvote.table.text import as_levels, filled_text, tidy

_NUMPY = """
    add subtract multiply divide power negative absolute sign square sqrt hypot floor rint
    log log10 log1p exp arcsinh sinh cosh minimum maximum fmin fmax
    less less_equal greater greater_equal equal not_equal bitwise_and bitwise_or invert
    isnan isinf isfinite isin where clip nan_to_num
"""


def find(values: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """Each value's place, or one past the last if it is not there. NaN may be the last."""
    if not len(ascending):
        return np.zeros(len(values), np.int64)
    places = np.minimum(ascending.searchsorted(values), len(ascending) - 1)
    found = ascending[places]
    return np.where(
        (found == values) | (np.isnan(found) & np.isnan(values)), places, len(ascending)
    )


def _find_number(values: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """As `find`, but a value that differs from one there only by rounding is that one."""
    places = find(values, ascending)
    if len(lost := np.flatnonzero(places == len(ascending))):
        slack = np.abs(own := values[lost]) * 1e-11
        nearest = np.minimum(ascending.searchsorted(own - slack), len(ascending) - 1)
        places[lost] = np.where(np.abs(ascending[nearest] - own) < slack, nearest, len(ascending))
    return places


def find_text(cells: pl.Series, known: list[str]) -> np.ndarray:
    """Each text's place among the distinct `known` ones, or one past the last."""
    places = cells.replace_strict(
        known, range(len(known)), default=len(known), return_dtype=pl.Int64
    )
    return places.to_numpy()


def _words(cells: pl.Series, values: np.ndarray) -> pl.Series:
    """The tidy text of the cells that hold something other than their number or time."""
    words = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    if cells.dtype == pl.String and len(rows := np.flatnonzero(~np.isfinite(values))):
        words.scatter(rows, tidy(cells[rows]))
    return words


def _interpolate(values: np.ndarray, knots: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Level beyond the knots. NaN gives NaN."""
    if len(knots) > 16:
        return np.interp(values, knots, levels)
    return interpolated(values, knots, np.ascontiguousarray(levels))


def lengths(tiles: np.ndarray, axes: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Of each `row @ axes.T - origins`, on to the end of the last tile."""
    return np.sqrt(weighted_squares(project_tiles(tiles, axes) - origins[:, None]))


def _stack(*blocks: np.ndarray) -> np.ndarray:
    """Columns and matrices, side by side, as one contiguous matrix of floats."""
    if all(each.ndim == 1 for each in blocks):
        return np.ascontiguousarray(np.array(blocks, float).T)
    return np.ascontiguousarray(np.column_stack(blocks), float)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _NUMPY.split()},
    "outside": lambda values, low, high: (values < low) | (values > high),
    "greatest": lambda *values: reduce(np.maximum, values),
    "either": lambda *masks: reduce(np.logical_or, masks),
    "total": lambda first, *others: sum(others, first.astype(float)),
    "filled": lambda values, otherwise: np.where(np.isfinite(values), values, otherwise),
    "zeros": lambda like: np.zeros(len(like)),
    "find": find,
    "find_number": _find_number,
    "take": lambda table, *places: table[places],
    "one_hot": lambda codes, count: np.minimum(codes, count)[:, None] == np.arange(count + 1),
    "interpolate": _interpolate,
    "stack": _stack,
    "columns": lambda X, chosen: np.ascontiguousarray(X[:, chosen]),
    "row_max": lambda X: X.max(axis=1),
    "row_min": lambda X: X.min(axis=1),
    "linear": lambda X, slopes: project(X, slopes).astype(float),
    "lengths": lambda X, axes, origins: lengths(to_tiles(X), axes, origins)[: len(X)],
    "filled_text": filled_text,
    "as_levels": as_levels,
    "as_number": lambda cells: parse_numbers(cells, "."),
    "as_plain_number": lambda cells: cells.cast(pl.Float64, strict=False).to_numpy(),
    "words": _words,
    "is_filled": lambda cells: cells.is_not_null().to_numpy(),
    "characters": lambda cells: cells.str.len_chars().fill_null(0).to_numpy().astype(float),
}
