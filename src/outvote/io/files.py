"""What all table files have in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Self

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

    def slices(self) -> list[Self]:
        """Files that have its rows between them, in order, and can be read independently."""
        return [self]

    def portable(self) -> "TableFile | None":
        """A copy for a worker in another folder or machine; None if it is not worth sending."""
        sent = copy(self)
        sent.path = self.path.absolute()
        return sent

    def is_reachable(self, stamp: object) -> bool:
        """Whether this machine has the file that has that `stamp` on another."""
        return os.access(self.path, os.R_OK) and self.stamp() == stamp

    def adopt(self, other: "TableFile") -> None:
        """Take over what another reader has learnt of the same file."""
        self.notes, self.untyped = other.notes, other.untyped
        self.separator, self.wants_bom = other.separator, other.wants_bom

    def stamp(self) -> object:
        """It differs once the file has changed."""
        return (status := self.path.stat()).st_size, status.st_mtime_ns

    def schema(self) -> pl.Schema:
        return next(self.parts(), pl.DataFrame()).schema
