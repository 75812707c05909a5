"""An input's rows with their results beside them."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from outvote.core.progress import progress
from outvote.default.detector import Detector
from outvote.io.settings import GROUP_COLUMN, RESULT_COLUMNS
from outvote.io.style import Style
from outvote.table.spelling import Spelling


def as_read(style: Style, model: Detector, columns: list[str], spelling: Spelling | None) -> Style:
    """The input's style, with what the model took its `columns` for."""
    kinds = {each.name: each.kind for each in model.columns_ if each.kind != "ignore"}
    found = model.find_columns([*kinds], columns) if kinds else []
    return style._replace(
        untyped=style.untyped - {*RESULT_COLUMNS, GROUP_COLUMN},
        kinds=dict(zip(found, kinds.values(), strict=True)),
        spelling=spelling or Spelling(),
    )


def annotated(
    parts: Iterable[pl.DataFrame],
    scores: np.ndarray,
    threshold: float,
    texts: dict[int, str],
    duplicates: pl.DataFrame,
) -> Iterator[pl.DataFrame]:
    """Every row, in its order and with its values, followed by `RESULT_COLUMNS` and any group."""
    ordered, start = np.sort(scores), 0
    ordered = ordered[: ordered.searchsorted(np.nan)]
    reasons = pl.DataFrame([[*texts], [*texts.values()]], {"row": pl.Int64, "reason": pl.String})
    names = [*RESULT_COLUMNS, *[GROUP_COLUMN] * bool(len(duplicates))]
    with progress("Writing", len(scores)) as advance:
        for part in parts:
            own = pl.Series(scores[start : start + len(part)]).fill_nan(None)
            ranks = pl.Series(_ranks(ordered, own.to_numpy()))
            why = _spread(reasons, "reason", start, len(part))
            groups = _spread(duplicates, "group", start, len(part))
            results = own, ranks.set(own.is_null(), None), own > threshold, why, groups
            yield _making_room(part, names).with_columns(**dict(zip(names, results, strict=False)))
            start += len(part)
            advance(len(part))


def _spread(lines: pl.DataFrame, name: str, start: int, count: int) -> pl.Series:
    """A column with a value for each of so many rows from `start`, or null if it has no line."""
    inside = lines.filter(pl.col("row").is_between(start, start + count, "left"))
    return inside[name].clear(count).scatter(inside["row"] - start, inside[name])


def _ranks(ordered: np.ndarray, scores: np.ndarray) -> np.ndarray:
    order, ranks = np.argsort(scores), np.empty(len(scores), int)  # so the search stays in cache
    ranks[order] = len(ordered) + 1 - ordered.searchsorted(scores[order], "right")
    return ranks


def _making_room(part: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """A column that already has a result's name is kept, under another."""
    for name in set(names) & set(part.columns):
        other = f"input_{name}"
        while other in part.columns:
            other = f"input_{other}"
        part = part.rename({name: other})
    return part
