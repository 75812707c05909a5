"""The members of the learnt jury, and the order in which they learn from each other.

Scouts see all rows. Core members see the half that the others find least odd, so that a cluster of
outliers cannot vouch for itself. Students learn the consensus of both, and so can correct it.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from outvote.core.record import Record
from outvote.default.juries.axes import Axes
from outvote.default.juries.pool import Pool, Samples
from outvote.default.juries.seated import capped
from outvote.ensembles.sampling import least_odd_rows
from outvote.kernels.tiles import to_tiles
from outvote.transforms.scaling import fenced

DISTANCES = (
    "local density",
    "distance to samples",
    "covariance",
    "covariance, in logarithms",
    "covariance, in ranks",
    "distance to the core",
    "distance to the core, in ranks",
)
NAMES = (*DISTANCES, "neighbours' vote", "direction")
_POOL_ROWS = 512
_ROUNDS, _CORE_SHARE = 3, 0.5
# How many samples, and of how many rows.
_SCOUTING, _SCOUTING_RANKS, _NEARBY = (96, 16), (128, 4), (24, 64)
_SCOUT_WEIGHTS = (3.0, 1.5, 0.75)  # all weights are in the order of their votes below
_TALLY_WEIGHTS = (3.0, 2.0, 2.0, 3.0, 1.5)
_TALLY_RAMP = (0.3, 3.0)  # in z-scores: a tally only adds suspicion, and no more than its weight
_CORE_WEIGHTS = (3.0, 2.0, 1.0, 2.0, 2.0)


class Seen(NamedTuple):
    """The same rows in three of the `Views`."""

    standard: np.ndarray
    log: np.ndarray
    rank: np.ndarray


@dataclass(frozen=True, eq=False)
class Voters(Record):
    log_pool: Pool
    rank_pool: Pool
    locality: Samples  # notes the logarithm of each row's own distance
    floor: float  # that is added to those distances
    scouting: Samples
    ellipsoids: list[Axes]  # of the core, in each view
    core: Samples
    neighbours: Samples  # notes the consensus
    direction: Axes

    @classmethod
    def fit(
        cls,
        rows: Seen,
        ranged: np.ndarray,
        tallied: np.ndarray,
        tolerance: float,
        rng: np.random.Generator,
    ) -> Self:
        """The rows come shuffled, and the first are the pool. Only scouts use the other two."""
        tiles, count = Seen(*map(to_tiles, rows)), len(rows.log)
        everyone = np.ones(size := min(count, _POOL_ROWS), bool)
        pooled = (each[:size].astype(np.float32) for each in (ranged, rows.log, rows.rank))
        in_range, log, rank = (Pool(each, tolerance) for each in pooled)

        locality = Samples.draw(rng, everyone, *_NEARBY)
        spacings = log.distances(to_tiles(rows.log[:size]), locality)[:size]
        floor = 0.01 * float(np.median(spacings) or spacings.mean() or 1)
        locality = locality.noting(np.log(spacings + floor))
        scouting = Samples.draw(rng, everyone, *_SCOUTING_RANKS)
        scouts = [
            in_range.distances(to_tiles(ranged), Samples.draw(rng, everyone, *_SCOUTING)),
            rank.distances(tiles.rank, scouting),
            _sparseness(*log.nearest(tiles.log, locality)[0], floor),
        ]
        suspicion = np.interp(_z_scores(tallied, count), _TALLY_RAMP, (0, 1)) @ _TALLY_WEIGHTS
        consensus = scouted = _z_scores(scouts, count) @ _SCOUT_WEIGHTS + suspicion

        for _ in range(_ROUNDS):
            inner = least_odd_rows(consensus, _CORE_SHARE)
            ellipsoids = [Axes.whitening(each[inner]) for each in rows]
            allowed = np.bincount(inner, minlength=size)[:size] > 0
            core = Samples.draw(rng, allowed if allowed.any() else everyone, *_NEARBY)
            votes = [*map(Axes.lengths, ellipsoids, tiles)]
            votes += [log.distances(tiles.log, core), rank.distances(tiles.rank, core)]
            consensus = scouted + _z_scores(votes, count) @ _CORE_WEIGHTS

        consensus = capped(consensus)
        neighbours = Samples.draw(rng, everyone, *_NEARBY).noting(consensus[:size])
        direction = Axes.rising(rows.log, consensus)
        return cls(log, rank, locality, floor, scouting, ellipsoids, core, neighbours, direction)

    def votes(self, rows: Seen) -> np.ndarray:
        """Laid out (one of `NAMES`, row)."""
        tiles = Seen(*map(to_tiles, rows))
        local, core = self.log_pool.nearest(tiles.log, self.locality, self.core)
        groups = self.scouting, self.core, self.neighbours
        scouted, ranked_core, neighbours = self.rank_pool.nearest(tiles.rank, *groups)
        votes = [
            _sparseness(*local, self.floor),
            scouted.distance,
            *map(Axes.lengths, self.ellipsoids, tiles),
            core.distance,
            ranked_core.distance,
            neighbours.note,
            np.maximum(self.direction.coordinates(tiles.log).ravel(), 0),
        ]
        return np.array(votes)[:, : len(rows.log)]


def _sparseness(distances: np.ndarray, neighbours: np.ndarray, floor: float) -> np.ndarray:
    """The logarithm of a local outlier factor."""
    return np.log(distances.astype(float) + floor) - neighbours


def _z_scores(votes: list[np.ndarray] | np.ndarray, rows: int) -> np.ndarray:
    """Laid out (row, member), on a scale that no absurd vote can set."""
    table = np.array(votes, float)[:, :rows].T
    bulk = fenced(table)
    spread = bulk.std(axis=0)
    return (table - bulk.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
