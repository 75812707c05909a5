"""Sparse matrices, which most kernels take as dense rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from outvote.core.limits import refuse_excess

_BLOCK_CELLS = 2**24
_MOST_FILLED = 0.1
_COPIES = 3  # of the training rows that a fit holds at once


def is_worth_keeping(X: Any) -> bool:
    """Whether the matrix is too large and too empty to be made dense without need."""
    cells = np.prod(X.shape, dtype=float)
    return bool(cells > _BLOCK_CELLS and X.nnz < _MOST_FILLED * cells)


def canonical(X: Any) -> csr_array:
    """A copy in which equal rows are stored alike."""
    rows = csr_array(X, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def dense(X: Any) -> np.ndarray:
    refuse_excess(
        f"A sparse matrix of shape {X.shape}, made dense,",
        "fit on a sample of the rows, or reduce the columns with sklearn's TruncatedSVD",
        size=_COPIES * 8 * float(np.prod(X.shape, dtype=float)),
    )
    return X.astype(np.float64).toarray(order="C")


def dense_blocks(X: Any) -> Iterator[np.ndarray]:
    """A bounded number of rows at a time, and at least one block."""
    rows, size = csr_array(X), max(1, _BLOCK_CELLS // max(X.shape[-1], 1))
    for start in range(0, max(rows.shape[0], 1), size):
        yield dense(rows[start : start + size])
