"""One row's cells in the user's own names and units."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from outvote.table.schema import Schema


class Words:
    """`raw` holds the cells as the user wrote them."""

    def __init__(self, schema: Schema, values: list[float], raw: Mapping[str, Any]) -> None:
        self.features, self._raw = schema.features, raw
        self._schema, self._values = schema, values

    def cell(self, feature: int) -> str:
        own = self.features[feature]
        return own.phrase(self._values[feature], self._raw.get(own.column))

    def value(self, feature: int, value: float, exact: bool = False) -> str:
        return self.features[feature].spell(value, exact)

    def beside_usual(self, feature: int, usual: float) -> str:
        """Such as `fee is 4.10 (usually 0.41)`."""
        known = "" if np.isnan(usual) else f" (usually {self.value(feature, usual)})"
        return self.cell(feature) + known

    def kind(self, feature: int) -> str:
        return self._schema.numbers[feature].noun


def share(count: float, total: float) -> str:
    """Such as `3 of 5,000 rows`."""
    return f"{'none' if count < 1 else f'{count:,.0f}'} of {total:,.0f} rows"
