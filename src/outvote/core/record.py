"""Fitted state that checks itself."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, eq=False)
class Record:
    """A frozen dataclass whose `__post_init__` checks whatever a kernel will rely on.

    Copies, pickles and model files all rebuild it from its fields, so the checks run again and
    caches that depend on the processor stay behind.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))
