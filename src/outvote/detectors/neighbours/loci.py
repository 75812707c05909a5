"""The local correlation integral: Papadimitriou, Kitagawa, Gibbons and Faloutsos, ICDE 2003."""

from typing import Literal

import numpy as np

from outvote.core.base import BaseDetector, Contamination
from outvote.core.limits import refuse_excess
from outvote.core.parallel import map_rows
from outvote.core.progress import progress
from outvote.core.validation import check_array, check_count, check_indices, check_number
from outvote.detectors.neighbours.index import NeighbourIndex
from outvote.kernels.jit import helper, inline, kernel

_EXACT_ROWS, _BOUNDED_NEIGHBOURS = 1000, 200


class LOCI(BaseDetector):
    """By how many deviations a row has fewer close rows than its neighbours, at its worst radius.

    Above 3 is the customary flag. A row with no exact match is scored as if added to the data.

    Parameters
    ----------
    alpha : float
        Close rows lie within `alpha` times the radius that holds the neighbours.
    min_neighbors : int
        Radii that hold fewer rows are passed over.
    max_neighbors : int, "auto" or None
        Radii and counts stop at so many distinct rows. None is the exact, cubic method. "auto" is
        exact up to 1,000 distinct rows, and 200 beyond.
    """

    def __init__(
        self,
        alpha: float = 0.5,
        *,
        min_neighbors: int = 20,
        max_neighbors: int | Literal["auto"] | None = "auto",
        contamination: Contamination = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.min_neighbors = min_neighbors
        self.max_neighbors = max_neighbors
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> np.ndarray:
        check_count("min_neighbors", self.min_neighbors)
        self.index_, inverse = NeighbourIndex.build(X)
        n = len(self.index_.rows)
        if self.max_neighbors is None or (self.max_neighbors == "auto" and n <= _EXACT_ROWS):
            most = n
        elif self.max_neighbors == "auto":
            most = min(n, max(_BOUNDED_NEIGHBOURS, 2 * self.min_neighbors))
        else:
            most = min(n, check_count("max_neighbors", self.max_neighbors, self.min_neighbors))
        way_out = "lower max_neighbors, or fit on a sample of the rows"
        refuse_excess(f"LOCI on {n:,} rows", way_out, products=1000.0 * n * most**2)
        self.distances_, self.indices_ = self._nearest(self.index_.rows, most)
        return self._worst_deviations(self.distances_, self.indices_)[inverse]

    def _score(self, X: np.ndarray) -> np.ndarray:
        check_array("distances_", self.distances_, np.float64, len(self.index_.rows), None)
        check_array("indices_", self.indices_, np.int32, *self.distances_.shape)
        check_indices("indices_", self.indices_, len(self.index_.rows))
        if not (self.distances_ >= 0).all():
            raise ValueError("distances_ must not be negative")
        return self._worst_deviations(*self._nearest(X, self.distances_.shape[1]))

    def _auto_threshold(self) -> float:
        return max(3.0, super()._auto_threshold())

    def _nearest(self, X: np.ndarray, k: int) -> list[np.ndarray]:
        return [part[:, :k].copy() for part in self.index_.query(X, k, self.n_jobs)]

    def _worst_deviations(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        table = self.distances_, self.indices_, self.index_.counts
        alpha = check_number("alpha", self.alpha, 0, 1, "(]")
        least = min(self.min_neighbors, self.index_.counts.sum())

        def run(rows: np.ndarray) -> np.ndarray:
            scores = np.zeros(len(rows))
            _loci(distances[rows], indices[rows], *table, alpha, int(least), scores)
            advance(len(rows))
            return scores

        size = max(1, 2**21 // distances.shape[1] ** 2)
        with progress("Scoring with LOCI", len(distances)) as advance:
            return map_rows(run, np.arange(len(distances)), size, self.n_jobs)


@kernel
def _loci(
    distances: np.ndarray,
    indices: np.ndarray,
    table_distances: np.ndarray,
    table_indices: np.ndarray,
    counts: np.ndarray,
    alpha: float,
    least: int,
    scores: np.ndarray,
) -> None:
    """Counts change only at a few radii, so each change is recorded once and summed afterwards.

    The columns of `changes` are the neighbours, the sum of their counts of close rows, the sum of
    those counts' squares, and the row's own count.
    """
    k = distances.shape[1]
    outer, inner, changes = np.empty(2 * k + 1), np.empty(2 * k + 1), np.empty((2 * k + 1, 4))
    shortcuts = np.empty(32 * k, np.uint32)
    for row in range(len(distances)):
        own, near = distances[row], indices[row]
        radii = _critical_radii(own, alpha, k == len(counts), outer, inner)
        scale = _fill_shortcuts(inner, radii, shortcuts)
        for at in range(radii + 1):
            changes[at, 0] = changes[at, 1] = changes[at, 2] = changes[at, 3] = 0
        new = np.int64(own[0] > 0)  # such a row is in no list, not even its own
        entry = close = 0
        changes[0, 0] = changes[0, 1] = changes[0, 2] = changes[0, 3] = new
        count = new
        for place in range(k):
            while outer[entry] < own[place]:
                entry += 1
            while inner[close] < own[place]:
                close += 1
            neighbour, copies = near[place], counts[near[place]]
            changes[entry, 0] += copies
            changes[close, 3] += copies
            _count_more(changes, close, new, count, copies)
            count += copies
            theirs, step, joins = np.int64(0), np.uint32(entry), new
            for other in range(k):
                distance = table_distances[neighbour, other]
                if distance > inner[radii - 1]:
                    break
                step = max(step, shortcuts[np.uint32(distance * scale)])
                while inner[step] < distance:
                    step = np.uint32(step + 1)
                if joins and step >= close:
                    _count_more(changes, close, copies, theirs, joins)
                    theirs, joins = theirs + 1, np.int64(0)
                more = counts[np.uint32(table_indices[neighbour, other])]
                _count_more(changes, step, copies, theirs, more)
                theirs += more
            _count_more(changes, close, copies, theirs, joins)
        scores[row] = _worst_deviation(changes[:radii], outer, least)


@helper
def _critical_radii(
    own: np.ndarray, alpha: float, complete: bool, outer: np.ndarray, inner: np.ndarray
) -> int:
    """Each distance serves once as the outer and once as the inner radius. Infinity ends both.

    Both are carried, because `alpha * (distance / alpha)` can round below the distance.
    """
    as_outer = as_inner = 0
    while as_outer < len(own) or (complete and as_inner < len(own)):
        step = as_outer + as_inner
        wide = own[as_inner] / alpha if as_inner < len(own) else np.inf
        if as_outer < len(own) and own[as_outer] <= wide:
            outer[step], inner[step] = own[as_outer], own[as_outer] * alpha
            as_outer += 1
        else:
            outer[step], inner[step] = wide, own[as_inner]
            as_inner += 1
    outer[as_outer + as_inner] = inner[as_outer + as_inner] = np.inf
    return as_outer + as_inner


@inline
def _count_more(changes: np.ndarray, step: int, copies: int, count: int, more: int) -> None:
    """From this radius on, so many copies of a neighbour each have `count + more` close rows."""
    changes[step, 1] += copies * more
    changes[step, 2] += copies * more * (2.0 * count + more)


@helper
def _fill_shortcuts(inner: np.ndarray, radii: int, shortcuts: np.ndarray) -> float:
    """Make `shortcuts[int(distance * scale)]` the step of a distance, or a little less."""
    scale, step = (len(shortcuts) - 2) / max(inner[radii - 1], 1e-300), 0
    for bucket in range(len(shortcuts)):
        while inner[step] * scale < bucket:
            step += 1
        shortcuts[bucket] = step
    return scale


@helper
def _worst_deviation(changes: np.ndarray, outer: np.ndarray, least: int) -> float:
    worst = size = total = squares = own = 0.0
    for step in range(len(changes)):
        size, total = size + changes[step, 0], total + changes[step, 1]
        squares, own = squares + changes[step, 2], own + changes[step, 3]
        spread = size * squares - total * total
        if size >= least and spread > 0 and outer[step] < outer[step + 1]:
            worst = max(worst, (total - size * own) / np.sqrt(spread))
    return worst
