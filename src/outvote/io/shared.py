"""A table on storage that a cluster's workers share, so that each reads its own pieces."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from outvote.core.cluster import holds_everywhere, spread
from outvote.io.files import TableFile
from outvote.io.pieces import Piece, Types, common_types
from outvote.io.sampling import Counts, Reservoir, added, counts_of, pick
from outvote.io.source import naming
from outvote.table.table import LEAST_FILLED, first_filled

Result = TypeVar("Result")


class Span(NamedTuple):
    """A piece, and where its rows lie in the table."""

    piece: Piece
    types: Types
    start: int
    stop: int
    digest: int  # of its rows

    def parts(self) -> Iterator[pl.DataFrame]:
        return self.piece.copied().parts(self.types)

    def own(self, rows: np.ndarray) -> np.ndarray:
        """Of the table's ascending rows, those in here, counted from its start."""
        return rows[slice(*rows.searchsorted([self.start, self.stop]))] - self.start


class _Outline(NamedTuple):
    file: TableFile  # with what reading it has taught
    length: int
    filled: dict[str, np.ndarray]  # each column's first rows that have a value
    digest: int


class SharedTable:
    """Its methods use the cluster if there is one, and else read the pieces here."""

    def __init__(self, pieces: list[Piece], types: Types, outlines: list[_Outline]) -> None:
        self.spans, self._filled, self.total = list[Span](), [], 0
        for piece, (file, length, filled, digest) in zip(pieces, outlines, strict=True):
            if length:
                start, self.total = self.total, self.total + length
                self.spans.append(Span(piece._replace(file=file), types, start, self.total, digest))
                self._filled.append(filled)
        self.columns = [*next(iter(self._filled), {})]

    @classmethod
    def of(cls, files: list[Piece]) -> Self | None:
        """None unless every worker can read the files, and no piece has most of the rows."""
        sent = [*filter(None, map(Piece.portable, files))]
        ends = sent[:1] + sent[-1:]
        if len(sent) < len(files) or not holds_everywhere(partial(_are_reachable, ends)):
            return None
        headers, slices = zip(*spread(_cut, None, sent, 1), strict=True)
        pieces, types = [piece for each in slices for piece in each], common_types(sent, headers)
        if len(pieces) == 1:
            return None
        outlines = spread(_outline, types, pieces, 1)
        originals = (each.file for each, own in zip(files, slices, strict=True) for _ in own)
        for original, outline in zip(originals, outlines, strict=True):
            original.adopt(outline.file)
        table = cls(pieces, types, outlines)
        is_even = 0 < max(each.length for each in outlines) <= 0.6 * table.total
        return table if is_even else None

    def map(
        self, function: Callable[[Span, Any], Result], each: Callable[[Span], Any]
    ) -> list[Result]:
        """`function(span, each(span))` on the workers, in order. `each` runs in this process."""
        return spread(_apply, function, ((span, each(span)) for span in self.spans), 1)

    def sample(self, reservoir: Reservoir) -> pl.DataFrame:
        """The rows that it would keep of the parts. It is shown only their numbers."""
        for span, filled in zip(self.spans, self._filled, strict=True):
            reservoir.add(pl.DataFrame([np.arange(span.start, span.stop)]), filled.__getitem__)
        return self.rows_at(reservoir.rows().to_series().to_numpy())

    def rows_at(self, rows: np.ndarray) -> pl.DataFrame:
        """They must be ascending."""
        asked = [(span, own) for span in self.spans if len(own := span.own(rows))]
        found = spread(_apply, _pick, asked or [(self.spans[0], rows)], 1)
        return pl.concat(found, how="vertical_relaxed")

    def count(self, names: list[str]) -> Counts:
        totals: Counts = []

        def add(span: Span, counts: list[Counts]) -> None:
            totals[:] = added([*filter(None, [totals]), counts.pop()])  # which frees them

        spread(_count, names, self.spans if names else [], 1, add)
        return totals


def _are_reachable(pieces: list[Piece]) -> bool:
    return all(each.file.is_reachable(each.stamp) for each in pieces)


def _cut(_: None, piece: Piece) -> tuple[pl.DataFrame | None, list[Piece]]:
    piece = piece.copied()
    with naming(piece.name):
        return piece.header(), [piece._replace(file=e).copied() for e in piece.file.slices()]


def _outline(types: Types, piece: Piece) -> _Outline:
    piece, length, filled, digests = piece.copied(), 0, dict[str, np.ndarray](), []
    for part in piece.parts(types):
        for column in part:
            if len(known := filled.get(column.name, np.empty(0, int))) < LEAST_FILLED:
                filled[column.name] = np.r_[known, length + first_filled(column)]
        length += len(part)
        digests.append(part.hash_rows().implode().hash()[0])
    return _Outline(piece.copied().file, length, filled, hash(tuple(digests)))


def _apply(function: Callable[[Span, Any], Result], item: tuple[Span, Any]) -> Result:
    return function(*item)


def _pick(span: Span, rows: np.ndarray) -> pl.DataFrame:
    return pick(span.parts(), rows)


def _count(names: list[str], span: Span) -> list[Counts]:
    return [added(counts_of(part, names) for part in span.parts())]
