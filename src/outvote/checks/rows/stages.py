"""The stages in which the members of a polluted table's ensemble learn from each other.

The first stage sees all rows. Core members see the half that the others find least odd, so that a
cluster of outliers cannot vouch for itself. The last learn the consensus as their pseudo-labels.
"""

from typing import NamedTuple

import numpy as np

from outvote.checks.rows.axes import rising, whitening
from outvote.checks.rows.staged import capped
from outvote.ensembles.sampling import least_odd_rows
from outvote.kernels.tiles import to_tiles
from outvote.operators.ensemble import Members
from outvote.operators.functions import lengths
from outvote.operators.pool import Pool, Samples
from outvote.transforms.scaling import fenced

_POOL_ROWS = 512
_ROUNDS, _CORE_SHARE = 3, 0.5
# How many samples, and of how many rows.
_SMALL, _SMALL_IN_RANKS, _NEARBY = (96, 16), (128, 4), (24, 64)
_FIRST_WEIGHTS = (3.0, 1.5, 0.75)  # all weights are in the order of their votes below
_HISTOGRAM_WEIGHTS = (3.0, 2.0, 2.0, 3.0, 1.5)
_HISTOGRAM_RAMP = (0.3, 3.0)  # in z-scores: a histogram only adds suspicion, and at most its weight
_CORE_WEIGHTS = (3.0, 2.0, 1.0, 2.0, 2.0)


class Seen(NamedTuple):
    """The same rows in three of the `Views`."""

    standard: np.ndarray
    log: np.ndarray
    rank: np.ndarray


def fit_members(
    rows: Seen,
    ranged: np.ndarray,
    histogram_votes: np.ndarray,
    tolerance: float,
    rng: np.random.Generator,
) -> Members:
    """The rows come shuffled, and the first are the pool. `ranged` is their fourth view."""
    tiles, count = Seen(*map(to_tiles, rows)), len(rows.log)
    everyone = np.ones(size := min(count, _POOL_ROWS), bool)
    pooled = (each[:size].astype(np.float32) for each in (ranged, rows.log, rows.rank))
    in_range, log, rank = (Pool(each, tolerance) for each in pooled)
    locality = Samples.draw(rng, everyone, *_NEARBY)
    spacings = log.distances(to_tiles(rows.log[:size]), locality)[:size]
    floor = 0.01 * float(np.median(spacings) or spacings.mean() or 1)
    locality = locality.noting(np.log(spacings + floor))
    first_stage = Samples.draw(rng, everyone, *_SMALL_IN_RANKS)
    distances, neighbours_own = log.nearest(tiles.log, locality)[0]
    first_votes = [
        in_range.distances(to_tiles(ranged), Samples.draw(rng, everyone, *_SMALL)),
        rank.distances(tiles.rank, first_stage),
        np.log(distances.astype(float) + floor) - neighbours_own,  # a local outlier factor's log
    ]
    suspicion = np.interp(_z_scores(histogram_votes, count), _HISTOGRAM_RAMP, (0, 1))
    consensus = first = (
        _z_scores(first_votes, count) @ _FIRST_WEIGHTS + suspicion @ _HISTOGRAM_WEIGHTS
    )
    for _ in range(_ROUNDS):
        inner = least_odd_rows(consensus, _CORE_SHARE)
        ellipsoids = [whitening(each[inner]) for each in rows]
        allowed = np.bincount(inner, minlength=size)[:size] > 0
        core = Samples.draw(rng, allowed if allowed.any() else everyone, *_NEARBY)
        votes = [lengths(view, *axes) for view, axes in zip(tiles, ellipsoids, strict=True)]
        votes += [log.distances(tiles.log, core), rank.distances(tiles.rank, core)]
        consensus = first + _z_scores(votes, count) @ _CORE_WEIGHTS
    consensus = capped(consensus)
    neighbours = Samples.draw(rng, everyone, *_NEARBY).noting(consensus[:size])
    direction = rising(rows.log, consensus)
    return Members(log, rank, locality, floor, first_stage, ellipsoids, core, neighbours, direction)


def _z_scores(votes: list[np.ndarray] | np.ndarray, rows: int) -> np.ndarray:
    """Laid out (row, member), on a scale that no absurd vote can set."""
    table = np.array(votes, float)[:, :rows].T
    bulk = fenced(table)
    spread = bulk.std(axis=0)
    return (table - bulk.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
