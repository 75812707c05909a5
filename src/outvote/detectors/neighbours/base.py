"""What the detectors that rest on nearest neighbours share: their index."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from outvote.core.base import BaseDetector
from outvote.core.sparse import is_worth_keeping
from outvote.detectors.neighbours.index import Index, NeighbourIndex
from outvote.detectors.neighbours.sparse_index import SparseIndex


class NeighbourDetector(BaseDetector):
    """Searches a tree, or, if it is fitted on a large sparse matrix, that matrix."""

    tolerance: float
    index_: Index

    def _build_index(self, X: Any) -> np.ndarray:
        """Returns which of the index's rows each row of X is."""
        kind = SparseIndex if issparse(X) else NeighbourIndex
        self.index_, inverse = kind.build(X, self.tolerance)
        return inverse

    def _takes_sparse(self, X: Any) -> bool:
        if hasattr(self, "index_"):
            return isinstance(self.index_, SparseIndex)
        return is_worth_keeping(X)
