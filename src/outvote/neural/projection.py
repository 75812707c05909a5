"""A fixed first and last layer for wide rows, so that ROBOD's budget buys enough steps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.transforms.axes import Narrowing, along_axes

_FITTED_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class Projection(Record):
    """The leading principal axes. Autoencoders rebuild the coordinates, and miss all the rest."""

    narrowing: Narrowing
    unit: float  # of the coordinates: their root mean square

    @classmethod
    def fit(cls, X: np.ndarray, count: int) -> Self:
        some = X[:: max(1, min(X.size // _FITTED_CELLS, len(X) // count))]
        narrowing = Narrowing.fit(some, count)
        return cls(narrowing, float(narrowing.apply(some)[:, :-1].std()) or 1.0)

    def split(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's coordinates, and the squared error of leaving out the other axes."""
        along, rest = along_axes(X - self.narrowing.centre, self.narrowing.axes)
        return (along / self.unit).astype(np.float32), rest

    def restore(self, coordinates: np.ndarray) -> np.ndarray:
        return self.narrowing.centre + self.unit * coordinates @ self.narrowing.axes
