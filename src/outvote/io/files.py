"""What all table files have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from outvote.io.layout import ends_in_total, without_filler
from outvote.io.settings import ReadOptions

PART_CELLS = 2_000_000


def in_parts(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(max(1, PART_CELLS // max(frame.width, 1)))


class TableFile(ABC):
    """A file whose rows can be read any number of times, a bounded part at a time."""

    separator = ","  # and the encoding: what a CSV file of results should use to match it
    wants_bom = False

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.notes: dict[str, str] = {}  # by topic, so that a second reading repeats nothing

    @abstractmethod
    def parts(self) -> Iterator[pl.DataFrame]: ...

    def _tidied(self, parts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """For a sheet as people lay it out: leave out what is not a row of data, and say so."""
        held, count, whole = None, 0, True
        for part in parts:
            rows = without_filler(part)
            count += len(part) - len(rows)
            if len(rows):
                yield from [] if held is None else [held]
                held, whole = rows, held is None
        if held is not None and whole and ends_in_total(held):
            held, self.notes["total"] = held[:-1], "skipped the last row, which is a total"
        yield from [] if held is None else [held]
        if count:
            self.notes["filler"] = (
                f"skipped {count:,} empty or repeated header row{'s' * (count > 1)}"
            )
