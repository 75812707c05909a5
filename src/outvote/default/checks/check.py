"""What a check is, and what it is fitted on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from outvote.core.parallel import parallel_map
from outvote.core.record import Record
from outvote.default.checks.cells import Cells, Remark, Row
from outvote.default.checks.keys import Key, Keys
from outvote.default.checks.surprise import limit_of
from outvote.table.column import Feature
from outvote.table.kinds.time import Date
from outvote.table.kinds.written import Written
from outvote.table.text import as_text

Item = TypeVar("Item")
_MOST_TASKS, _THREADED_ROWS = 64, 4000


@dataclass(frozen=True, eq=False)
class Check(Record, ABC):
    """A new one is a subclass, and a function in `FITTERS` that fits it."""

    target: int  # the feature that it is about

    kind: ClassVar[str]
    is_plain: ClassVar[bool] = False  # whether its cells are wrong whatever else their rows hold
    is_approximate: ClassVar[bool] = False  # whether its tails rest on a model that may misfit
    weighs_odds: ClassVar[bool] = False  # whether it has already allowed for how much is wrong
    hides: ClassVar[bool] = False  # whether later checks are fitted without what fails it

    @abstractmethod
    def surprise(self, cells: Cells) -> np.ndarray:
        """Minus the logarithm of the chance of a cell this odd. 0 where the check cannot tell."""

    @abstractmethod
    def describe(self, row: Row, expected: float) -> Remark: ...

    def expected(self, cells: Cells) -> np.ndarray:
        """The target's likeliest value in each row, or NaN."""
        return np.full(len(cells), np.nan)

    def written(self, expected: float) -> str | None:
        """The expected value as the table writes it, if the check knows better than the feature."""
        return None

    @property
    def units(self) -> list[float]:
        """The factors by which whole clusters of the training cells were off."""
        return []

    @property
    def given(self) -> tuple[int, ...]:
        """The other features that the expected value rests on."""
        return ()

    @property
    def vagueness(self) -> float:
        """Of a feature's checks, the one with the least gives the expected value."""
        return np.inf


@dataclass
class Training:
    features: list[Feature]
    cells: Cells  # all rows of the input, or a large sample
    keys: Keys
    is_whole: bool  # whether those are all
    sample: np.ndarray  # fewer of them, on which candidates are compared
    is_copy: np.ndarray  # for each row, whether another that is just like it stands for it
    n_jobs: int | None
    checks: list[Check] = field(default_factory=list)  # so far
    targets: dict[int, Any] = field(default_factory=dict)  # numbers that have been sorted

    def of_type(self, kind: Any) -> list[int]:
        return [index for index, each in enumerate(self.features) if isinstance(each, kind)]

    def limit(self, surprise: np.ndarray) -> float:
        return limit_of(surprise, self.width)

    @property
    def sampled(self) -> Cells:
        return self.cells if len(self.sample) == len(self.cells) else self.cells.take(self.sample)

    @cached_property
    def strictest(self) -> float:
        """The limit of a check that finds nothing else wrong."""
        return self.limit(np.zeros(len(self.cells)))

    def from_odds(self, odds: Any) -> Any:
        """A surprise that reaches the strictest limit at odds of an error of ten to one."""
        return np.maximum(odds - np.log(10) + self.strictest, 0)

    def systematic(self, feature: int, rows: np.ndarray) -> np.ndarray:
        """Which of these suspect rows fill a group of some other column. Errors are scattered."""
        found = np.zeros(len(rows), bool)
        for key, groups in zip(self.keys.keys, self.keys.codes, strict=True) if len(rows) else ():
            if not self.is_keyed(key, feature):
                sizes, own = (np.bincount(each)[groups[rows]] for each in (groups, groups[rows]))
                found |= (own > 2) & (own > 0.8 * sizes) & (groups[rows] < key.size)
        return found

    @cached_property
    def width(self) -> int:
        return len({each.column for each in self.features})

    @cached_property
    def key_columns(self) -> list[str]:
        return [self.features[key.feature].column for key in self.keys.keys]

    def beside(self, feature: int) -> list[int]:
        """The other features of its column."""
        name = self.features[feature].column
        return [i for i, each in enumerate(self.features) if each.column == name and i != feature]

    def labels(self, key: Key, codes: np.ndarray, wanted: np.ndarray) -> dict[float, str]:
        """How the table writes these values of a time, which has many spellings."""
        written = [i for i in self.beside(key.feature) if isinstance(self.features[i], Written)]
        if not (written and type(self.features[key.feature]) is Date):
            return {}
        found, rows = np.unique(codes, return_index=True)
        rows, found = rows[kept := np.isin(found, wanted)], found[kept]
        return dict(
            zip(key.values(found).tolist(), as_text(self.cells[written[0]][rows]), strict=True)
        )

    def each(self, fit: Callable[[Item], Iterable[Check]], items: Sequence[Item]) -> list[Check]:
        """The checks that `fit` gives for all items, in parallel."""
        size = 1 + len(items) // _MOST_TASKS
        tasks = (items[start : start + size] for start in range(0, len(items), size))
        # On short columns, threads would spend longer waiting for each other than working.
        n_jobs = self.n_jobs if len(self.cells) >= _THREADED_ROWS else 1
        fitted = parallel_map(lambda own: [c for item in own for c in fit(item)], tasks, n_jobs)
        return [check for own in fitted for check in own]

    def is_keyed(self, key: Key, target: int) -> bool:
        """Whether the key comes from the target's own column, and so cannot vouch for it."""
        return any(self.features[own].column == self.features[target].column for own in key.given)


Fitter = Callable[[Training], list[Check]]
