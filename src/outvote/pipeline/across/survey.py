"""What a check across rows is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from outvote.default.detector import Detector
from outvote.default.reason import Reason
from outvote.pipeline.findings import Finding
from outvote.table.schema import Schema
from outvote.table.table import Table


class Setting(NamedTuple):
    detector: Detector
    schema: Schema
    sample: Table  # as the detector reads it; all rows, unless there are more in `total`
    total: int
    is_training: bool  # whether the detector has just been fitted on this input
    options: Mapping[str, Any]  # the user's, by the names in the surveys' `options`
    fetch: Callable[[np.ndarray], Table]  # ascending rows, which may take a pass over the input
    set_aside: frozenset[str] = frozenset()  # by the earlier surveys


class Conclusion(NamedTuple):
    scores: np.ndarray  # of all rows, raised or lowered
    findings: Sequence[Finding] = ()  # which hold every row that this survey flags
    reasons: Callable[[int], list[Reason]] = lambda row: []
    notes: Sequence[str] = ()
    claimed: Sequence[int] = ()  # flagged rows of which it says all that the model would


class Survey(ABC):
    """It sees every row of a table once, in order, and then concludes.

    What it needs for a later file goes into `detector.memory_`, which is saved with the model.
    """

    options: tuple[str, ...] = ()  # the names of its keyword arguments to `scan` and `score`
    is_for_any_method = False  # or only for the default, whose scores and cut-off it may change

    @classmethod
    @abstractmethod
    def begin(cls, setting: Setting) -> Self | None:
        """None if it has nothing to look for in this table."""

    @property
    def set_aside(self) -> frozenset[str]:
        """The columns by which no row is to be judged."""
        return frozenset()

    @abstractmethod
    def see(self, part: Table) -> None:
        """The next rows, as the detector reads them."""

    @abstractmethod
    def conclude(self, scores: np.ndarray) -> Conclusion: ...
