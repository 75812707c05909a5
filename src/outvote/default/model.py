"""What `Detector` asks of whatever it has learnt."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from outvote.checks.evidence import Evidence
from outvote.core.base import BaseDetector
from outvote.core.parallel import at_most, parallel_map, serial_blas
from outvote.core.progress import progress
from outvote.core.record import Record
from outvote.core.thresholds import tail_threshold
from outvote.feedback.traits import Traits
from outvote.table.column import Column, Kind
from outvote.table.names import match_names
from outvote.table.spelling import Spelling


class Rows(Protocol):
    """Input that has been read: a `Table`, or `Vectors`."""

    @property
    def width(self) -> int: ...

    @property
    def names(self) -> list[str] | None: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: np.ndarray | slice) -> Self: ...


def in_parts(
    function: Callable[[Any], Any],
    rows: Rows,
    n_jobs: int | None,
    verb: str = "Scoring",
    copies: int = 1,
    in_turn: bool = False,
) -> list[Any]:
    """`function` of each slice of the rows. The more `copies` it makes, the smaller the slices.

    Work that is mostly Python takes them `in_turn`, and leaves the threads to its kernels.
    """

    def run(start: int) -> Any:
        result = function(part := rows[start : start + size])
        advance(len(part))
        return result

    size = int(np.clip(400_000 // rows.width // copies, 256 // copies, 16_384))
    with serial_blas(), at_most(n_jobs), progress(verb, len(rows)) as advance:
        return parallel_map(run, range(0, len(rows), size), 1 if in_turn else n_jobs)


class Choices(NamedTuple):
    """The user's, as fitting needs them."""

    clean: bool
    method: Any
    kinds: Mapping[str, Kind]
    spelling: Spelling
    n_jobs: int | None


Input = TypeVar("Input", bound=Rows)


@dataclass(frozen=True, eq=False)
class Model(Record, ABC, Generic[Input]):
    @abstractmethod
    def read(self, X: Any) -> Input:
        """Any input as the other methods take it. Reading it again changes nothing."""

    @abstractmethod
    def score(self, rows: Input) -> np.ndarray: ...

    @abstractmethod
    def evidence(self, rows: Input, threshold: float) -> list[Evidence]:
        """Why the rows score as they do. Every row is in some of it."""

    @abstractmethod
    def votes(self, rows: Input) -> dict[str, np.ndarray]:
        """Each member's own scores."""

    @abstractmethod
    def coordinates(self, rows: Input) -> np.ndarray: ...

    def traits(self, rows: Input) -> Traits:
        """All that feedback can learn from."""
        return Traits.of(self.score(rows), self.coordinates(rows), [*self.votes(rows).values()], [])

    def ordinary_traits(self, rows: Input) -> Traits:
        """As if none of their cells were wrong."""
        return self.traits(rows).faultless()

    @property
    def columns(self) -> list[Column]:
        return []

    def find_columns(self, wanted: list[str], present: list[str]) -> list[str]:
        """What an input with these columns calls the model's own."""
        return match_names(wanted, present)

    def error_maps(self, rows: Input) -> np.ndarray | None:
        return None

    def repeating(self, choices: Choices, rows: Input) -> Choices:
        """The choices by which a second model reads a part of the rows just as this one does."""
        return choices

    def threshold(self, scores: np.ndarray) -> float:
        """The automatic one, given the training rows' scores."""
        return 1.0


def method_threshold(method: Any, scores: np.ndarray) -> float:
    """A chosen method keeps its own cut-off, if it is one of ours."""
    return method.threshold_ if isinstance(method, BaseDetector) else tail_threshold(scores)
