"""Principal axes, and wide rows made narrow by them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from outvote.core.record import Record
from outvote.kernels.tiles import project

EXACT_COLUMNS = 256  # beyond so many, axes come from a randomised decomposition


def principal_axes(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading axes as rows, and the variance along each."""
    if centred.shape[1] <= EXACT_COLUMNS:
        wide = centred.astype(float)
        return axes_of(wide.T @ wide / len(wide), count)
    _, lengths, axes = randomized_svd(centred, min(count, *centred.shape), n_iter=2, random_state=0)
    return axes, lengths.astype(float) ** 2 / len(centred)


def axes_of(covariance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    variances, axes = np.linalg.eigh(covariance)
    return axes.T[::-1][:count], np.maximum(variances[::-1][:count], 0)


def along_axes(centred: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each float32 row's coordinates, and the squared length of what those leave out."""
    along = project(centred, axes).astype(float)
    if len(axes) == centred.shape[1]:
        return along, np.zeros(len(along))
    rest = np.square(centred).sum(axis=1, dtype=float) - np.square(along).sum(axis=1)
    return along, np.maximum(rest, 0)


@dataclass(frozen=True, eq=False)
class Narrowing(Record):
    """Coordinates along the leading axes, and then the distance from their plane."""

    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, count: int) -> Self:
        centre = X.mean(axis=0)
        axes = principal_axes((X - centre).astype(np.float32), count)[0]
        return cls(centre, np.ascontiguousarray(axes, np.float32))

    def apply(self, X: np.ndarray) -> np.ndarray:
        along, rest = along_axes((X - self.centre).astype(np.float32), self.axes)
        return np.c_[along, np.sqrt(rest)]
