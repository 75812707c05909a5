"""An input's rows with their results beside them."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from outvote.core.progress import progress
from outvote.default.detector import Detector
from outvote.io.settings import RESULT_COLUMNS
from outvote.io.style import Style
from outvote.table.spelling import Spelling


def as_read(style: Style, model: Detector, columns: list[str], spelling: Spelling | None) -> Style:
    """The input's style, with what the model took its `columns` for."""
    kinds = {each.name: each.kind for each in model.columns_ if each.kind != "ignore"}
    found = model.find_columns([*kinds], columns) if kinds else []
    return style._replace(
        untyped=style.untyped - set(RESULT_COLUMNS),
        kinds=dict(zip(found, kinds.values(), strict=True)),
        spelling=spelling or Spelling(),
    )


def annotated(
    parts: Iterable[pl.DataFrame], scores: np.ndarray, threshold: float, texts: dict[int, str]
) -> Iterator[pl.DataFrame]:
    """Every row, in its order and with its values, followed by `RESULT_COLUMNS`."""
    ordered, start = np.sort(scores), 0
    ordered = ordered[: ordered.searchsorted(np.nan)]
    rows = pl.Series([*texts], dtype=pl.Int64)
    reasons = pl.Series([*texts.values()], dtype=pl.String)
    with progress("Writing", len(scores)) as advance:
        for part in parts:
            own = pl.Series(scores[start : start + len(part)]).fill_nan(None)
            ranks = pl.Series(_ranks(ordered, own.to_numpy()))
            inside = rows.is_between(start, start + len(part), "left")
            why = pl.repeat(None, len(part), dtype=pl.String, eager=True)
            why.scatter(rows.filter(inside) - start, reasons.filter(inside))
            results = own, ranks.set(own.is_null(), None), own > threshold, why
            yield _making_room(part).with_columns(**dict(zip(RESULT_COLUMNS, results, strict=True)))
            start += len(part)
            advance(len(part))


def _ranks(ordered: np.ndarray, scores: np.ndarray) -> np.ndarray:
    order, ranks = np.argsort(scores), np.empty(len(scores), int)  # so the search stays in cache
    ranks[order] = len(ordered) + 1 - ordered.searchsorted(scores[order], "right")
    return ranks


def _making_room(part: pl.DataFrame) -> pl.DataFrame:
    """A column that already has a result's name is kept, under another."""
    for name in set(RESULT_COLUMNS) & set(part.columns):
        other = f"input_{name}"
        while other in part.columns:
            other = f"input_{other}"
        part = part.rename({name: other})
    return part
