"""Rows as the checks see them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from outvote.table.column import Feature
from outvote.table.schema import Values


@dataclass(frozen=True)
class Cells:
    """`cells[feature]` gives a feature's values. Taking rows copies only the features in use."""

    values: Values
    rows: np.ndarray | None = None
    replaced: Mapping[int, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values[0] if self.rows is None else self.rows)

    def __getitem__(self, feature: int) -> Any:
        if feature in self.replaced:
            return self.replaced[feature]
        return self.values[feature] if self.rows is None else self.values[feature][self.rows]

    def take(self, rows: np.ndarray) -> Self:
        replaced = {feature: own[rows] for feature, own in self.replaced.items()}
        return type(self)(self.values, rows if self.rows is None else self.rows[rows], replaced)

    def replacing(self, feature: int, values: Any) -> Self:
        return type(self)(self.values, self.rows, {**self.replaced, feature: values})


@dataclass(frozen=True)
class Row:
    """One row, for putting into words."""

    features: list[Feature]
    values: Values
    index: int
    written: Mapping[str, Any]  # the cells as the user wrote them

    def __getitem__(self, feature: int) -> Any:
        return self.values[feature][self.index]

    def phrase(self, feature: int) -> str:
        """Such as `fee is 4.10`."""
        own = self.features[feature]
        return own.phrase(self[feature], self.written.get(own.column))

    def shown(self, feature: int) -> str:
        """Such as `4.10`."""
        return self.phrase(feature).removeprefix(f"{self.features[feature].column} is ")

    def spell(self, feature: int, value: float, exact: bool = False) -> str:
        return self.features[feature].spell(value, exact)

    def conditions(self, given: tuple[int, ...]) -> str:
        return " and ".join(dict.fromkeys(map(self.phrase, given)))

    def names(self, given: tuple[int, ...]) -> str:
        return listed([*dict.fromkeys(self.features[each].column for each in given)])


class Remark(NamedTuple):
    """What a check says of one cell."""

    text: str  # `fee is 4.10; about 0.41 is usual when amount is 20.50`
    topic: str  # what goes after the column's name in a finding: `disagrees with amount`
    example: str  # `4.10 for about 0.41`
    variant: str = ""  # tells this finding from others of the same kind and column
    kind: str = ""  # if it is not the check's own


def listed(words: list[str], most: int | None = None) -> str:
    """Such as `a, b and c`, or `a, b and 7 more`."""
    if most and len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def share(count: float, total: float) -> str:
    """Such as `3 of 5,000 rows`."""
    return f"{'none' if count < 1 else f'{count:,.0f}'} of {total:,.0f} rows"
