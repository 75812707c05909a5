"""What all table files have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from outvote.io.settings import ReadOptions

PART_CELLS = 2_000_000


def part_rows(width: int) -> int:
    return max(1, PART_CELLS // max(width, 1))


def in_parts(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(part_rows(frame.width))


class TableFile(ABC):
    """A file whose rows can be read any number of times, a bounded part at a time."""

    separator = ","  # and the encoding: what a CSV file of results should use to match it
    wants_bom = False

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.notes: dict[str, str] = {}  # by topic, so that a second reading repeats nothing
        self.untyped: set[str] = set()  # the columns whose text may stand for numbers or dates

    @abstractmethod
    def parts(self) -> Iterator[pl.DataFrame]:
        """All of them have the same columns, of the same types."""

    def schema(self) -> pl.Schema:
        return next(self.parts(), pl.DataFrame()).schema
