"""What the pipeline asks of any input."""

import csv
import os
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
from PIL import Image

from outvote.core.atomic import OWNER_ONLY, Audience
from outvote.core.seeds import Seed
from outvote.io.style import Style
from outvote.io.writers import check_outputs
from outvote.table.spelling import Spelling
from outvote.table.table import NoRowsError, Table

if TYPE_CHECKING:
    from outvote.io.shared import SharedTable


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
        self.paths = paths
        self.redirected: list[os.stat_result] = []  # a file that came as standard input
        self.origin: object = None  # what must live for as long as this is read
        self.shared: SharedTable | None = None  # once workers have sampled it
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
    def style(self) -> Style:
        """For a file of results that matches the input."""
        return Style()

    @cached_property
    def audience(self) -> Audience:
        """Who may read the input, and so what is made of it. A pipe or a server does not tell."""
        return Audience.of(self.paths) if self.paths else OWNER_ONLY

    def check_outputs(self, outputs: Iterable[Path | None], in_use: Iterable[Path] = ()) -> None:
        """None may replace this input, or another file in use."""
        check_outputs(outputs, [*self.paths, *in_use], self.redirected)

    def thumbnail(self, row: int, side: int) -> Image.Image | None:
        return None


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put the input's name on whatever goes wrong in reading it."""
    faults = (csv.Error, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError)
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
        raise (NoRowsError if isinstance(error, NoRowsError) else ValueError)(
            f"{name}: {cause.removeprefix(f'{name}: ')}"
        ) from error
