"""What the pipeline asks of any input."""

import csv
import lzma
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from PIL import Image

from outvote.core.seeds import Seed
from outvote.io.writers import CsvStyle
from outvote.table.spelling import Spelling
from outvote.table.table import Table


class Sample(NamedTuple):
    """All rows if they fit in memory, and otherwise a uniform sample."""

    cells: Table  # as they are written out again
    data: Any  # as a detector takes them
    total: int  # of the whole input


class Source(ABC):
    """Rows that can be read any number of times, always in the same order.

    A new source is a subclass, and an entry in `opening.OPENERS`.
    """

    noun = "row"

    def __init__(self, name: str, paths: list[Path]) -> None:
        self.name = name  # for messages
        self.paths = paths  # which no output may replace
        self.remarks: list[str] = []
        self.naming_columns: list[str] = []

    @abstractmethod
    def parts(self) -> Iterator[pl.DataFrame]:
        """All rows, a bounded number at a time."""

    @abstractmethod
    def sample(self, seed: Seed, spelling: Spelling | None) -> Sample: ...

    @property
    def notes(self) -> list[str]:
        """What the user should know of how it was read."""
        return [*self.remarks]

    @property
    def problems(self) -> dict[int, str]:
        """The rows that a detector could not be given, each with the cause."""
        return {}

    @property
    def style(self) -> CsvStyle:
        """For a CSV file of results that matches the input."""
        return CsvStyle()

    def thumbnail(self, row: int, side: int) -> Image.Image | None:
        return None


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put the input's name on whatever goes wrong in reading it."""
    faults = (csv.Error, lzma.LZMAError, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError)
    try:
        yield
    except (
        ValueError,
        LookupError,
        EOFError,
        OSError,
        pl.exceptions.PanicException,
        *faults,
    ) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise ValueError(f"{name}: {cause}") from error
