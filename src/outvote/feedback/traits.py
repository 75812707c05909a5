"""What a model sees in rows, which is all that feedback knows of them."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array


@dataclass(frozen=True, eq=False)
class Traits(Record):
    scores: np.ndarray
    places: np.ndarray  # (row, coordinate)
    votes: np.ndarray  # (row, member)
    faults: np.ndarray  # (row, check): each surprise as a multiple of its limit

    def __post_init__(self) -> None:
        for name in ("places", "votes", "faults"):
            check_array(name, getattr(self, name), np.float64, len(self.scores), None)

    @classmethod
    def of(cls, scores: np.ndarray, *blocks: np.ndarray | list[np.ndarray]) -> Self:
        """Each block is a matrix, or a list of its columns. Zeros stand in for an empty one."""
        matrices = (np.transpose(each) if isinstance(each, list) else each for each in blocks)
        matrices = (each if each.size else np.zeros((len(scores), 1)) for each in matrices)
        return cls(scores, *(np.ascontiguousarray(each, float) for each in matrices))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        names = (each.name for each in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    def faultless(self, checks: int = 1) -> Self:
        return replace(self, faults=np.zeros((len(self), checks)))
