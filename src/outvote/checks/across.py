"""What a check that needs other rows is given. Those belong to a scan, and not to `Detector`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from outvote.checks.batches.profile import Profile
from outvote.checks.cells.model import CellModel
from outvote.checks.evidence import Evidence
from outvote.table.schema import Schema
from outvote.table.table import Table

WATCHED = "watched"  # the option that `watch` gives, and the kind of evidence that passes it on


class Setting(NamedTuple):
    schema: Schema
    cells: CellModel
    profile: Profile | None  # of the training table
    memory: dict[str, Any]  # what a check needs for a later file; it is saved with the model
    sample: Table  # as the detector reads it; all rows, unless there are more in `total`
    total: int
    is_training: bool  # whether the model has just been fitted on this input
    options: Mapping[str, Any]  # the user's, by the names in the checks' `options`
    fetch: Callable[[np.ndarray], Table]  # ascending rows, which may take a pass over the input


class TableCheck(ABC):
    """It sees every row of a table once, in order, and then gives its evidence."""

    name: str
    options: tuple[str, ...] = ()  # the names of its keyword arguments to `scan` and `score`
    notes: tuple[str, ...] = ()  # of what it cannot check

    @classmethod
    @abstractmethod
    def begin(cls, setting: Setting) -> Self | None:
        """None if it has nothing to look for in this table."""

    @abstractmethod
    def see(self, part: Table) -> None:
        """The next rows, as the detector reads them."""

    @abstractmethod
    def measure(self) -> list[Evidence]: ...


class SummarisingCheck(TableCheck):
    """A check with much to do for each row. A cluster's workers share that out between them."""

    @abstractmethod
    def summarise(self, part: Table) -> Any:
        """What `measure` needs of these rows. It changes nothing, and may run on any machine."""

    @abstractmethod
    def add(self, summary: Any) -> None:
        """Of the next rows."""

    def see(self, part: Table) -> None:
        self.add(self.summarise(part))
