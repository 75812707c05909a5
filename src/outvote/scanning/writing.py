"""The scored rows as one file, which a cluster's workers write if they share its storage."""

from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.core.atomic import Audience, current_audience, only_for
from outvote.core.cluster import has_cluster, submit
from outvote.core.stores import address_of
from outvote.io.shared import SharedTable, Span
from outvote.io.source import Source
from outvote.io.staging import staging
from outvote.io.style import Style
from outvote.io.writers import join_tables, output_format, write_table
from outvote.scanning.annotating import annotated


class Results(NamedTuple):
    """What `annotated` takes, beside the rows."""

    scores: np.ndarray
    threshold: float
    texts: dict[int, str]
    duplicates: pl.DataFrame

    def of(self, span: Span) -> "Results":
        """With the rows counted from its start."""
        start, stop = span.start, span.stop
        texts = {row - start: text for row, text in self.texts.items() if start <= row < stop}
        # One line always stays, so that every piece has the column of groups if any has.
        is_kept = pl.col("row").is_between(start, stop, "left") | (pl.row_index() == 0)
        duplicates = self.duplicates.filter(is_kept).with_columns(pl.col("row") - start)
        return Results(self.scores[start:stop], self.threshold, texts, duplicates)


def write_results(path: Path, source: Source, results: Results, style: Style) -> None:
    table = source.shared if has_cluster() and output_format(path) != ".xlsx" else None
    with staging(path) if table else nullcontext() as folder:
        if table and folder:
            _write_shared(path, folder, table, results, style)
        else:
            write_table(path, annotated(source.parts(), *results), style)


def _write_shared(
    path: Path, folder: Path, table: SharedTable, results: Results, style: Style
) -> None:
    ordered, ending = np.sort(results.scores), output_format(path)
    style = style._replace(kinds=dict(style.kinds), marks={})  # as these can be sent

    def order(span: Span) -> tuple[Path, Results, np.ndarray, Style]:
        own = results.of(span)
        ranks = len(ordered) + 1 - ordered.searchsorted(own.scores, "right")
        return folder / f"{span.start}{ending}", own, ranks, style

    pieces = table.map(_write_piece, order)
    whole = path if address_of(path) else path.absolute()
    submit(_join, whole, pieces, current_audience()).result()


def _write_piece(span: Span, order: tuple[Path, Results, np.ndarray, Style]) -> Path:
    path, results, ranks, style = order
    left = iter(ranks)
    parts = (
        part.with_columns(outlier_rank=np.fromiter(left, int, len(part)))
        for part in annotated(span.parts(), *results)
    )
    write_table(path, parts, style, has_header=not span.start)
    return path


def _join(path: Path, pieces: list[Path], audience: Audience) -> None:
    with only_for(audience):
        join_tables(path, pieces)
