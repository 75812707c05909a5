"""What all table files have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from outvote.io.options import ReadOptions


class TableFile(ABC):
    """A file whose rows can be read any number of times, a bounded part at a time."""

    separator = ","  # and the encoding: what a CSV file of results should use to match it
    wants_bom = False

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.notes: dict[str, str] = {}  # by topic, so that a second reading repeats nothing

    @abstractmethod
    def parts(self) -> Iterator[pl.DataFrame]: ...

    def _note_filler(self, count: int) -> None:
        if count:
            self.notes["filler"] = (
                f"skipped {count:,} empty or repeated header row{'s' * (count > 1)}"
            )
